"""Blocks that are small, or confined to one cell, convolved into one table by how many individuals each cell holds.

Its size depends on how many individuals there are, not on how many of them have weights of their own.
"""

from typing import NamedTuple

import numpy as np

from me_reasoner.engines.arithmetic import Jets
from me_reasoner.engines.lifted.indexing import Scatter, distinct_rows
from me_reasoner.engines.plan import Array


class _Step(NamedTuple):
    """One individual chooses a slot, or `times` individuals take the only one."""

    slots: Array
    times: int
    into: Scatter  # from earlier state and slot to later state


class Pool:
    def __init__(self, blocks: list[tuple[Array, int]], cell_of_slot: Array, cells: int) -> None:
        """Each block is its slots and its size."""
        self.states = np.zeros((1, cells), dtype=np.int64)
        self._steps: list[_Step] = []
        for slots, size in blocks:
            times = size if len(slots) == 1 else 1
            choices = times * (cell_of_slot[slots, None] == np.arange(cells))
            for _ in range(size // times):
                reached = (self.states[:, None] + choices).reshape(-1, cells)
                firsts, index = distinct_rows(reached)
                self.states = reached[firsts]
                self._steps.append(_Step(slots, times, Scatter(index, len(firsts))))

    def forward(self, jets: Jets, weights: Array) -> list[Array]:
        """The table after each step, by state and global state. `weights` is by slot and global state."""
        tables = [jets.numbers(np.ones((1, weights.shape[1]), dtype=bool))]
        for slots, times, into in self._steps:
            terms = jets.multiply(tables[-1][:, None], _raised(jets, weights[slots], times))
            tables.append(into.add(jets, terms.reshape(-1, *weights.shape[1:])))
        return tables

    def backward(self, jets: Jets, weights: Array, tables: list[Array], outside: Array) -> Array:
        """From the derivative by the last table, that by the weights."""
        places, parts = [np.zeros(0, dtype=np.intp)], [weights[:0]]
        for (slots, times, into), table in zip(reversed(self._steps), reversed(tables[:-1]), strict=True):
            spread = outside[into.index].reshape(len(table), len(slots), *table.shape[1:])
            part = jets.total(jets.multiply(spread, table[:, None]), (0,))
            if times > 1:
                others = jets.multiply(_raised(jets, weights[slots], times - 1), jets.numbers(np.array(times)))
                part = jets.multiply(part, others)
            places.append(slots)
            parts.append(part)
            outside = jets.total(jets.multiply(spread, _raised(jets, weights[slots], times)), (1,))
        return Scatter(np.concatenate(places), len(weights)).add(jets, np.concatenate(parts))


def _raised(jets: Jets, a: Array, exponent: int) -> Array:
    return a if exponent == 1 else jets.power(a, np.array(exponent))
