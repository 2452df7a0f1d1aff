"""Solving for a large universe by way of smaller ones.

Among n individuals the solution is often a mixture that tips over when a multiplier moves by 1/n², and Newton's method
finds so narrow a valley only from nearby. The multipliers are smooth in 1/n, so they can be extrapolated.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from itertools import compress
from math import inf
from typing import TYPE_CHECKING

import numpy as np

from me_reasoner.constraints.system import Constraint
from me_reasoner.engines.plan import Array
from me_reasoner.errors import TooLargeError, UnconvergedError
from me_reasoner.maxent.certainty import SMALL_SIZE, is_settled, redundant
from me_reasoner.maxent.descent import Progress, newton, newton_step
from me_reasoner.maxent.path import Path
from me_reasoner.maxent.residual import STEERING, Dual, Point, RefutedError, precision_for

if TYPE_CHECKING:
    from me_reasoner.maxent.rebasing import Rebaser

_MAX_EVALUATIONS = 2000
_ROUGH = 3e-3  # where sums are long: a bound on their error, which is mostly far less
_SCALE_BITS = 200  # for multipliers that are scaled up by as much as e^100
# On a longer path, the stages' own errors spoil predictions. They are then solved exactly, and a few trends are tried.
_HASTY_EVALUATIONS, _CANDIDATES = 150, 2


class Stages:
    def __init__(
        self, whole: Dual, constraints: Sequence[Constraint], base: Array | None, goal: float, progress: Progress
    ) -> None:
        self.whole, self.constraints, self.base = whole, constraints, base
        self._goal, self._progress = goal, progress
        self._first: tuple[int, Array] | None = None
        self._aloof = np.zeros(0, dtype=np.intp)  # the features of constraints that only their own multiplier moves

    def solve(self, patient: bool) -> Point | None:
        """Unless `patient`, gives None if the first small universe has no regular solution, as with implied zeros."""
        whole, constraints = self.whole, self.constraints
        size, zeros = SMALL_SIZE, np.zeros(whole.size)
        while (found := self._afresh(self._dual(size, 0.0, size), patient)) is None:
            size *= 4
            if not patient or size >= whole.plan.largest:
                return self._search(whole, zeros, 300) if patient else None
        self._first = size, found
        # Along a redundancy the multipliers drift freely, which would spoil their trend.
        stated = np.array([float(constraint.low) for constraint in constraints])
        exact = all(constraint.low == constraint.high for constraint in constraints)
        if exact and 0 < (needed := redundant(whole, stated) == 0).sum() < whole.size:
            fewer = list(compress(constraints, needed))
            reduced = Dual(whole.plan, fewer, self.base, whole.precision, hasty=True)
            point = Stages(reduced, fewer, self.base, self._goal, self._progress).solve(patient)
            if point is None:
                return None
            start = whole.numbers(zeros)
            start[needed] = point.multipliers
            return self._search(whole, start, 60)
        # Where a multiplier is nearly free, exact stages only chase it, so the path is taken once more without them.
        for hasty in _HASTY_EVALUATIONS, inf:
            path = Path(whole.plan.block_sizes, size, found)
            if (arrival := self._follow(path, hasty)) is not None:
                return self._search(whole, arrival, 60)
            if path.effort <= _HASTY_EVALUATIONS:
                break
        return self._search(whole, path.predictions(whole.plan.largest, 1, exact=False)[0], 300)

    def rebased(self, rebaser: Rebaser) -> Array | None:
        """The path once more, where a multiplier that was nearly free may have drifted, and misled the predictions."""
        return self._first and self._follow(Path(self.whole.plan.block_sizes, *self._first), -1, rebaser)

    def precise(self, dual: Dual, point: Point) -> tuple[Dual, Point]:
        """Multipliers that offset each other may outgrow doubles. The search then goes on with more bits."""
        if point.noise <= max(1e-6, dual.plan.floor):
            return dual, point
        dual = Dual(dual.plan, self.constraints, self.base, max(precision_for(dual.plan, 0), dual.precision) + 30)
        return dual, self._search(dual, point.multipliers, 150)

    def _follow(self, path: Path, hasty: float, rebaser: Rebaser | None = None) -> Array | None:
        """The multipliers at the largest size, if the path gets there."""
        while path.effort < _MAX_EVALUATIONS // (3 if rebaser else 1):
            size = path.next_size
            self._progress(f"solving for {size:,} individuals")
            if careful := path.effort > hasty:
                dual = rebaser.dual(size, *path.last) if rebaser else self._dual(size, 0.0, 1e12)
                start, searching = _closest(dual, path.predictions(size, _CANDIDATES, exact=True)), path.stalls
            else:
                accuracy = _ROUGH if self.whole.plan.long_sums else STEERING / size
                dual = self._dual(size, accuracy, max(size, float(np.abs(path.last.multipliers).max())))
                start, searching = path.predictions(size, 1, exact=False)[0], path.creeps
            before = dual.evaluations
            # An error is magnified about n times at the next size.
            found = self._stage(dual, start, searching, tolerance=1e-13 if careful else 1e-3 / size)
            path.effort += dual.evaluations - before
            if found is not None and size == self.whole.plan.largest:
                return found
            if found is not None:
                path.advance(found, dual.evaluations - before)
            elif not path.shorten():
                break
        return None

    def _dual(self, size: int, accuracy: float, scale: float) -> Dual:
        plan = self.whole.plan.shrunk(size, accuracy) or self.whole.plan.roughened(accuracy)
        if plan is None:
            return self.whole
        plan = plan.lenient(self._aloof) if accuracy else plan
        hasty = accuracy > 0 or plan.rounding < 1e-5  # beyond that, a Jacobian in doubles stalls an exact stage
        return Dual(plan, self.constraints, self.base, precision_for(plan, 1e-4 / scale), hasty)

    def _search(self, dual: Dual, start: Array, steps: int) -> Point:
        aim = self._goal if dual is self.whole else max(1e-10, dual.plan.floor)
        return newton(dual, dual.at(start, jacobian=True), aim, steps, lambda _: None)

    def _afresh(self, dual: Dual, patient: bool) -> Array | None:
        try:
            point = self._search(dual, np.zeros(dual.size), 150)
            dual, point = self.precise(dual, point) if patient else (dual, point)
        except RefutedError as refutation:
            self._refute(dual, refutation)
            return None
        if not (_is_close(point) and (patient or is_settled(dual, point))):
            return None
        assert point.jacobian is not None
        aloof = np.abs(point.jacobian.astype(float) - np.eye(dual.size)).max(axis=1) < 1e-11
        parts = [constraint.parts[0] for constraint in compress(self.constraints, aloof & ~point.resting)]
        self._aloof = np.array([feature for part in parts for feature in (part.verified, part.falsified)], np.intp)
        return point.multipliers

    def _stage(self, dual: Dual, start: Array, searching: bool, tolerance: float) -> Array | None:
        try:
            if (found := _corrected(dual, start, tolerance)) is not None or not searching:
                return found
            point = self._search(dual, start, 100)
        except RefutedError as refutation:
            self._refute(dual, refutation)
            return None
        return point.multipliers if _is_close(point) else None

    def _refute(self, small: Dual, refutation: RefutedError) -> None:
        """A small universe may have no model although the large one has. Its refutation is tried on the large one,
        with each constraint weighing as much as it did there."""
        plan = self.whole.plan
        if small is self.whole:
            raise refutation
        if plan.cancels:
            return
        dual = Dual(plan, self.constraints, None, precision_for(plan, 0) + _SCALE_BITS)
        with np.errstate(invalid="ignore"), suppress(TooLargeError, UnconvergedError):
            scale = np.exp(np.nan_to_num(small.premise_counts() - dual.premise_counts()).clip(-100, 100))
            dual.at(refutation.multipliers.astype(float) * scale * (1e3 * plan.rounding / small.plan.rounding))


def _is_close(point: Point) -> bool:
    return point.error < 1e-7 + 3 * point.noise


def _closest(dual: Dual, candidates: list[Array]) -> Array:
    with suppress(RefutedError):  # solving deals with a size that has no model
        return min(candidates, key=lambda candidate: dual.at(candidate).error)
    return candidates[0]


def _corrected(dual: Dual, multipliers: Array, tolerance: float) -> Array | None:
    """Plain Newton steps, for as long as they converge. The last is so short that it needs no check."""
    errors = [np.inf, np.inf]
    for _ in range(8):
        point = dual.at(multipliers, jacobian=True)
        if not point.error < min(1.5 * errors[-1], 0.7 * errors[-2]):
            return None
        errors.append(point.error)
        step = newton_step(dual, point, 1e-7 * min(1.0, point.error) + 1e-11)
        multipliers, length = dual.moved(point.multipliers, step), np.abs(step).max()
        if point.error * max(point.error, length) < tolerance:
            return multipliers if length < 1 else point.multipliers
        if length > 50 + np.abs(point.multipliers).max():
            break
    return None
