"""All of a lifted plan that does not depend on how large its blocks are."""

from collections import Counter
from collections.abc import Hashable
from functools import lru_cache
from itertools import chain

import numpy as np

from me_reasoner.engines.ground.summation import Summation
from me_reasoner.engines.lifted.component import components, graph_of
from me_reasoner.engines.lifted.residues import Residues
from me_reasoner.engines.lifted.rules import Rule
from me_reasoner.engines.lifted.shatter import Shattering
from me_reasoner.engines.plan import Array
from me_reasoner.engines.theory import Theory
from me_reasoner.errors import TooLargeError
from me_reasoner.logic.formulas import Group
from me_reasoner.logic.signature import Signature


class Structure:
    """A ground network over the global atoms, with one more table for each component."""

    def __init__(self, theory: Theory, max_memory: int) -> None:
        self.shattering = shattering = Shattering(theory)
        for rule in filter(_is_negative, chain(*shattering.pairs.values())):
            raise TooLargeError(f"{rule.origin.label} gives pairs negative weights.", rule.origin.span)
        self.cancels = any(map(_is_negative, chain(shattering.globals, *shattering.units.values())))
        self.probes = Residues().exponentials(np.zeros(len(theory.features)), None)
        self.components = components(shattering, self.probes, theory.gauges, max_memory)
        self.globals = Summation(
            graph_of(shattering.globals, shattering.signature),
            inputs=[component.boundary for component in self.components],
            max_memory=max_memory,
        )
        # If any state of an individual goes with any of another, two of each block can do all that many can.
        self.sociable = not (self.cancels or shattering.witnesses) and all(
            component.layout.pairs.any(axis=3).all() for component in self.components
        )
        self.possible: dict[Hashable, Array | None] = {}  # by the blocks' sizes

    def sizes(self, signature: Signature) -> dict[Group, int]:
        return {block: signature.size(block) for block in self.shattering.party_of}

    def members(self, sizes: dict[Group, int]) -> Counter[str]:
        """The size of each sort."""
        members = Counter(sort for sort, _ in self.shattering.pinned)
        for block, size in sizes.items():
            members[block.sort] += size
        return members

    def serves(self, signature: Signature) -> bool:
        """Whether it would be the same with these sizes of the sorts. Only the sizes of small blocks shape it."""
        sizes, own = self.sizes(signature), self.sizes(self.shattering.signature)
        members, few = self.members(sizes), self.shattering.few
        alike = all(size == own[block] or min(size, own[block]) > few for block, size in sizes.items())
        return alike and all(members[name] == sort.size for name, sort in signature.sorts.items())


def structure_of(theory: Theory, max_memory: int) -> Structure:
    """Sweeps, repairs and their queries plan the same formulas at many sizes and probabilities, so they share it."""
    if theory.tables or theory.facts:
        return Structure(theory, max_memory)
    sorts, predicates = theory.signature
    names = tuple((sort.name, sort.names) for sort in sorts.values())
    formulas = theory.hard, theory.features, theory.gauges
    latest = _shelf((formulas, theory.closed, names, tuple(predicates.values()), max_memory))
    if not latest or not latest[0].serves(theory.signature):
        latest[:] = [Structure(theory, max_memory)]
    return latest[0]


@lru_cache(maxsize=16)
def _shelf(_: Hashable) -> list[Structure]:
    return []


def _is_negative(rule: Rule) -> bool:
    return rule.values is not None and bool((rule.values < 0).any())
