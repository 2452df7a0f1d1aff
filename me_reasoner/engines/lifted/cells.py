"""What has to be counted. All tests are on residues, so they hold for any weights.

A *cell* is a set of states of an individual that pair factors cannot tell apart. A *kind* is a set of cells such that,
between any two kinds, the pair factor is a product of one number for each side. Given how many individuals are of each
kind, they then choose their cells independently, so only kinds are counted.
"""

from random import Random
from typing import NamedTuple

import numpy as np

from me_reasoner.engines.lifted.residues import PRIME
from me_reasoner.engines.plan import Array


class Layout(NamedTuple):
    """What holds for any weights and sizes. A *slot* is a cell in a block; slots are in order of block and kind."""

    block: Array  # by slot
    cell: Array  # by slot
    kinds: Array  # by cell
    witnessing: Array  # by cell and witness
    needs: Array  # by global state and witness
    row: Array  # by global state: which of the different tables of pair factors applies
    weights: Array  # residues, by slot and global state
    pairs: Array  # residues, by cell, cell and row
    classes: Array  # by cell
    alike: Array  # by block: whether its weights are, within each class, in the same proportions as most others'

    @property
    def weighted(self) -> tuple[Array, Array]:
        """The pairs of cells whose factor depends on the weights."""
        return self.cell_pairs(self.pairs != self.pairs[..., :1])

    @staticmethod
    def cell_pairs(marked: Array) -> tuple[Array, Array]:
        """The upper triangle's pairs of cells that are marked in some row and trial."""
        first, second = np.nonzero(np.triu(marked.any(axis=(2, 3))))
        return first, second


def kinds_of(pairs: Array, badges: Array) -> Array:
    """Number the kind of each cell. `pairs` is by cell, cell and trial; cells with different badges stay apart."""
    order, random = list(range(len(pairs))), Random(0)
    best = _merged(pairs, badges, order)
    # Merging is greedy, and each kind saved is a dimension less to sum over, so other orders are worth a try.
    for _ in range(min(8, 128 // len(order) + 1) if len(best) > max(2, badges.max() + 1) else 0):
        random.shuffle(order)
        best = min(best, _merged(pairs, badges, order), key=len)
    kinds = np.zeros(len(order), dtype=np.intp)
    for number, members in enumerate(best):
        kinds[members] = number
    return kinds


def _merged(pairs: Array, badges: Array, order: list[int]) -> list[list[int]]:
    kinds: list[list[int]] = []
    for cell in order:
        for kind in kinds:
            grown = [*kind, cell]
            others = (other for other in kinds if other is not kind and len(other) > 1)
            if badges[kind[0]] == badges[cell] and all(_is_product(pairs[grown][:, o]) for o in (grown, *others)):
                kind.append(cell)
                break
        else:
            kinds.append([cell])
    return kinds


def _is_product(block: Array) -> bool:
    """Whether the matrix has rank 1 or 0 in every trial."""
    rows, columns, trials = block.shape
    row, column = np.divmod((block != 0).reshape(rows * columns, trials).argmax(axis=0), columns)
    trial = np.arange(trials)
    outer = block[:, column, trial][:, None] * block[row, :, trial].T
    return not ((block * block[row, column, trial] - outer) % PRIME).any()
