"""The census of the counted blocks, with none, one or two *extra* individuals held in given slots.

Expected counts come from these sums. Each can then be accurate relative to itself, even where its terms are negligible
in the whole. Where sums are long, the terms of one also serve the extras that add to it and are not rare in it.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from me_reasoner.engines.arithmetic import Jets, LogJets
from me_reasoner.engines.lifted.cells import Layout
from me_reasoner.engines.lifted.census import Census, Problems
from me_reasoner.engines.lifted.indexing import distinct_rows, pair_counts
from me_reasoner.engines.lifted.residues import Residues
from me_reasoner.engines.plan import Array

_RARE = -12.0  # log of the chance below which an event may hide in the terms that a shared sum leaves out
_FEW_CHANNELS = 8
_NOISE = 1e-14  # what rounding leaves of the derivative of a constant share
Extra = tuple[int, ...]  # positions among the counted slots


class Rests(NamedTuple):
    """All but the held individuals' own weights, by extra, state of the pool and global state.

    Where `doubts` is not 0, the value is rare in the sum that it was read off, and is accurate only relative to that.
    """

    values: Array
    doubts: Array | None = None
    depth: int = 0  # how many individuals the last sums held


class _Holdings(NamedTuple):
    """Ways to hold some individuals in cells, and the censuses of the others that they lead to, each only once."""

    way: Array  # by extra individuals held, and state of the pool
    counts: Array  # by way and cell
    problem: Array  # by way and global state
    firsts: tuple[Array, Array]  # a way and a global state for each problem
    problems: Problems


class Extras:
    def __init__(self, layout: Layout, blocks: list[int], sizes: Array, states: Array) -> None:
        """By state of the pool, `sizes` has those of the counted `blocks`, and `states` its count in each cell."""
        self._layout, self._sizes, self._states = layout, sizes, states
        self.slots = np.flatnonzero(np.isin(layout.block, blocks))
        self._blocks, self._cells = np.searchsorted(blocks, layout.block[self.slots]), layout.cell[self.slots]
        self._interacting = layout.cell_pairs(layout.pairs != 1)
        self._holdings: dict[tuple[Extra, ...], _Holdings] = {}

    @cached_property
    def listed(self) -> tuple[Extra, ...]:
        """Nobody, each counted slot, and each two of them whose pair factor depends on the weights."""
        cell, slots = self._cells.tolist(), range(len(self.slots))
        weighted = {frozenset(cells) for cells in zip(*(side.tolist() for side in self._layout.weighted), strict=True)}
        twos = [(s, t) for s, t in combinations_with_replacement(slots, 2) if {cell[s], cell[t]} in weighted]
        return (), *((slot,) for slot in slots), *(two for two in twos if self._orders(two).any())

    @cached_property
    def choices(self) -> Array:
        """By extra and state of the pool, how many sets of individuals can be picked for it."""
        return np.array([self._orders(extra) // (2 if len(set(extra)) < len(extra) else 1) for extra in self.listed])

    def own_weights(self, jets: Jets, weights: Array, extras: tuple[Extra, ...]) -> Array:
        """Of each extra's individuals, by global state."""
        ones = jets.numbers(np.ones((1, weights.shape[1]), dtype=bool))
        padded, (first, second) = np.concatenate([weights[self.slots], ones]), _padded(extras).T
        return jets.multiply(padded[first], padded[second])

    def apart(self, jets: Jets, weights: Array, pairs: Array, margin: float, full: bool) -> Rests:
        """A sum for each extra if `full`, or else just that for nobody."""
        return Rests(self._sums(jets, weights, pairs, margin, self.listed if full else ((),))[:, 0])

    def shared(self, jets: Jets, weights: Array, pairs: Array, margin: float, earlier: Rests | None = None) -> Rests:
        """From the sum for nobody; or from sums that hold one more than the `earlier`, for what those left in doubt."""
        if earlier is None:
            shape = len(self.listed), len(self._states), len(self._layout.row)
            values, doubts = (jets.numbers(np.full(shape, filling)) for filling in (False, True))
            depth = 0
        else:
            assert earlier.doubts is not None
            values, doubts, depth = earlier.values.copy(), earlier.doubts.copy(), earlier.depth + 1
        held = tuple(extra for extra in self.listed if len(extra) == depth)
        picks = tuple(extra for extra in self.listed if len(extra) <= 2 - depth)
        wanted = ~jets.is_zero(doubts[[len(extra) == depth for extra in self.listed]])
        if not wanted.any():
            return Rests(values, doubts, depth)
        sums = self._sums(jets, weights, pairs, margin, held, wanted, _padded(picks) if depth < 2 else None)
        without_own = jets.inverse(self.own_weights(jets, weights, picks))[:, None]
        rare = jets.exponentials(np.array([_RARE]), np.zeros((1, jets.channels - 1)))
        for position, source, pick, ways in self._routes(held, picks):
            if (due := wanted[source] & ~jets.is_zero(doubts[position])).any():
                value, whole = jets.multiply(sums[source, [pick, 0]], without_own[pick])
                value = jets.multiply(value, jets.inverse(jets.numbers(ways))[:, None])
                doubt = jets.multiply(whole, rare)
                doubt = jets.multiply(doubt, jets.numbers(jets.is_below(value, doubt)))
                values[position, due], doubts[position, due] = value[due], doubt[due]
        return Rests(values, None if jets.is_zero(doubts).all() else doubts, depth)

    def _routes(self, held: tuple[Extra, ...], picks: tuple[Extra, ...]) -> Iterator[tuple[int, int, int, Array]]:
        """Each way to split an extra into a held one and a pick: the three positions, and how many can be picked."""
        sources, picked = ({extra: place for place, extra in enumerate(some)} for some in (held, picks))
        depth = len(held[0])
        for position, extra in enumerate(self.listed):
            for order in dict.fromkeys([extra, extra[::-1]]):
                first, rest = order[:depth], order[depth:]
                if first in sources and rest in picked:
                    yield position, sources[first], picked[rest], self._orders(order) // self._orders(first).clip(1)

    def _orders(self, extra: Extra) -> Array:
        """By state, in how many ways individuals can be picked for these slots, one after the other."""
        left, ways = self._sizes.copy(), np.ones(len(self._sizes), dtype=np.int64)
        for slot in extra:
            ways *= left[:, self._blocks[slot]]
            left[:, self._blocks[slot]] -= 1
        return ways

    @cached_property
    def _census(self) -> Census:
        layout = self._layout
        return Census(self._blocks, self._cells, layout.kinds, layout.witnessing, np.asarray(layout.pairs.any(axis=3)))

    def _sums(
        self,
        jets: Jets,
        weights: Array,
        pairs: Array,
        margin: float,
        extras: tuple[Extra, ...],
        wanted: Array | None = None,
        picks: Array | None = None,
    ) -> Array:
        """By extra, pick, state of the pool and global state. Entries that are not `wanted` may be anything."""
        if (used := _used_channels(jets, weights[self.slots], pairs)) is not None:
            narrow = LogJets(len(used) - 1), weights[..., used], pairs[..., used]
            found = self._sums(*narrow, margin, extras, wanted, picks)
            result = np.zeros((*found.shape[:-1], jets.channels))
            result[..., used] = found
            return result
        holdings = self._holdings.get(extras) or self._holdings.setdefault(extras, self._hold(extras))
        problem = holdings.problem[holdings.way]
        if self._sizes.size:
            chosen = np.arange(len(holdings.problems.row)) if wanted is None else np.unique(problem[wanted])
            problem = np.searchsorted(chosen, problem).clip(max=len(chosen) - 1)
            ways, globals_ = (index[chosen] for index in holdings.firsts)
            pulled = self._pulled(jets, weights, pairs, holdings.counts[ways], globals_)
            problems = Problems(*(field[chosen] for field in holdings.problems))
            margin -= 0 if picks is None else _RARE / 2
            sums = self._census.sums(jets, pulled, pairs, problems, margin, picks)
        else:
            sums = jets.numbers(np.asarray(~holdings.problems.needs.any(axis=1, keepdims=True)))
        exponents = pair_counts(holdings.counts, *self._interacting).T[:, :, None]
        among = jets.product(jets.power(pairs[self._interacting][:, None], exponents))
        return jets.multiply(among[holdings.way][:, None, :, self._layout.row], np.moveaxis(sums[problem], 3, 1))

    def _hold(self, extras: tuple[Extra, ...]) -> _Holdings:
        layout, states = self._layout, self._states
        added = np.zeros((len(extras), states.shape[1]), dtype=np.int64)
        left = np.tile(self._sizes, (len(extras), 1, 1))
        for position, extra in enumerate(extras):
            for slot in extra:
                added[position, self._cells[slot]] += 1
                left[position, :, self._blocks[slot]] -= 1
        counts, left = np.concatenate(added[:, None] + states), np.concatenate(left.clip(0))
        firsts, way = distinct_rows(counts, left)
        counts, left = counts[firsts], left[firsts]

        ways, globals_ = np.divmod(np.arange(len(counts) * len(layout.row)), len(layout.row))
        needs = layout.needs[globals_] & (counts @ layout.witnessing == 0)[ways]
        weights = self._pulled(Residues(), layout.weights, layout.pairs, counts[ways], globals_)
        firsts, problem = distinct_rows(weights.swapaxes(0, 1), layout.row[globals_], left[ways], needs)
        problems = Problems(layout.row[globals_[firsts]], left[ways[firsts]], needs[firsts])
        shape = len(counts), len(layout.row)
        return _Holdings(
            way.reshape(len(extras), -1), counts, problem.reshape(shape), (ways[firsts], globals_[firsts]), problems
        )

    def _pulled(self, jets: Jets, weights: Array, pairs: Array, counts: Array, globals_: Array) -> Array:
        """The weights of the counted slots, times their pair factors with the individuals held."""
        held = np.flatnonzero(counts.any(axis=0))
        factors = pairs[held[:, None, None], self._cells[:, None], self._layout.row[globals_]]
        pull = jets.product(jets.power(factors, counts.T[held, None]))
        return jets.multiply(weights[self.slots[:, None], globals_], pull)


def _used_channels(jets: Jets, *inputs: Array) -> Array | None:
    """None if all are. Many directions may move only the weights in the pool."""
    if not isinstance(jets, LogJets) or jets.channels <= _FEW_CHANNELS:
        return None
    used = (np.abs(np.concatenate([part.reshape(-1, jets.channels) for part in inputs])) > _NOISE).any(axis=0)
    used[0] = True
    return None if used.all() else np.flatnonzero(used)


def _padded(extras: tuple[Extra, ...]) -> Array:
    """Two slots for each, where -1 is none."""
    return np.array([[*extra, -1, -1][:2] for extra in extras])
