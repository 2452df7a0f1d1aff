"""Exact conditional probabilities: as ratios of two plans' sums, or read off one calibrated ground plan."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from math import expm1, inf, log
from typing import TYPE_CHECKING

from me_reasoner.engines.batching import Batch, among_all, batches, counting, log_probabilities
from me_reasoner.engines.ground.plan import GroundPlan, ground_seconds, is_heavy, plan_ground
from me_reasoner.engines.plan import DOUBLE, Array, Options, Plan, Real
from me_reasoner.engines.planner import plan_theory
from me_reasoner.engines.theory import Theory
from me_reasoner.errors import TooLargeError
from me_reasoner.logic.formulas import TRUE, Formula
from me_reasoner.logic.rewriting import conjunction, negation

if TYPE_CHECKING:
    from me_reasoner.engines.ground.events import Calibrated

FINE_BITS = 256  # for a difference that doubles would lose
_BATCH = 8  # fewer events are quicker one by one
_LONG_SECONDS = 0.006  # of a lifted sum, such as one over two counts or more


class Conditioner:
    """A ground plan is calibrated at once. A theory that lifts, or a directed one, of which an event needs only its
    ancestors, plans each event on its own until that has cost as much as grounding and calibrating all of it would.
    """

    def __init__(self, theory: Theory, weights: Array, options: Options, plan: Plan | None) -> None:
        self._theory, self._weights, self._options = theory, weights, options
        self.engine = "ground"  # the one that answered last
        self.may_ground = options.engine in (None, "ground") and not theory.signed and not is_heavy(weights)
        self.directed = any(table.directed for table in theory.tables)
        statements = len(theory.hard) + len(theory.features) + len(theory.tables)
        self.planning_seconds = 2e-3 + 2e-4 * statements + 1e-4 * len(theory.facts)  # about, for one more event
        self.own_plan: Plan | None = plan
        self._refusals: dict[Formula, TooLargeError] = {}
        self._log_weights: dict[Formula, Real] = {}
        self._log_shares: dict[Formula, float | None] = {TRUE: 0.0}
        self._batched: dict[Formula, Real] = {TRUE: 0.0}  # log probabilities
        self._spent = 0.0  # estimated seconds, on events that were planned one by one
        self._calibrated: Calibrated | None = None

    def plan(self, event: Formula = TRUE) -> Plan:
        """For the worlds in which the event holds."""
        if event == TRUE and self.own_plan:
            return self.own_plan
        if event not in self._refusals:
            try:
                plan = plan_theory(self._theory.given(event), self._options)
                self.own_plan = plan if event == TRUE else self.own_plan
                return plan
            except TooLargeError as refusal:
                self._refusals[event] = refusal
        raise self._refusals[event]

    def log_weight(self, event: Formula = TRUE) -> Real:
        if event not in self._log_weights:
            plan = self.plan(event)
            self._log_weights[event], self.engine = plan.log_z(self._weights), plan.engine
            self._spent += self.planning_seconds + 4 * plan.seconds
        return self._log_weights[event]

    def prepare(self, events: Sequence[Formula]) -> None:
        """Where the theory lifts, sum for many of these events at once."""
        events = [event for event in dict.fromkeys(events) if event not in self._batched]
        if len(events) < _BATCH or self.directed or (own := self.plan()).engine != "lifted":
            return
        for batch in (batch for batch in batches(self._theory.signature, events) if len(batch) >= _BATCH):
            self._count(batch, len(batch) * (self.planning_seconds + 4 * own.seconds))

    def _lifted(self, theory: Theory) -> Plan:
        return plan_theory(theory, self._options._replace(engine="lifted"))

    def _count(self, batch: Batch, seconds_apart: float) -> None:
        plan = self._lifted(counting(self._theory, batch))
        if _BATCH * plan.seconds < seconds_apart:
            self._batched |= log_probabilities(plan, self._weights, batch)

    def counts(self, both: Formula, given: Formula) -> bool:
        """Whether these two events are answered by counting, which is tried now where it pays.

        Each individual that stands out multiplies a long lifted sum by the number of its states.
        """
        own = self.own_plan
        long = own and own.engine == "lifted" and own.seconds > _LONG_SECONDS and both not in self._log_weights
        if long and not {both, given} <= self._batched.keys():
            batch, seconds = among_all(self._theory, [both, given]), inf
            with suppress(TooLargeError):
                seconds = 2 * self._lifted(self._theory.given(both)).seconds if both in batch else 0.0
            with suppress(TooLargeError):
                if seconds > _BATCH * self.plan().seconds:
                    self._count(batch, seconds)
        return both != TRUE and {both, given} <= self._batched.keys()

    def log_probability(self, event: Formula, given: Formula) -> float | None:
        try:
            return self._log_ratio(event, given)
        except TooLargeError:
            with suppress(TooLargeError):
                if self.directed:
                    return self._by_complement(event, given)
            raise

    def _log_ratio(self, event: Formula, given: Formula) -> float | None:
        both, shares = conjunction((event, given)), self._log_shares
        if self.counts(both, given):
            self.engine = "lifted"
            return _log_share(self._batched[both], self._batched[given])
        if calibrated := self._calibrated or self._calibrate():
            if not calibrated.possible:
                return None
            shares.update({one: calibrated.log_probability(one) for one in (given, both) if one not in shares})
            if (part := shares[both]) is not None and (whole := shares[given]) is not None:
                self.engine = "ground"
                return None if whole == -inf else part - whole
        premise = self.log_weight(given)
        return None if premise == -inf else _log_share(self.log_weight(both), premise)

    def _by_complement(self, event: Formula, given: Formula) -> float | None:
        """What simplifies when it is required, such as a conjunction, need not when it is ruled out."""
        opposite = self._log_ratio(negation(event), given)
        if opposite is None or opposite < -1e-4:
            return opposite and log(-expm1(opposite))
        plans = self.plan(conjunction((negation(event), given))), self.plan(given)
        part, whole = (plan.moments(self._weights, None, FINE_BITS).log_z for plan in plans)
        if whole - part < 2 ** (DOUBLE - FINE_BITS) * (1 + abs(float(whole))):
            raise TooLargeError("The complement has lost its digits.")
        return log(-expm1(part - whole))

    def _calibrate(self) -> Calibrated | None:
        if self.may_ground and (plan := self._plan_to_calibrate()):
            from me_reasoner.engines.ground.events import Calibrated

            self._calibrated = Calibrated(plan, self._weights)
        return self._calibrated

    def _plan_to_calibrate(self) -> GroundPlan | None:
        with suppress(TooLargeError):
            if not self.directed and isinstance(own := self.plan(), GroundPlan):
                return own
        if TRUE in self._refusals:
            return None
        events, spent = len(self._log_weights), self._spent + self.planning_seconds
        if (self.directed and events < 4) or spent < self._whole_seconds or not (plan := self._whole_plan):
            return None
        one_query = plan.seconds * plan.summation.tree.largest / plan.summation.entries
        return plan if plan.seconds < spent and one_query < spent / (events + 1) else None

    @cached_property
    def _whole(self) -> Theory:
        """The theory with nothing to prune."""
        return self._theory._replace(tables=tuple([table._replace(directed=False) for table in self._theory.tables]))

    @cached_property
    def _whole_seconds(self) -> float:
        return 4 * ground_seconds(self._whole)

    @cached_property
    def _whole_plan(self) -> GroundPlan | None:
        with suppress(TooLargeError):
            return plan_ground(self._whole, self._options)
        return None


def _log_share(part: Real, whole: Real) -> float | None:
    if whole == -inf:
        return None
    return -inf if part == -inf else float(Fraction(part) - Fraction(whole))
