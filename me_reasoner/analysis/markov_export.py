"""A weighted theory as Markov logic, which has no values, no narrowed variables and no tables."""

from collections.abc import Iterable, Iterator
from decimal import Context, Decimal
from fractions import Fraction
from itertools import count
from math import prod

import numpy as np

from me_reasoner.engines.plan import Array
from me_reasoner.engines.theory import Schema, Table, Theory
from me_reasoner.logic.formulas import Atom, Equal, Exists, Formula, Not, Quantified, Term, Variable
from me_reasoner.logic.rewriting import conjunction, disjunction, free_variables, implication, negation, rewrite
from me_reasoner.logic.signature import Predicate, Signature, Sort
from me_reasoner.networks.markov import MarkovLogic, Rule, Traits


def as_markov_logic(theory: Theory, weights: Array) -> MarkovLogic:
    """Individuals get a capital, and `mood(X) = calm` becomes `mood(x, Calm)`. The tables must be masks."""
    translation = _Translation(theory.signature)
    hard = [*theory.hard, *(schema for table in theory.tables for schema in _exclusions(theory.signature, table))]
    rules = []
    for schema in hard:
        guard, formula, copies = translation.schema(schema)
        rules += [Rule(implication(guard, formula))] if copies else []
    for schema, weight in zip(theory.features, weights, strict=True):
        guard, formula, copies = translation.schema(schema)
        rules += [Rule(conjunction((guard, formula)), _decimal(weight) * copies)] if weight and copies else []
    return MarkovLogic(translation.signature, tuple(rules), translation.traits)


def _decimal(weight: float | Fraction) -> Fraction:
    """A weight that took more than a double to find needs more than a double to write."""
    if isinstance(weight, float):
        return Fraction(repr(float(weight)))
    return Fraction(Context(prec=40).divide(Decimal(weight.numerator), Decimal(weight.denominator)))


def _exclusions(signature: Signature, table: Table) -> Iterator[Schema]:
    for entry in np.argwhere(~table.values.astype(bool)).tolist():
        yield Schema(negation(table.entry(signature, entry)), table.variables, table.origin)


def _capitalised(names: Iterable[str]) -> dict[str, str]:
    """A name stays as it is where its capitalised form is taken."""
    taken = dict.fromkeys(names)
    return {name: name if (capital := name[0].upper() + name[1:]) in taken else capital for name in taken}


class _Translation:
    def __init__(self, signature: Signature) -> None:
        self._source = signature
        self._names = _capitalised(name for sort in signature.sorts.values() for name in sort.names)
        sorts = {
            name: sort._replace(names=tuple(map(self._names.__getitem__, sort.names)))
            for name, sort in signature.sorts.items()
        }
        predicates = dict(signature.predicates)
        self._values = {name: _capitalised(p.values) for name, p in predicates.items() if p.values}
        self.traits = {}
        for name, values in self._values.items():
            sort = next(sort for k in count(1) if (sort := f"{name}{'_' * k}value") not in sorts)
            sorts[sort] = Sort(sort, tuple(values.values()))
            self.traits[name] = Traits(functional=(len(predicates[name].sorts),))
            predicates[name] = Predicate(name, (*predicates[name].sorts, sort))
        self.signature = Signature(sorts, predicates)

    def schema(self, schema: Schema) -> tuple[Formula, Formula, int]:
        """What keeps the variables in range, the formula, and how many instances each substitution stands for."""
        used = free_variables(schema.formula)
        variables = {variable: Variable(f"x{k}", variable.sort) for k, variable in enumerate(used, 1)}
        guard = conjunction(self._within(variable, variables[variable]) for variable in used)
        copies = prod(self._source.size(variable.group) for variable in schema.variables if variable not in used)
        return guard, self._formula(schema.formula, variables, len(used)), copies

    def _within(self, variable: Variable, renamed: Variable) -> Formula:
        equalities = [Equal(renamed, self._names[name]) for name in sorted(variable.group.names)]
        return conjunction(map(Not, equalities)) if variable.group.complement else disjunction(equalities)

    def _formula(self, formula: Formula, variables: dict[Variable, Variable], depth: int) -> Formula:
        def term(old: Term) -> Term:
            return self._names[old] if isinstance(old, str) else variables[old]

        def leaf(part: Formula) -> Formula:
            if isinstance(part, Atom):
                value = [] if part.value is None else [self._values[part.predicate][part.value]]
                return Atom(part.predicate, (*map(term, part.terms), *value))
            if isinstance(part, Equal):
                return Equal(term(part.left), term(part.right))
            assert isinstance(part, Quantified)
            bound = Variable(f"x{depth + 1}", part.variable.sort)
            guard = self._within(part.variable, bound)
            body = self._formula(part.body, variables | {part.variable: bound}, depth + 1)
            return type(part)(
                bound, conjunction((guard, body)) if isinstance(part, Exists) else implication(guard, body)
            )

        return rewrite(formula, leaf)
