"""A theory as uniform rules with as few variables as they can have, and the individuals that cannot stay anonymous."""

from collections import defaultdict
from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from me_reasoner.engines.plan import Array
from me_reasoner.engines.theory import Origin, Theory
from me_reasoner.errors import TooLargeError
from me_reasoner.logic.formulas import (
    FALSE,
    TRUE,
    And,
    Atom,
    Equal,
    Exists,
    Forall,
    Formula,
    Group,
    Implies,
    Not,
    Or,
    Quantified,
    Variable,
)
from me_reasoner.logic.rewriting import (
    atoms,
    conjunction,
    disjunction,
    free_variables,
    negation,
    rewrite,
    subformulas,
    substitute,
)
from me_reasoner.logic.signature import Signature
from me_reasoner.logic.symmetry import Individual, has_namesakes, mentioned

PINNABLE = 16  # members of a range that is spelt out to rid a formula of a variable
_MAX_COMPARISONS = 20_000_000  # of a closed relation's facts with the tuples of the individuals in them


class Rule(NamedTuple):
    """A table if it has `values`, else a feature if it has that index, else a hard formula. Those have one column."""

    columns: tuple[Formula, ...]
    variables: tuple[Variable, ...]
    origin: Origin
    guard: Formula = TRUE
    feature: int | None = None
    values: Array | None = None

    @property
    def hard(self) -> bool:
        return self.feature is None and self.values is None

    @property
    def relates(self) -> bool:
        """Whether it can tie two individuals together."""
        return len(self.variables) > 1 or bool(self.quantifiers())

    def quantifiers(self) -> list[Quantified]:
        return [part for part in subformulas(self.guard, *self.columns) if isinstance(part, Quantified)]


def rules_of(theory: Theory) -> list[Rule]:
    signature = theory.signature
    hard = [Rule((schema.formula,), schema.variables, schema.origin) for schema in theory.hard]
    rules = [
        Rule((clause,), variables, rule.origin)
        for rule in (*hard, *_evidence(theory))
        for clause, variables in _clauses(_tightened(rule.columns[0], signature), rule.variables, signature)
    ]
    for index, (formula, variables, origin) in enumerate(theory.features):
        rules.append(Rule((_tightened(formula, signature),), variables, origin, feature=index))
    for table in theory.tables:
        columns = tuple(_tightened(column, signature) for column in table.columns)
        rules.append(Rule(columns, table.variables, table.origin, table.guard, values=table.values))
    return list(_anonymised(rules, signature))


def pinned_individuals(rules: list[Rule], signature: Signature) -> dict[Individual, None]:
    """Those that rules name, and the members of small ranges without which some rule has over two variables at once."""
    pinned = dict.fromkeys(one for rule in rules for one in mentioned(signature, rule.guard, *rule.columns))

    def anonymous(variable: Variable) -> int:
        group = variable.group
        return signature.size(group) - sum(sort == group.sort and group.holds(name) for sort, name in pinned)

    for rule in rules:
        for together in (rule.variables, *((q.variable, *free_variables(q)) for q in rule.quantifiers())):
            while len(together) > 2 and len(loose := [variable for variable in together if anonymous(variable)]) > 2:
                smallest = min(loose, key=anonymous)
                if anonymous(smallest) > PINNABLE:
                    names = ", ".join(variable.name for variable in loose)
                    raise TooLargeError(
                        f"{rule.origin.label} relates {len(loose)} variables at once ({names}); lifting allows two.",
                        rule.origin.span,
                        "State it with two variables, or use smaller sorts.",
                    )
                pinned.update(dict.fromkeys((smallest.sort, name) for name in signature.members(smallest.group)))
    return pinned


def _evidence(theory: Theory) -> Iterator[Rule]:
    origin, predicates = Origin("the evidence"), theory.signature.predicates

    def literal(atom: Atom, state: int) -> Formula:
        values = predicates[atom.predicate].values
        return Atom(atom.predicate, atom.terms, values[state]) if values else atom if state else Not(atom)

    def unary(name: str, state: int, names: list[str], complement: bool = False) -> Rule:
        sort = predicates[name].sorts[0]
        variable = Variable("X", sort, Group(sort, frozenset(names), complement))
        return Rule((literal(Atom(name, (variable,)), state),), (variable,), origin)

    for name in sorted(theory.closed):
        listed = [atom.terms for atom, state in theory.facts.items() if state and atom.predicate == name]
        if len(predicates[name].sorts) == 1:
            yield unary(name, 0, [str(terms[0]) for terms in listed], complement=True)
            continue
        if prod(len(set(column)) for column in zip(*listed, strict=True)) * len(listed) > _MAX_COMPARISONS:
            raise TooLargeError(f"the closed relation {name} singles out too many individuals.")
        variables = tuple(Variable(f"X{k}", sort) for k, sort in enumerate(predicates[name].sorts, 1))
        exceptions = (conjunction(map(Equal, variables, terms)) for terms in listed)
        yield Rule((disjunction([literal(Atom(name, variables), 0), *exceptions]),), variables, origin)
    alike: dict[tuple[str, int], list[str]] = defaultdict(list)
    for atom, state in theory.facts.items():
        if len(atom.terms) == 1:
            alike[atom.predicate, state].append(str(atom.terms[0]))
        else:
            yield Rule((literal(atom, state),), (), origin)
    for (name, state), names in alike.items():
        yield unary(name, state, names)


def _tightened(formula: Formula, signature: Signature) -> Formula:
    """Move out of each quantifier what does not depend on its variable."""

    def leaf(part: Formula) -> Formula:
        if not isinstance(part, Quantified):
            return part
        if not signature.size(part.variable.group):
            return TRUE if isinstance(part, Forall) else FALSE
        body = rewrite(part.body, leaf)
        join = disjunction if isinstance(body, Or) else conjunction
        operands = body.operands if isinstance(body, And | Or) else (body,)
        inside = [operand for operand in operands if part.variable in free_variables(operand)]
        outside = [operand for operand in operands if operand not in inside]
        return join([*outside, type(part)(part.variable, join(inside))] if inside else outside)

    return rewrite(formula, leaf)


def _clauses(
    formula: Formula, variables: tuple[Variable, ...], signature: Signature
) -> Iterator[tuple[Formula, tuple[Variable, ...]]]:
    """Split a hard formula, and free the variables that it quantifies universally, which saves negative weights."""
    if not all(signature.size(variable.group) for variable in variables):
        return
    formula = _opened(formula)
    variables = free_variables(formula)
    if isinstance(formula, And):
        for operand in formula.operands:
            yield from _clauses(operand, variables, signature)
        return
    operands = [_opened(operand) for operand in formula.operands] if isinstance(formula, Or) else [formula]
    for position, operand in enumerate(operands):
        if isinstance(operand, Forall) and len(variables) < 2:
            fresh = operand.variable._replace(name=f"{operand.variable.name}{len(variables)}'")
            operands[position] = substitute(operand.body, {operand.variable: fresh})
            yield from _clauses(disjunction(operands), (*variables, fresh), signature)
            return
    if formula != TRUE:
        yield formula, variables


def _opened(formula: Formula) -> Formula:
    """Push an outermost negation one step in."""
    inner = formula.operand if isinstance(formula, Not) else None
    if isinstance(inner, And | Or):
        return (disjunction if isinstance(inner, And) else conjunction)(map(negation, inner.operands))
    if isinstance(inner, Implies):
        return conjunction((inner.left, negation(inner.right)))
    return Forall(inner.variable, negation(inner.body)) if isinstance(inner, Exists) else formula


def _anonymised(rules: list[Rule], signature: Signature) -> Iterator[Rule]:
    """A rule about one individual need not name it: a variable can range over those that it is said of."""
    alike: dict[tuple[Formula, str], tuple[Origin, list[str]]] = {}

    def ranging(rule: Rule, sort: str, old: Variable | str, names: list[str]) -> Rule:
        variable = Variable("X", sort, Group(sort, frozenset(names)))
        columns = tuple(substitute(column, {old: variable}) for column in rule.columns)
        return rule._replace(columns=columns, variables=(variable,))

    naming = [mentioned(signature, rule.guard, *rule.columns) for rule in rules]
    candidates = list(map(_subjects, rules, naming))
    spared = _spared(naming, candidates) if any(map(_reads_properties, rules)) else set()
    for rule, named, possible in zip(rules, naming, candidates, strict=True):
        subjects = [one for one in possible if len(named) == 1 or one in spared]
        if not subjects:
            yield rule
            continue
        ((sort, name),) = subjects
        if rule.hard:
            pattern = substitute(rule.columns[0], {name: Variable("X", sort)})
            alike.setdefault((pattern, sort), (rule.origin, []))[1].append(name)
        else:
            yield ranging(rule, sort, name, [name])
    for (pattern, sort), (origin, names) in alike.items():
        yield ranging(Rule((pattern,), (), origin), sort, Variable("X", sort), names)


def _reads_properties(rule: Rule) -> bool:
    """Whether the rule ties anonymous individuals to each pinned one's own atoms, which doubles the cost for each."""
    return rule.relates and any(len(free_variables(atom)) == 1 for atom in atoms(*rule.columns))


def _subjects(rule: Rule, named: list[Individual]) -> list[Individual]:
    """Those whom every atom of a ground rule is about."""
    if rule.variables or rule.guard != TRUE or rule.quantifiers() or has_namesakes(named):
        return []
    about = [atom.terms for atom in atoms(*rule.columns) if atom.terms]
    return [(sort, name) for sort, name in named if all(name in terms for terms in about)]


def _spared(naming: list[list[Individual]], candidates: list[list[Individual]]) -> set[Individual]:
    """Individuals in relations that can stay anonymous if their partners are pinned, as can the tips of a star."""
    partners: dict[Individual, set[Individual]] = defaultdict(set)
    pinned: set[Individual] = set()
    for named, subjects in zip(naming, candidates, strict=True):
        pinned.update(one for one in named if one not in subjects)
        for one in subjects:
            partners[one].update(other for other in named if other != one)
    spared = set()
    for one in sorted(partners, key=lambda one: len(partners[one])):
        if one not in pinned:
            spared.add(one)
            pinned |= partners[one]
    return spared
