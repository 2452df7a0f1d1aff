"""The dual problem: P(ω) ∝ exp Σ λ·((1 − p)·V(ω) − p·F(ω)), where the multipliers λ minimise the convex log Z.

Its gradient underflows when a premise is rare, so progress is measured by log E[V] − log E[F] − logit p instead.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import frexp
from typing import NamedTuple

import numpy as np

from me_reasoner.constraints.system import Constraint
from me_reasoner.engines.arithmetic import exact_log
from me_reasoner.engines.plan import DOUBLE, Array, Moments, Plan, Real
from me_reasoner.errors import InconsistentError, UnconvergedError

_JET_BYTES = 1 << 29  # derivatives are taken a few at a time, to stay below this
STEERING = 1e-4  # over the size of the universe, an error in the sums that does not mislead Newton's method
as_fractions = np.frompyfunc(Fraction, 1, 1)


class Point(NamedTuple):
    """The dual at some multipliers. Arrays hold fractions above double precision."""

    multipliers: Array
    weights: Array  # by feature
    moments: Moments  # if there is a Jacobian, with the derivatives along each multiplier
    residual: Array
    jacobian: Array | None
    stated: Array  # the end of each interval that applies
    resting: Array  # which constraints hold by themselves, and so want a multiplier of 0
    noise: float  # rough rounding error of log Z and of the residual

    @property
    def error(self) -> float:
        return float(np.abs(self.residual).max(initial=0))

    @property
    def norm(self) -> float:
        return float(np.linalg.norm(self.residual.astype(float)))

    @property
    def log_z(self) -> Real:
        return self.moments.log_z


class RefutedError(InconsistentError):
    """At these multipliers log Z is negative. It bounds the entropy of every solution, so there is none."""

    def __init__(self, multipliers: Array) -> None:
        super().__init__("No distribution meets all the conditionals.")
        self.args, self.multipliers = (multipliers,), multipliers


def precision_for(plan: Plan, accuracy: float) -> int:
    """How many bits the plan needs for this absolute error."""
    return DOUBLE if plan.rounding <= accuracy else 2 * DOUBLE + max(0, frexp(plan.rounding)[1]) + 24


class Dual:
    """A positive multiplier holds a probability up at the low end of its interval, a negative one down at the high."""

    def __init__(
        self, plan: Plan, constraints: Sequence[Constraint], base: Array | None, precision: int, hasty: bool = False
    ) -> None:
        """If `hasty`, many derivatives are taken in doubles, as long as those are good enough to steer by."""
        rough = hasty and precision > DOUBLE and len(constraints) > 6 and plan.rounding < 0.01 and not plan.cancels
        self._rough = (plan.roughened(STEERING / max(plan.largest, 1)) or plan) if rough else None
        self.plan, self.precision, self.size = plan, precision, len(constraints)
        self.evaluations = 0
        self._revising = base is not None
        self._base = self.numbers(np.zeros(len(plan.theory.features)) if base is None else base)
        self._verified = np.array([c.parts[0].verified for c in constraints], dtype=np.intp)
        self._falsified = np.array([c.parts[0].falsified for c in constraints], dtype=np.intp)
        self._wide = np.array([c.low != c.high for c in constraints], dtype=bool)
        ends = [end for c in constraints for end in (c.low, c.high)]
        self._ends = self.numbers(np.array(ends, dtype=object)).reshape(-1, 2)
        logits = {end: self._logit(end) for end in set(ends)}
        self._logits = np.array([logits[end] for end in ends], dtype=self._ends.dtype).reshape(-1, 2)

    def numbers(self, values: Array) -> Array:
        return np.asarray(as_fractions(values) if self.precision > DOUBLE else np.asarray(values, dtype=float))

    def moved(self, multipliers: Array, step: Array) -> Array:
        """An interval's multiplier stops at 0, where the dual has a kink."""
        result = multipliers + self.numbers(step)
        return np.where(self._wide & (result * multipliers < 0), 0, result)

    def weights(self, multipliers: Array) -> Array:
        weights, stated = self._base.copy(), self._stated(multipliers > 0)
        weights[self._verified] += multipliers * (1 - stated)
        weights[self._falsified] -= multipliers * stated
        return weights

    def noise(self, weights: Array) -> float:
        rounding = self.plan.error(weights) * 2.0 ** (DOUBLE - self.precision)
        if self.precision > DOUBLE and rounding > 0.01:  # balls would grow to hold 0, and have no logarithm
            raise UnconvergedError("The solver's multipliers have outgrown its precision, so it gives no number.")
        return max(rounding, self.plan.floor)

    def at(self, multipliers: Array, jacobian: bool = False) -> Point:
        self.evaluations += 1
        multipliers = self.numbers(multipliers)
        stated = self._stated(multipliers > 0)
        weights = self.weights(multipliers)
        noise = self.noise(weights)
        undecided = (self._wide & (multipliers == 0)).any()
        moments = self._moments(weights, stated if jacobian and not undecided else None)
        if moments.log_z < -1e-9 - 1000 * noise and not self._revising:
            raise RefutedError(multipliers)

        with np.errstate(invalid="ignore"):
            odds = moments.log_counts[self._verified] - moments.log_counts[self._falsified]
            above_low, above_high = odds - self._logits[:, 0], odds - self._logits[:, 1]
            # The median of the three is 0 just when the multiplier has the sign that its interval asks for.
            at_low, at_high = above_low < multipliers, above_high > multipliers
        resting = ~(at_low | at_high) & (self._wide | (odds != odds))
        residual = np.where(resting, multipliers, np.where(at_high, above_high, above_low))
        stated = self._stated((multipliers > 0) | ((multipliers == 0) & at_low))
        if not jacobian:
            return Point(multipliers, weights, moments, residual, None, stated, resting, noise)
        if undecided:
            moments = self._moments(weights, stated)
        matrix = moments.slopes[self._verified] - moments.slopes[self._falsified]
        matrix[resting] = np.eye(self.size, dtype=int)[resting]
        return Point(multipliers, weights, moments, residual, matrix, stated, resting, noise)

    def slope(self, point: Point, step: Array) -> float:
        """The derivative of log Z along the step: Σ step·((1 − p)·E[V] − p·E[F])."""
        counts = np.exp(point.moments.log_counts.astype(float))
        verified = (1 - point.stated).astype(float) * counts[self._verified]
        falsified = point.stated.astype(float) * counts[self._falsified]
        residual = point.residual.astype(float)  # keeps the digits that the difference would lose
        near = np.maximum(verified, falsified) * -np.expm1(-np.abs(residual)) * np.sign(residual)
        return float(np.where(self._wide | point.resting, verified - falsified, near) @ step.astype(float))

    def hessian(self, point: Point) -> Array:
        """That of log Z, with each row scaled as its gradient must be to give the residual."""
        assert point.jacobian is not None
        residual = np.where(point.resting, 0.0, point.residual.astype(float))
        size = np.maximum(np.abs(residual), 1e-300)
        larger = point.moments.slopes[np.where(residual > 0, self._verified, self._falsified)]
        return np.asarray(point.jacobian * (size / np.expm1(size.clip(max=700)))[:, None] + residual[:, None] * larger)

    def premise_counts(self) -> Array:
        """The log of each constraint's E[V] + E[F] when all multipliers are 0."""
        logs = self.at(np.zeros(self.size)).moments.log_counts.astype(float)
        return np.asarray(np.logaddexp(logs[self._verified], logs[self._falsified]))

    def directions(self, stated: Array, some: Array) -> Array:
        """How the features' weights move with each of some multipliers."""
        directions = np.zeros((len(self._base), len(some)), dtype=stated.dtype)
        directions[self._verified[some], np.arange(len(some))] = 1 - stated[some]
        directions[self._falsified[some], np.arange(len(some))] = -stated[some]
        return directions

    def _stated(self, low: Array) -> Array:
        return np.where(low, self._ends[:, 0], self._ends[:, 1])

    def _moments(self, weights: Array, stated: Array | None) -> Moments:
        if stated is None:
            return self.plan.moments(weights, None, self.precision)
        width = max(1, _JET_BYTES // (self.plan.memory + 8 * len(weights) + 1))
        batches = np.split(np.arange(self.size), range(width, self.size, width))
        plan, precision = (self._rough, DOUBLE) if self._rough else (self.plan, self.precision)
        parts = [plan.moments(weights, self.directions(stated, some), precision) for some in batches]
        return (self._moments(weights, None) if self._rough else parts[0])._replace(
            z_slopes=np.concatenate([part.z_slopes for part in parts]),
            slopes=np.hstack([part.slopes for part in parts]),
        )

    def _logit(self, probability: Fraction) -> Real:
        if probability in (0, 1):
            return np.inf if probability else -np.inf
        odds = probability / (1 - probability)
        if self.precision == DOUBLE:
            return exact_log(odds)
        from me_reasoner.engines.balls import BallJets

        arithmetic = BallJets(self.precision)
        return Fraction(arithmetic.logs(arithmetic.numbers(np.array([odds], dtype=object)))[0, 0])
