"""The same constraints, recombined so that no two say nearly the same.

Beside `(q(X))[0.8]`, all that `(q(X) | p(X))[0.8]` adds is about the individuals without p. If those have probability
e^−100000, no precision tells the two residuals apart, and so none pins the multipliers down. Their exact difference,
written over the entries of the local tables, is a ratio of two rare counts, and has all its digits.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import inf

import numpy as np

from me_reasoner.constraints.system import Constraint, Instances
from me_reasoner.engines.balls import BallJets
from me_reasoner.engines.lifted.indexing import Scatter
from me_reasoner.engines.plan import Array, Moments, Plan
from me_reasoner.errors import UnconvergedError
from me_reasoner.maxent.certainty import ACCEPTED, SHARPER, is_pinned
from me_reasoner.maxent.descent import Progress, newton
from me_reasoner.maxent.gauges import Entries
from me_reasoner.maxent.residual import Dual, Point, precision_for

_HALF = Fraction(1, 2)


class Rebaser:
    def __init__(self, plan: Plan, gauged: Plan, constraints: Sequence[Constraint], base: Array | None) -> None:
        self._plan, self._gauged, self._constraints = plan, gauged, constraints
        self._base = None if base is None else np.concatenate([base, np.zeros(gauged.theory.gauges, base.dtype)])

    def dual(self, size: int, solved: int, multipliers: Array) -> "Rebased":
        """For blocks of up to `size`, in the basis that suits these multipliers for blocks of up to `solved`."""
        return Rebased(self._stated(size), self._entries(size), self._stated(solved).at(multipliers))

    def settled(self, multipliers: Array, goal: float, progress: Progress) -> Point | None:
        """The solution, if it is near and this pins it down."""
        size, gauges, best = self._plan.largest, self._gauged.theory.gauges, None
        entries = self._entries(size)
        for precision, accuracy in (0, inf), (0, inf), *SHARPER:  # each round takes the basis that suits its start
            plan = self._gauged.sharpened(accuracy) if self._gauged.floor > accuracy else self._gauged
            if plan is None:
                break
            stated = Dual(plan, self._constraints, self._base, max(precision, precision_for(plan, 0) + 30))
            dual = Rebased(stated, entries, stated.at(multipliers))
            point = dual.at(multipliers, jacobian=True)
            point = newton(dual, point, 1e3 * point.noise if precision else goal, 40, progress)
            if point.error > 1e-3:
                break
            multipliers = point.multipliers
            if is_pinned(dual, point, 1e-6) and (found := stated.at(multipliers)).error <= ACCEPTED:
                moments = found.moments._replace(log_counts=found.moments.log_counts[:-gauges])
                best = found._replace(weights=found.weights[:-gauges], moments=moments)
                if is_pinned(dual, point, 1e-8):
                    break
        return best

    def _stated(self, size: int) -> Dual:
        plan = self._gauged.shrunk(size) or self._gauged
        return Dual(plan, self._constraints, self._base, precision_for(plan, 0) + 30)

    def _entries(self, size: int) -> Entries:
        polytope = (self._plan.shrunk(size) or self._plan).polytope()
        assert polytope
        return Entries(polytope)


class Rebased(Dual):
    """Each constraint says that two sums over entries are equal. Steps are along these, and multipliers as stated."""

    def __init__(self, stated: Dual, entries: Entries, reference: Point) -> None:
        """Intervals bind as they do at the `reference`."""
        self._original, self._region = stated, entries.region
        binding = np.flatnonzero(~reference.resting)
        directions = stated.directions(reference.stated, binding)
        rows = entries.independent_rows(directions, self._log_probabilities(reference.moments).astype(float))

        self._mixes = np.zeros((stated.size, len(rows)), dtype=object)
        terms = []
        for number, row in enumerate(rows):
            unit = max(abs(factor) for key, factor in row.items() if key < 0)
            for key, factor in row.items():
                share = Fraction(int((factor / unit).p), int((factor / unit).q))
                if key < 0:
                    self._mixes[binding[~key], number] = share
                else:
                    terms.append((2 * number + (share < 0), key, abs(share) / _HALF))
        if not terms or len({side for side, _, _ in terms}) < 2 * len(rows):
            raise UnconvergedError("The constraints imply a zero.")
        sides, self._entries, self._shares = map(np.array, zip(*terms, strict=True))
        self._sides, self._moves = Scatter(sides, 2 * len(rows)), directions @ self._mixes[binding]
        halves = [Constraint((), (Instances(2 * k, 2 * k + 1, 1, ""),), _HALF, _HALF) for k in range(len(rows))]
        super().__init__(stated.plan, halves, None, stated.precision)

    def moved(self, multipliers: Array, step: Array) -> Array:
        return np.asarray(multipliers + self._mixes @ self.numbers(step))

    def at(self, multipliers: Array, jacobian: bool = False) -> Point:
        self.evaluations += 1
        multipliers = self.numbers(multipliers)
        weights = self._original.weights(multipliers)
        noise = self.noise(weights)
        moments = self.plan.moments(weights, self._moves if jacobian else None, self.precision)
        logs, slopes = self._log_probabilities(moments), moments.slopes[-len(self._region) :]
        numbers = BallJets(self.precision, len(moments.z_slopes))
        terms = numbers.exponentials(logs[self._entries], slopes[self._entries])
        sums = numbers.logs(self._sides.add(numbers, numbers.multiply(terms, numbers.numbers(self._shares))))
        gaps = sums[::2] - sums[1::2]
        moments = moments._replace(log_counts=sums[:, 0], slopes=sums[:, 1:])
        matrix, halves = gaps[:, 1:] if jacobian else None, np.full(self.size, _HALF)
        return Point(multipliers, weights, moments, gaps[:, 0], matrix, halves, self._wide, noise)

    def _log_probabilities(self, moments: Moments) -> Array:
        """Of the entries: a gauge's share of all the instances that its region counts."""
        numbers, counts = BallJets(self._original.precision), moments.log_counts[-len(self._region) :]
        live = counts != -inf
        totals = Scatter(self._region[live], self._region[-1] + 1).add(
            numbers, numbers.exponentials(counts[live], None)
        )
        return np.asarray(counts - numbers.logs(totals)[self._region, 0])
