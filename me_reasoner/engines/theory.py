"""The weighted theory: the one form in which every kind of model reaches the engines."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from numpy.typing import NDArray

from me_reasoner.errors import Span
from me_reasoner.logic.formulas import TRUE, Atom, Formula, Variable
from me_reasoner.logic.literals import literal
from me_reasoner.logic.rewriting import conjunction, conjuncts, free_variables, negation
from me_reasoner.logic.signature import Signature


class Origin(NamedTuple):
    """Which of the user's statements a part of a theory comes from, for messages."""

    label: str
    span: Span | None = None


class Schema(NamedTuple):
    """A formula with one instance for each substitution of `variables`, which hold its free ones and maybe more."""

    formula: Formula
    variables: tuple[Variable, ...]
    origin: Origin

    @classmethod
    def of(cls, formula: Formula, origin: Origin) -> "Schema":
        return cls(formula, free_variables(formula), origin)


class Table(NamedTuple):
    """A factor for each substitution of `variables` that meets `guard`, a formula of comparisons.

    `values` has an axis for each column. A column is a many-valued atom without a value, which spans its states, or
    any other formula, which spans false and true. Values are floats, integers or fractions, and may be negative.
    `directed` promises that the values sum to 1 over the last column, an atom that no other directed instance ends in,
    and that these atoms form no cycle. Such a factor can be dropped when nothing else mentions its atom.
    """

    columns: tuple[Formula, ...]
    values: NDArray[Any]
    variables: tuple[Variable, ...]
    origin: Origin
    guard: Formula = TRUE
    directed: bool = False

    def entry(self, signature: Signature, states: Iterable[int]) -> Formula:
        """That an instance meets the guard, and its columns are in these states."""

        def holds(column: Formula, state: int) -> Formula:
            if isinstance(column, Atom) and column.value is None:
                return literal(signature, column, state)
            return column if state else negation(column)

        return conjunction([self.guard, *map(holds, self.columns, states)])


class Theory(NamedTuple):
    """A weight for each world, where a world gives a state to every ground atom of the signature.

    A world has weight 0 unless it meets the `facts` (ground atom without a value: index of its state), makes every
    other atom of a `closed` predicate false, and satisfies each instance of the `hard` formulas. Otherwise its weight
    is the product of the `tables` and of exp(weights[i]) for each true instance of `features[i]`.
    """

    signature: Signature
    hard: tuple[Schema, ...] = ()
    features: tuple[Schema, ...] = ()
    tables: tuple[Table, ...] = ()
    facts: Mapping[Atom, int] = MappingProxyType({})
    closed: frozenset[str] = frozenset()
    gauges: int = 0  # so many of the last features are only counted: their weights stay 0, in every direction

    @property
    def signed(self) -> bool:
        return any((table.values < 0).any() for table in self.tables if not table.directed)

    def gauged(self, gauges: Sequence[Schema]) -> "Theory":
        return self._replace(features=(*self.features, *gauges), gauges=len(gauges))

    def given(self, event: Formula, label: str = "the query") -> "Theory":
        """Only the worlds in which `event`, a formula without free variables, holds."""
        return self._replace(hard=(*self.hard, *(Schema(part, (), Origin(label)) for part in conjuncts(event))))
