"""From a theory to clauses. Each block of interchangeable individuals becomes a domain."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from me_reasoner.engines.blocks import theory_partition
from me_reasoner.engines.recursion.clauses import HARD, SOME, Clause, Literal, Relation, Slot
from me_reasoner.engines.theory import Table, Theory
from me_reasoner.errors import TooLargeError
from me_reasoner.logic.formulas import FALSE, TRUE, Atom, Equal, Exists, Formula, Iff, Quantified, Term, Variable
from me_reasoner.logic.rewriting import disjunction, free_variables, negation, rewrite, subformulas

_MAX_STEPS = 6000  # instances and branches, at some 30 µs each
_MAX_ATOMS = 150  # in one instance of a formula
_MAX_VARIABLES = 6

Value = Slot | str  # of a variable: any member of a domain, or an individual that is like no other
Binding = Mapping[Term, Value]


@dataclass(frozen=True, slots=True)
class _Leaf(Formula):
    literal: Literal


class Translation:
    """The weights of the clauses are those of the features, and then the `constants`, which come from the tables.

    The members of blocks up to the size `small` are taken one by one.
    """

    def __init__(self, theory: Theory, small: int = 1) -> None:
        self.theory, self._steps = theory, 0
        partition, size = theory_partition(theory), theory.signature.size
        few = [block for blocks in partition.blocks.values() for block in blocks if size(block) <= small]
        singles = [(block.sort, name) for block in few for name in theory.signature.members(block)]
        self._partition = partition.refined({single: single for single in singles})
        self._domains = [block for blocks in self._partition.blocks.values() for block in blocks if size(block) > 1]
        self.sizes = list(map(size, self._domains))
        self.clauses: list[Clause] = []
        self.constants: list[Any] = []
        self.relations: set[Relation] = set()
        self._known: dict[Relation, Formula] = {}
        for predicate in theory.signature.predicates.values():
            self._declare(predicate(*(Variable(str(place), sort) for place, sort in enumerate(predicate.sorts))))
        for formula, variables, _ in theory.hard:
            self._weigh(negation(formula), variables, HARD, {})
        for number, (formula, variables, _) in enumerate(theory.features):
            self._weigh(formula, variables, number, {})
        for table in theory.tables:
            self._tabulate(table)

    def _step(self) -> None:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            blocks = sum(map(len, self._partition.blocks.values()))
            raise TooLargeError(
                f"the formulas have too many cases, with {blocks:,} groups of individuals to tell apart"
            )

    def _declare(self, atom: Atom) -> None:
        """Enter the relations of a predicate, and the facts, which are the same throughout each relation."""
        theory, variables = self.theory, free_variables(atom)
        values = theory.signature.predicates[atom.predicate].values
        for orbit in self._partition.orbits(variables):
            self._step()
            binding = {
                variable: term
                if isinstance(term, str)
                else (self._domains.index(term.group), orbit.variables.index(term))
                for variable, term in orbit.binding.items()
            }
            example = Atom(atom.predicate, tuple(orbit.example.values()))
            state = theory.facts.get(example, 0 if atom.predicate in theory.closed else None)
            literals = [_literal(Atom(atom.predicate, atom.terms, value), binding) for value in values or [None]]
            if state is not None:
                for index, literal in enumerate(literals, 0 if values else 1):
                    self._known[literal.relation] = TRUE if index == state else FALSE
                continue
            self.relations.update(literal.relation for literal in literals)
            if values:
                slots = literals[0].slots
                self.clauses.append(Clause(HARD, slots, tuple(literals)))
                for first, second in combinations(literals, 2):
                    self._step()
                    self.clauses.append(Clause(HARD, slots, (first.negated(), second.negated())))

    def _tabulate(self, table: Table) -> None:
        signature = self.theory.signature
        for index in np.ndindex(table.values.shape):
            value = table.values.item(index)
            if value != 1:
                entry = table.entry(signature, index)
                number = len(self.theory.features) + len(self.constants)
                self._weigh(entry, table.variables, number if value else HARD, {})
                self.constants += [value] if value else []

    def _weigh(self, formula: Formula, variables: Sequence[Variable], weight: int, binding: Binding) -> None:
        """Add clauses that give this weight to each true instance."""
        self._step()
        if not variables:
            self._add(self._instance(formula, binding), _slots(binding), weight)
            return
        for value in self._values(variables[0], binding):
            self._weigh(formula, variables[1:], weight, {**binding, variables[0]: value})

    def _values(self, variable: Variable, binding: Binding) -> Iterator[Value]:
        """A single individual, the same as another variable, or a further member of a domain."""
        taken, signature = _slots(binding), self.theory.signature
        if len(taken) >= _MAX_VARIABLES:
            raise TooLargeError(f"a formula has more than {_MAX_VARIABLES} variables")
        for block in self._partition.blocks_in(variable.group):
            if signature.size(block) == 1:
                yield next(signature.members(block))
                continue
            domain = self._domains.index(block)
            same = [slot for slot in taken if slot[0] == domain]
            yield from same
            if len(same) < self.sizes[domain]:
                yield domain, max((number for _, number in taken), default=-1) + 1

    def _instance(self, formula: Formula, binding: Binding) -> Formula:
        """The formula over leaves, with what the binding and the facts decide folded away."""

        def leaf(part: Formula) -> Formula:
            if isinstance(part, Atom):
                literal = _literal(part, binding)
                return self._known.get(literal.relation) or _Leaf(literal)
            if isinstance(part, Equal):
                return TRUE if binding.get(part.left, part.left) == binding.get(part.right, part.right) else FALSE
            assert isinstance(part, Quantified)
            outer: Binding = {variable: binding[variable] for variable in free_variables(part)}
            if isinstance(part, Exists):
                return disjunction(self._witnesses(part.variable, part.body, outer))
            return negation(disjunction(self._witnesses(part.variable, negation(part.body), outer)))

        return rewrite(formula, leaf)

    def _witnesses(self, variable: Variable, body: Formula, outer: Binding) -> Iterator[Formula]:
        for value in self._values(variable, outer):
            self._step()
            instance = self._instance(body, {**outer, variable: value})
            if isinstance(value, str) or value in outer.values() or instance in (TRUE, FALSE):
                yield instance
                continue
            slots = (*_slots(outer), value)
            literal = _as_literal(instance)
            if literal is None or set(literal.slots) != set(slots):
                literal = self._fresh(slots)
                self._add(negation(Iff(_Leaf(literal), instance)), slots, HARD)
            yield _Leaf(literal.renamed({value: (value[0], SOME)}))

    def _fresh(self, slots: tuple[Slot, ...]) -> Literal:
        """A relation that is about to be defined, and so leaves the count as it is."""
        literal = Literal(f"part {len(self.relations)}", True, slots)
        self.relations.add(literal.relation)
        return literal

    def _add(self, instance: Formula, slots: tuple[Slot, ...], weight: int) -> None:
        plain: dict[Literal, Literal] = {}
        for path in self._paths(instance, {}):
            if weight == HARD:  # paths need not exclude each other, and short clauses propagate better
                for leaf in list(path):
                    if _given(instance, {other: value for other, value in path.items() if other != leaf}) == TRUE:
                        del path[leaf]
            literals = []
            for leaf, value in path.items():
                literal = leaf.literal
                if literal.existential is not None and (value or weight != HARD):
                    literal = plain[literal] = plain.get(literal) or self._without_existential(literal)
                literals.append(literal.negated() if value else literal)
            self.clauses.append(Clause(weight, slots, tuple(literals)))

    def _without_existential(self, literal: Literal) -> Literal:
        """An equivalent that can be negated."""
        slots = tuple(slot for slot in literal.slots if slot[1] != SOME)
        (some,) = set(literal.slots) - set(slots)
        each = some[0], max((number for _, number in slots), default=-1) + 1
        defined = self._fresh(slots)
        self.clauses.append(Clause(HARD, slots, (defined.negated(), literal)))
        self.clauses.append(Clause(HARD, (*slots, each), (defined, literal.negated().renamed({some: each}))))
        return defined

    def _paths(self, instance: Formula, path: dict[_Leaf, bool]) -> Iterator[dict[_Leaf, bool]]:
        """The branches of a decision tree that end in true. It asks first what the rules will decide first."""
        self._step()
        if len(path) > _MAX_ATOMS:
            raise TooLargeError(f"an instance of a formula has more than {_MAX_ATOMS} atoms")
        leaves = [part for part in subformulas(instance) if isinstance(part, _Leaf)]
        if leaves:
            leaf = min(leaves, key=lambda leaf: len(leaf.literal.slots))
            for value in True, False:
                yield from self._paths(_given(instance, {leaf: value}), {**path, leaf: value})
        elif instance == TRUE:
            yield path


def _slots(binding: Binding) -> tuple[Slot, ...]:
    return tuple(dict.fromkeys(value for value in binding.values() if not isinstance(value, str)))


def _literal(atom: Atom, binding: Mapping[Any, Value]) -> Literal:
    """The symbol holds the individuals, and which arguments are equal."""
    values = [binding.get(term, term) for term in atom.terms]
    slots = tuple(dict.fromkeys(value for value in values if not isinstance(value, str)))
    pattern = [value if isinstance(value, str) else slots.index(value) for value in values]
    return Literal(repr((atom.predicate, atom.value, pattern)), True, slots)  # type: ignore[arg-type]


def _as_literal(formula: Formula) -> Literal | None:
    for positive, part in (True, formula), (False, negation(formula)):
        if isinstance(part, _Leaf) and part.literal.existential is None:
            return part.literal if positive else part.literal.negated()
    return None


def _given(instance: Formula, path: Mapping[Any, bool]) -> Formula:
    return rewrite(instance, lambda leaf: (TRUE if path[leaf] else FALSE) if leaf in path else leaf)
