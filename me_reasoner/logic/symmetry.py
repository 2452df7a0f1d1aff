"""Blocks of interchangeable individuals, and the orbits into which they sort substitutions."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from me_reasoner.logic.formulas import (
    FALSE,
    TRUE,
    Atom,
    Equal,
    Exists,
    Formula,
    Group,
    Iff,
    Junction,
    Quantified,
    Term,
    Variable,
    Xor,
)
from me_reasoner.logic.rewriting import children, distinct, individuals, rewrite, subformulas, substitute
from me_reasoner.logic.signature import Signature

Individual = tuple[str, str]  # sort and name
Saying = tuple[tuple[Formula, ...], Hashable]  # the formulas of a statement, and whatever else it says of them


class Orbit(NamedTuple):
    """Substitutions that differ only by interchanging individuals.

    `binding` maps each variable to an individual or to one of `variables`, which range over one block each and stand
    for different individuals. `example` is one of the `size` substitutions.
    """

    binding: dict[Variable, Term]
    variables: tuple[Variable, ...]
    example: dict[Variable, str]
    size: int

    @property
    def guard(self) -> Formula:
        return distinct(self.variables)


class Partition:
    """Each sort split into blocks. Individuals with the same mark share a block, as do all without a mark."""

    def __init__(self, signature: Signature, marks: dict[Individual, Hashable]) -> None:
        self.signature = signature
        self._marks = marks
        alike: dict[str, dict[Hashable, list[str]]] = {sort: defaultdict(list) for sort in signature.sorts}
        for (sort, name), mark in marks.items():
            alike[sort][mark].append(name)
        self.blocks: dict[str, list[Group]] = {}
        self._rest: dict[str, Group] = {}
        self._block_of: dict[Individual, Group] = {}
        for sort, classes in alike.items():
            blocks = [Group(sort, frozenset(names)) for names in classes.values()]
            self._block_of.update(((sort, name), block) for block in blocks for name in block.names)
            rest = self._rest[sort] = Group(sort, frozenset().union(*classes.values()), complement=True)
            self.blocks[sort] = [*blocks, rest] if signature.size(rest) else blocks

    def block_of(self, sort: str, name: str) -> Group:
        return self._block_of.get((sort, name)) or self._rest[sort]

    def refined(self, marks: dict[Individual, Hashable]) -> "Partition":
        """Split the blocks further by these marks. An individual that is its own mark ends up alone."""
        both = self._marks | marks
        return Partition(self.signature, {key: (self._marks.get(key), marks.get(key)) for key in both})

    def blocks_in(self, group: Group) -> list[Group]:
        """The blocks that make up `group`, which must be a union of blocks."""
        if not group.complement:
            name = next(iter(group.names), None)
            if name is not None and (block := self.block_of(group.sort, name)) == group:
                return [block]
        return [
            block
            for block in self.blocks[group.sort]
            if (group.complement if block.complement else group.holds(next(iter(block.names))))
        ]

    def orbits(self, variables: Sequence[Variable]) -> Iterator[Orbit]:
        ranges = [self.blocks_in(variable.group) for variable in variables]
        size = self.signature.size
        examples: dict[Group, list[str]] = {}

        def extend(orbit: Orbit) -> Iterator[Orbit]:
            position = len(orbit.binding)
            if position == len(variables):
                yield orbit
                return
            variable = variables[position]

            def bound(term: Term, example: str, fresh: tuple[Variable, ...] = (), choices: int = 1) -> Orbit:
                binding, named = orbit.binding | {variable: term}, orbit.example | {variable: example}
                return Orbit(binding, orbit.variables + fresh, named, orbit.size * choices)

            for block in ranges[position]:
                if block not in examples:
                    examples[block] = list(islice(self.signature.members(block), len(variables)))
                names = examples[block]
                if size(block) == 1:
                    yield from extend(bound(names[0], names[0]))
                    continue
                earlier = [other for other in orbit.variables if other.within == block]
                if len(earlier) < size(block):
                    fresh = variable._replace(within=block)
                    yield from extend(bound(fresh, names[len(earlier)], (fresh,), size(block) - len(earlier)))
                for other, name in zip(earlier, names, strict=False):
                    yield from extend(bound(other, name))

        return extend(Orbit({}, (), {}, 1))


def has_namesakes(named: Sequence[Individual]) -> bool:
    """Individuals of different sorts that share a name cannot be replaced one by one."""
    return len({name for _, name in named}) < len(named)


def mentioned(signature: Signature, *formulas: Formula) -> list[Individual]:
    """The individuals that the formulas name, in reading order."""
    found: dict[Individual, None] = {}
    for part in subformulas(*formulas):
        if isinstance(part, Atom):
            for sort, term in zip(signature.predicates[part.predicate].sorts, part.terms, strict=True):
                if isinstance(term, str):
                    found[sort, term] = None
        elif isinstance(part, Equal):
            for term, other in (part.left, part.right), (part.right, part.left):
                if isinstance(term, str) and isinstance(other, Variable):
                    found[other.sort, term] = None
    return list(found)


def decide(formula: Formula, signature: Signature) -> bool:
    """The truth of a formula of comparisons without free variables."""

    def quantified(part: Formula) -> Formula:
        assert isinstance(part, Quantified)
        group, named = part.variable.group, individuals(part)
        # Comparisons cannot tell apart the individuals that the formula does not name, so one of them will do.
        others = (name for name in signature.members(group) if name not in named)
        own = [name for name in named if name in signature.sorts[group.sort].names or name.startswith(f"{group.sort}#")]
        cases = [*filter(group.holds, own), *islice(others, 1)]
        truths = (decide(substitute(part.body, {part.variable: name}), signature) for name in cases)
        return TRUE if (any if isinstance(part, Exists) else all)(truths) else FALSE

    return rewrite(substitute(formula, {}), quantified) == TRUE


def shape(formulas: Sequence[Formula], renaming: Mapping[Term, Hashable]) -> Hashable:
    """What the formulas say, whatever their variables are called and the operands' order, with individuals renamed."""
    numbers: dict[Variable, int] = {}

    def term_shape(term: Term) -> Hashable:
        if isinstance(term, str):
            return renaming.get(term, term)
        return numbers.setdefault(term, len(numbers)), term.sort, term.within

    def visit(formula: Formula) -> Hashable:
        if isinstance(formula, Atom):
            return formula.predicate, formula.value, *map(term_shape, formula.terms)
        if isinstance(formula, Equal):
            return Equal, frozenset((term_shape(formula.left), term_shape(formula.right)))
        if isinstance(formula, Quantified):
            return type(formula).__name__, term_shape(formula.variable), visit(formula.body)
        parts = [visit(child) for child in children(formula)]
        if isinstance(formula, Junction | Iff | Xor):
            return type(formula).__name__, frozenset(parts)
        return (type(formula).__name__, *parts) if parts else formula

    return tuple(map(visit, formulas))


def interchangeable(signature: Signature, sayings: Iterable[Saying], repeats_count: bool = False) -> Partition:
    """Two individuals share a block if swapping them leaves the statements as they were."""
    about: dict[Individual, list[Saying]] = defaultdict(list)
    company: dict[Individual, dict[Individual, None]] = defaultdict(dict)
    for saying in sayings:
        named = mentioned(signature, *saying[0])
        for individual in named:
            about[individual].append(saying)
            if len(named) > 1:
                company[individual].update(dict.fromkeys(named))

    def story(individual: Individual, renaming: Mapping[Term, Hashable]) -> Hashable:
        told = [(shape(formulas, renaming), said) for formulas, said in about[individual]]
        return frozenset(Counter(told).items() if repeats_count else told)

    numbers: dict[Hashable, int] = {}
    marks = {one: numbers.setdefault(story(one, {one[1]: None}), len(numbers)) for one in about}
    # Two that share a statement tell different stories even if they can be swapped, so those pairs are tried.
    outlines = {one: hash(story(one, dict.fromkeys(name for _, name in company[one]))) for one in company}
    settled: set[Individual] = set()
    for one, others in company.items():
        if one in settled:
            continue
        settled.add(one)
        for other in others:
            if other in settled or other[0] != one[0] or outlines[other] != outlines[one]:
                continue
            if story(one, {one[1]: 0, other[1]: 1}) == story(other, {other[1]: 0, one[1]: 1}):
                marks[other] = marks[one]
                settled.add(other)
    return Partition(signature, dict(marks))
