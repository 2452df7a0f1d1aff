"""The entries of a plan's local tables as features, and the constraints as linear equations over them."""

from collections.abc import Iterable, Iterator
from math import inf, log

import numpy as np
from flint import fmpq

from me_reasoner.engines.plan import Array, Options, Plan, Polytope
from me_reasoner.engines.planner import plan_theory
from me_reasoner.engines.theory import Schema, Table
from me_reasoner.errors import TooLargeError
from me_reasoner.logic.signature import Signature
from me_reasoner.maxent.linear.basis import Vector, add_multiple
from me_reasoner.maxent.linear.clusters import connected, marginal_keys

_MAX_ENTRIES = 3000


def gauged(plan: Plan) -> Plan | None:
    """The plan with a gauge for each entry, if those are few."""
    polytope, theory = None if plan.cancels else plan.polytope(), plan.theory
    if not polytope or sum(region.table.values.sum() for region in polytope.regions) > _MAX_ENTRIES:
        return None
    gauges = [gauge for region in polytope.regions for gauge in _gauges(region.table, theory.signature)]
    try:
        return plan_theory(theory.gauged(gauges), Options(plan.engine))
    except TooLargeError:
        return None


def _gauges(table: Table, signature: Signature) -> Iterator[Schema]:
    for states in np.argwhere(table.values).tolist():
        yield Schema(table.entry(signature, states), table.variables, table.origin)


class Entries:
    """Numbered as their gauges are. A row has a factor for each entry, and at ~i its multiple of constraint i."""

    def __init__(self, polytope: Polytope) -> None:
        self._polytope = polytope
        self._allowed = [np.asarray(region.table.values) for region in polytope.regions]
        self.region = np.repeat(np.arange(len(self._allowed)), [allowed.sum() for allowed in self._allowed])

    def independent_rows(self, directions: Array, logs: Array) -> list[Vector]:
        """Gaussian elimination in which a row's pivot is its largest term, when the entries have these probabilities.

        `directions` is by feature and constraint. A constraint that merely combines others leaves no row.
        """
        pivoted: list[tuple[int, Vector]] = []
        for whole in (*self._identities(), *self._constraints(directions)):
            row = {key: factor for key, factor in whole.items() if key < 0 or logs[key] > -inf}
            for pivot, earlier in pivoted:
                if pivot in row:
                    add_multiple(row, -row[pivot] / earlier[pivot], earlier)
            if terms := [(logs[key] + _log_size(factor), key) for key, factor in row.items() if key >= 0]:
                pivoted.append((max(terms)[1], row))
        return [row for _, row in pivoted if min(row) < 0]

    def _identities(self) -> Iterator[Vector]:
        """What is 0 in every distribution, because linked regions agree."""
        for link in connected(len(self._allowed), self._polytope.links):
            rows: dict[int, Vector] = {}
            for region, axes, sign in (link.first, link.first_axes, 1), (link.second, link.second_axes, -1):
                for entry, key in self._by_entry(region, marginal_keys(self._allowed[region].shape, axes)):
                    rows.setdefault(key, {})[entry] = fmpq(sign)
            yield from rows.values()

    def _constraints(self, directions: Array) -> Iterator[Vector]:
        for number, direction in enumerate(directions.T):
            row = {~number: fmpq(1)}
            for position, region in enumerate(self._polytope.regions):
                for feature in filter(direction.__getitem__, region.counts):
                    counts = dict(self._by_entry(position, region.counts[feature]))
                    add_multiple(row, fmpq(*direction[feature].as_integer_ratio()), counts)
            yield row

    def _by_entry(self, region: int, values: Array) -> Iterable[tuple[int, int]]:
        allowed = self._allowed[region]
        numbers = np.flatnonzero(self.region == region)
        return zip(numbers.tolist(), np.broadcast_to(values, allowed.shape)[allowed].tolist(), strict=True)


def _log_size(factor: fmpq) -> float:
    return log(abs(int(factor.p))) - log(int(factor.q))
