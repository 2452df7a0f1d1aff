"""Summing the regions that the search found, relative to the term at each region's anchor.

Each function gives logarithms and their derivatives, as LogJets hold them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from me_reasoner.engines.arithmetic import LogJets
from me_reasoner.engines.lifted.boxes import Axes
from me_reasoner.engines.lifted.indexing import Scatter, run_starts
from me_reasoner.engines.lifted.landscape import Expansion, rise, scaled_expm1
from me_reasoner.engines.lifted.peaks import Regions
from me_reasoner.engines.plan import Array


class Slopes(NamedTuple):
    """By region last but one and direction last: the derivatives of each slot's energy at the anchor, and coupling."""

    energies: Array
    couplings: Array


class _Terms(NamedTuple):
    """Some terms, in order of region. Derivatives are linear in `gained` and in `held` times `moves`."""

    region: Array
    height: Array
    moves: Array  # of each count from the anchor
    shares: Array  # of each slot in its count
    held: Array  # how many individuals each slot expects
    gained: Array  # how many more that is than at the anchor


def region_sums(axes: Axes, regions: Regions, around: Expansion, slopes: Slopes) -> Array:
    """By region."""
    slots, directions = len(axes.own), slopes.energies.shape[-1]
    jets = LogJets(slots * (1 + axes.counts) if directions else 0)
    owners, sums = [], []
    for terms in _terms(axes, regions, around):
        moved = (terms.held[:, None] * terms.moves).reshape(axes.is_own.size, -1) if directions else terms.gained[:0]
        starts = run_starts(terms.region)
        owners.append(terms.region[starts])
        rows = [terms.height[None], terms.gained, moved] if directions else [terms.height[None]]
        sums.append(jets.run_totals(np.concatenate(rows).T, starts))
    totals = Scatter(np.concatenate(owners), len(regions.case)).add(jets, np.concatenate(sums))
    if not directions:
        return totals
    gained, moved = totals[:, 1 : 1 + slots], totals[:, 1 + slots :].reshape(-1, *axes.is_own.shape)
    means = np.einsum("ns,snd->nd", gained, slopes.energies) + np.einsum("nsj,sjnd->nd", moved, slopes.couplings)
    return np.hstack([totals[:, :1], means])


def weighted_sums(axes: Axes, regions: Regions, around: Expansion, slopes: Slopes, picks: Array) -> Array:
    """By region and pick, with each term weighted by the ways to pick individuals for two slots. Slot -1 is none."""
    (first, second), slots, directions = picks.T, len(axes.own), slopes.energies.shape[-1]
    # The second of two picks in the same count has one individual fewer to choose from.
    shift = slots * ((first >= 0) & (second >= 0) & (axes.own[first] == axes.own[second]))
    owners, sums = [], []
    for terms in _terms(axes, regions, around):
        starts = run_starts(terms.region)
        for start, end in zip(starts, [*starts[1:], None], strict=True):
            region, height, moves, shares, held, gained = (field[..., start:end] for field in terms)
            top, ones = height.max(), np.ones((1, len(height)))
            left = np.vstack([held, ones]) * np.exp(height - top)
            right = np.vstack([held, np.maximum(held - shares, 0), ones]).T
            totals = (left @ right)[first, second + shift, None]
            means = np.zeros((len(picks), directions))
            if directions:
                changes = slopes.couplings[:, :, region[0]].swapaxes(1, 2) @ moves
                energies = slopes.energies[:, region[0]]
                of_term = energies.T @ gained + np.einsum("sn,sdn->dn", held, changes)
                changes += energies[:, :, None]
                # Each of the two picks brings the derivative of its share, and half that of the term.
                of_counts = axes.over_slots(np.add, shares[:, None] * changes) - of_term / 2
                halves = np.concatenate([changes - of_counts[axes.own], of_term[None] / 2]) * left[:, None]
                by_slots = (halves.reshape(-1, len(height)) @ right).reshape(slots + 1, directions, -1)
                means = by_slots[first, :, second + shift] + by_slots[second, :, first + shift]
            with np.errstate(divide="ignore"):
                sums.append(np.hstack([np.log(totals) + top, means / np.maximum(totals, 1e-300)]))
            owners.append(region[0])
    return Scatter(np.array(owners), len(regions.case)).add(LogJets(directions), np.array(sums))


def _terms(axes: Axes, regions: Regions, around: Expansion) -> Iterator[_Terms]:
    """The terms on each region's lattice, each as high as all those that it stands for."""
    shares = np.exp(around.log_shares)
    for region, counts, spacing in regions.lattice(axes):
        height, shifts = rise(axes, around.take(_compact(region)), counts)
        kept = np.flatnonzero(height > -regions.margin - 5)  # boxes overhang the peaks
        if len(kept):
            region, counts, some = region[kept], counts.take(kept, axis=1), _compact(region[kept])
            change, centre = scaled_expm1(around.log_shares[:, some], shifts.take(kept, axis=1)), around.centre[:, some]
            now, moves = np.maximum(shares[:, some] + change, 0), counts - centre
            gained = moves[axes.own] * now + centre[axes.own] * change
            yield _Terms(region, height[kept] + np.log(spacing[kept]), moves, now, counts[axes.own] * now, gained)


def _compact(region: Array) -> Array:
    """Terms of one region broadcast its values, which saves copying them for each."""
    return region[:1] if len(region) and region[0] == region[-1] else region
