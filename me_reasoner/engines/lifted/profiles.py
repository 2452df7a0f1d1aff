"""Blocks whose weights differ only by one factor for each *class* of cells, as under soft facts on one predicate.

Once its class is known, an individual of such a block is like any other. So only the classes are pooled, and the
members of each class are counted as one more block, whose size depends on the state of the pool.
"""

from collections import Counter

import numpy as np

from me_reasoner.engines.arithmetic import Jets
from me_reasoner.engines.lifted.cells import Layout
from me_reasoner.engines.lifted.indexing import Scatter, distinct_rows, run_starts
from me_reasoner.engines.lifted.residues import Residues
from me_reasoner.engines.plan import Array

FEW_BLOCKS = 6  # so many are pooled as quickly by cell
_MAX_ENTRIES = 1 << 22
_SAMPLED = 64  # pairs of blocks that vote on the classes


def commonest_profile(residues: Array, block: Array, cell: Array) -> tuple[Array, Array]:
    """The class of each cell, and which blocks have the profile. All three are by state of an individual."""
    probe, blocks, cells = Residues(), block.max() + 1, cell.max() + 1
    if blocks <= FEW_BLOCKS or blocks * cells * residues.shape[1] > _MAX_ENTRIES:
        return np.arange(cells), np.zeros(blocks, dtype=bool)
    weights = Scatter(block * cells + cell, blocks * cells).add(probe, residues)
    weights = weights.reshape(blocks, cells, *residues.shape[1:])
    some = weights[: _SAMPLED + 1]
    votes: Counter[tuple[int, ...]] = Counter()
    for ratios in probe.multiply(some[1:], probe.inverse(some[:-1])):
        firsts, labels = distinct_rows(ratios)
        votes[tuple(firsts[labels].tolist())] += 1
    classes = np.unique(votes.most_common(1)[0][0], return_inverse=True)[1]
    totals = Scatter(classes, classes.max() + 1).add(probe, weights.swapaxes(0, 1))
    profile = distinct_rows(probe.multiply(weights, probe.inverse(totals)[classes].swapaxes(0, 1)))[1]
    alike = profile == np.bincount(profile).argmax()
    live = weights[alike.argmax()].any(axis=(1, 2))
    return classes, alike & (len(set(classes[live].tolist())) < live.sum())


class Profile:
    """Adds slots to the layout: first those of the classes' blocks, and then, for each member, one for each class."""

    def __init__(self, layout: Layout, members: list[int]) -> None:
        slots = np.flatnonzero(np.isin(layout.block, members)).reshape(len(members), -1)
        classes = np.unique(layout.classes[layout.cell[slots[0]]], return_inverse=True)[1]
        order = np.argsort(classes, kind="stable")
        self.own, self._class = slots[:, order].T, classes[order]  # the members' slots, by slot of a class
        self.members, self.count = members, int(classes.max()) + 1
        self.slots = len(layout.cell) + np.arange(len(order))
        self.choices = self.slots[-1] + 1 + np.arange(self.count * len(members)).reshape(self.count, -1)
        self.choice_of = self.choices[self._class]
        first = layout.block[-1] + 1
        self.blocks = list(range(first, first + self.count))
        cells = len(layout.kinds) + np.arange(self.count).repeat(len(members))  # a class is a cell to the pool
        self.layout = layout._replace(
            block=np.concatenate([layout.block, first + self._class, np.full(len(cells), -1)]),
            cell=np.concatenate([layout.cell, layout.cell[self.own[:, 0]], cells]),
            weights=self.extended(Residues(), layout.weights),
        )

    def extended(self, jets: Jets, weights: Array) -> Array:
        """With each slot's share of its class, and each member's weight in each class."""
        own = weights[self.own]
        factors = jets.run_totals(own, run_starts(self._class))
        shares = jets.multiply(jets.total(own, (1,)), jets.inverse(jets.total(factors, (1,)))[self._class])
        return np.concatenate([weights, shares, factors.reshape(-1, *weights.shape[1:])])
