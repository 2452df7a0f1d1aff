"""Which blocks to pool and which to count, and how much work each choice makes."""

from collections import Counter
from collections.abc import Iterator
from math import comb, prod

import numpy as np

from me_reasoner.engines.lifted.cells import Layout
from me_reasoner.engines.lifted.census import term_count
from me_reasoner.engines.lifted.profiles import Profile
from me_reasoner.engines.plan import Array

Pooled = list[tuple[Array, int]]  # the slots and the size of each block


class Division:
    def __init__(
        self, layout: Layout, profile: Profile | None, pooled: Pooled, counted: dict[int, int], literal: bool
    ) -> None:
        """`counted` has the size of each block, or the greatest. If `literal`, every term is taken."""
        self.layout, self.profile, self.pooled, self.counted = layout, profile, pooled, counted
        members: Counter[tuple[int, ...]] = Counter()
        for slots, size in pooled:
            if len(slots) > 1:
                members[tuple(layout.cell[slots].tolist())] += size
        cells = len({cell for cells in members for cell in cells})
        apart = prod(comb(size + len(cells) - 1, size) for cells, size in members.items())
        states = min(apart, comb(members.total() + max(cells, 1) - 1, members.total()), 10**100)
        held = [layout.cell[layout.block == block] for block in counted]
        kinds, slots_held = [len(set(layout.kinds[own].tolist())) for own in held], sum(map(len, held))
        self.dimensions = sum(kinds) - len(kinds)
        self.all_terms = term_count(list(counted.values()), kinds, literal=True)
        terms = term_count(list(counted.values()), kinds, literal) * max(sum(kinds) * slots_held, 1)
        steps = len(pooled) + members.total() + 2 * self.dimensions
        self.terms = 1000 * steps + len(layout.row) * states * (members.total() * cells + terms)
        # The search's bounds grow loose with many counts, even if most of those are small.
        self.effort = self.terms * (1 if literal else 3 ** min(max(self.dimensions - 3, 0), 100))
        self.full_terms = self.terms * (1 + slots_held) * (2 + slots_held) / 2


def divisions(layout: Layout, sizes: list[int], profile: Profile | None, literal: bool) -> Iterator[Division]:
    """The members of the profile are pooled by class, and the classes are the last blocks counted."""
    slots = np.split(np.arange(len(layout.block)), np.searchsorted(layout.block, range(1, len(sizes))))
    others, first, classes = set(range(len(sizes))), [], {}
    if profile:
        layout, others = profile.layout, others - set(profile.members)
        first = [(own, sizes[block]) for own, block in zip(profile.choices.T, profile.members, strict=True)]
        classes = dict.fromkeys(profile.blocks, sum(size for _, size in first))
    order = sorted(others, key=lambda block: (len(slots[block]) > 1, sizes[block], block))
    certain = sum(len(slots[block]) <= 1 for block in order)
    # Every block in the census multiplies its terms, so only the largest few are considered for it.
    for cut in range(max(certain, len(order) - 12), len(order) + 1):
        pooled = [(slots[block], sizes[block]) for block in order[:cut]]
        counted = {block: sizes[block] for block in sorted(order[cut:])}
        yield Division(layout, profile, first + pooled, counted | classes, literal)
