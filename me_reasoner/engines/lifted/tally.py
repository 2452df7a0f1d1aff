"""The sum over all anonymous individuals, from the weight of one in each cell and the factor of a pair in two cells."""

from functools import cached_property

import numpy as np

from me_reasoner.engines.arithmetic import Jets
from me_reasoner.engines.lifted.cells import Layout
from me_reasoner.engines.lifted.census import FLOAT_MARGIN
from me_reasoner.engines.lifted.division import divisions
from me_reasoner.engines.lifted.extras import Extras, Rests
from me_reasoner.engines.lifted.indexing import Scatter, pair_counts
from me_reasoner.engines.lifted.pool import Pool
from me_reasoner.engines.lifted.profiles import FEW_BLOCKS, Profile
from me_reasoner.engines.plan import Array

_SMALL = 64  # individuals in a block that may join a profile
_SHORT = 16  # terms; a sum this short is taken whole, and so has every digit of the arithmetic


class Tally:
    def __init__(self, layout: Layout, sizes: list[int], margin: float) -> None:
        members = [block for block in np.flatnonzero(layout.alike).tolist() if sizes[block] <= _SMALL]
        # Weights that may be negative could cancel within a class.
        profiles = [None, *([Profile(layout, members)] if len(members) > FEW_BLOCKS and margin < np.inf else [])]
        ways = (division for profile in profiles for division in divisions(layout, sizes, profile, margin == np.inf))
        self._division = division = min(ways, key=lambda one: one.effort)
        self._profile, self._layout = division.profile, division.layout
        self.terms, self.full_terms, self.dimensions = division.terms, division.full_terms, division.dimensions
        self.margin = np.inf if division.all_terms <= _SHORT else margin

    @property
    def searches(self) -> bool:
        return self.margin < np.inf

    @cached_property
    def _pool(self) -> Pool:
        columns = len(self._layout.kinds) + (self._profile.count if self._profile else 0)
        return Pool(self._division.pooled, self._layout.cell, columns)

    @cached_property
    def _extras(self) -> Extras:
        counted, (cells, classes) = self._division.counted, np.hsplit(self._pool.states, [len(self._layout.kinds)])
        sizes = np.tile(np.array(list(counted.values()), dtype=np.int64), (len(cells), 1))
        sizes[:, len(counted) - classes.shape[1] :] = classes
        return Extras(self._layout, list(counted), sizes, cells)

    def _extended(self, jets: Jets, weights: Array) -> Array:
        return self._profile.extended(jets, weights) if self._profile else weights

    def forward(self, jets: Jets, weights: Array, pairs: Array, full: bool) -> tuple[Array, list[Array], Rests]:
        """The sum by global state, and what `backward` needs if `full`."""
        weights = self._extended(jets, weights)
        tables = self._pool.forward(jets, weights)
        if full and self.dimensions > 1 and self.margin < FLOAT_MARGIN:
            rests = self._extras.shared(jets, weights, pairs, self.margin)
        else:
            rests = self._extras.apart(jets, weights, pairs, self.margin, full)
        return jets.total(jets.multiply(tables[-1], rests.values[0]), (0,)), tables, rests

    def refined(self, jets: Jets, weights: Array, pairs: Array, rests: Rests) -> Rests:
        """With fewer in doubt. After twice, none is."""
        return self._extras.shared(jets, self._extended(jets, weights), pairs, self.margin, rests)

    def backward(
        self, jets: Jets, weights: Array, pairs: Array, tables: list[Array], rests: Array, seed: Array
    ) -> tuple[Array, Array]:
        """From the derivative of Z by the sum, those by the weights and by the pair factors' upper triangle."""
        layout, extras, slots = self._layout, self._extras, self._extras.slots
        count, weights, rests = len(weights), self._extended(jets, weights), jets.multiply(rests, seed)
        shares = jets.multiply(jets.multiply(rests, tables[-1]), jets.numbers(extras.choices)[:, :, None])
        by_weights = self._pool.backward(jets, weights, tables, rests[0])
        if len(slots):
            by_weights[slots] = jets.total(shares[1 : 1 + len(slots)], (1,))
        if profile := self._profile:  # a member is in a slot if it chooses the class, and is then held in that slot
            held = rests[1 + np.searchsorted(slots, profile.slots)]
            for own, choices, rest in zip(profile.own, profile.choice_of, held, strict=True):
                by_weights[own] = self._pool.backward(jets, weights, tables, rest)[choices]

        extra, state, times, into = self._pairings
        owns = extras.own_weights(jets, weights, extras.listed)
        uses = jets.multiply(jets.multiply(shares[extra, state], owns[extra]), jets.numbers(times)[:, None])
        by_row = Scatter(layout.row, pairs.shape[2]).add(jets, into.add(jets, uses).swapaxes(0, 1))
        return by_weights[:count], jets.multiply(by_row.swapaxes(0, 1).reshape(pairs.shape), jets.inverse(pairs))

    @cached_property
    def _pairings(self) -> tuple[Array, Array, Array, Scatter]:
        """Pairs have none, one or both members among the extras held, and the others in the pool.

        Gives for each sort of pair its extra, its state of the pool and how many there are, and the way
        from the sorts to their two cells.
        """
        layout, states, listed = self._layout, self._pool.states, self._extras.listed
        first, second = layout.weighted
        times = np.zeros((len(listed), len(states), len(first)), dtype=np.int64)
        times[0] = pair_counts(states, first, second)
        for position, extra in enumerate(listed[1:], 1):
            one, other = sorted(layout.cell[self._extras.slots[[extra[0], extra[-1]]]])
            if len(extra) == 1:
                times[position] = np.where(first == one, states[:, second], states[:, first] * (second == one))
            else:
                times[position] = (first == one) & (second == other)
        extras, state, entry = np.nonzero(times)
        cells = len(layout.kinds)
        return extras, state, times[extras, state, entry], Scatter((first * cells + second)[entry], cells**2)
