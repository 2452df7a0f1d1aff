"""The dual solver: multipliers that meet each constraint to 1e-9, and are themselves pinned down by doing so."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from me_reasoner.constraints.system import Constraint
from me_reasoner.engines.plan import Array, Plan
from me_reasoner.errors import TooLargeError, UnconvergedError
from me_reasoner.maxent.certainty import ACCEPTED, SHARPER, SMALL_SIZE, is_settled
from me_reasoner.maxent.continuation import Stages
from me_reasoner.maxent.descent import Progress, anderson, newton
from me_reasoner.maxent.residual import Dual, Point, precision_for

_GOAL = 1e-12  # of the residual, which is in log odds
_STEPS = 400
_FEW = 40  # with more constraints, a Jacobian costs more than it saves
_DENSE = 3000  # with more, it does not fit
_SUMS_A_CONSTRAINT = 20  # about what all of a solve's Jacobians cost
_MAX_SECONDS = 3600.0


class ImpatientError(UnconvergedError):
    """The solver gave up early, as it was asked to."""


def fit(
    plan: Plan,
    constraints: Sequence[Constraint],
    start: Array | None = None,
    base: Array | None = None,
    progress: Progress | None = None,
    patient: bool = True,
) -> Point:
    """Solve constraints of one part each. `base` holds fixed weights, to be departed from as little as possible.

    Raises InconsistentError only by proof. Implied zeros make multipliers diverge, which raises UnconvergedError.
    Unless `patient`, ImpatientError is raised where longer work or more digits might yet succeed.
    """
    report = progress or (lambda _: None)
    steps = _STEPS if patient else 60
    dual = Dual(plan, constraints, base, precision_for(plan, ACCEPTED / 20), hasty=True)
    if dual.size > _FEW and not plan.floor and not plan.cancels:  # counting makes the dual too stiff for this
        quick = Dual(plan, constraints, base, precision_for(plan, ACCEPTED))
        first = quick.at(np.zeros(dual.size) if start is None else start)
        point, travel = anderson(quick, first, max(_GOAL, first.noise / 2), 10 * steps, report)
        if point.error <= ACCEPTED and travel < 1e-4:  # diverging multipliers keep moving as the residual shrinks
            return point
        if dual.size > (_DENSE if patient else 10 * _FEW):
            raise _unconverged(patient)
        start = point.multipliers if point.error < 0.1 else start

    if (seconds := plan.seconds * dual.size * _SUMS_A_CONSTRAINT) > _MAX_SECONDS:
        raise TooLargeError(
            f"Solving {dual.size:,} constraints with the {plan.engine} engine would take about {seconds:,.0f} s.",
            hint="--plan shows what makes each sum costly.",
        )
    goal = max(_GOAL, 3 * plan.floor)
    large = plan.largest > SMALL_SIZE and dual.size > 0
    if start is not None or not large:
        point = dual.at(np.zeros(dual.size) if start is None else start, jacobian=True)
        point = newton(dual, point, goal, 12 if large else steps, report)
    stages = Stages(dual, constraints, base, goal, report)
    if large and (start is None or point.error > ACCEPTED):
        staged = stages.solve(patient)
        if staged is None:
            raise _unconverged(patient)
        point, patient = staged, True
    if is_settled(dual, point):
        return point
    if patient and dual.size <= _FEW:
        dual, point = stages.precise(dual, point)
        if found := _rebased(stages, point, goal, report):
            return found
    if patient and (found := _sharpened(stages, dual, point, report)):
        return found
    raise _unconverged(patient)


def _sharpened(stages: Stages, dual: Dual, point: Point, progress: Progress) -> Point | None:
    """More digits pin down multipliers that offset each other."""
    plan = dual.plan
    for precision, accuracy in SHARPER if dual.size <= 5 * _FEW else ():
        sharper = plan.sharpened(accuracy) if plan.floor else plan
        if (point.error > 1e-3 and point.noise < 1e-6) or (sharper is None and point.noise == plan.floor):
            break
        plan = sharper or plan
        dual = Dual(plan, stages.constraints, stages.base, max(precision, dual.precision + 50))
        point = dual.at(point.multipliers, jacobian=True)
        point = newton(dual, point, point.noise * (3 if plan.floor else 1e6), _STEPS, progress)
        if is_settled(dual, point):
            return point
    return point if is_settled(dual, point, 1e-6) else None


def _rebased(stages: Stages, point: Point, goal: float, progress: Progress) -> Point | None:
    """Recombined constraints pin down what the stated ones barely feel: from this point, or from a small universe."""
    from me_reasoner.maxent.gauges import gauged
    from me_reasoner.maxent.rebasing import Rebaser

    if not (plan := gauged(stages.whole.plan)):
        return None
    rebaser = Rebaser(stages.whole.plan, plan, stages.constraints, stages.base)
    with suppress(UnconvergedError, TooLargeError):
        if point.error < 1e-3 and (found := rebaser.settled(point.multipliers, goal, progress)):
            return found
        if (arrival := stages.rebased(rebaser)) is not None:
            return rebaser.settled(arrival, goal, progress)
    return None


def _unconverged(patient: bool) -> UnconvergedError:
    return (UnconvergedError if patient else ImpatientError)(
        "The solver could not reach its accuracy, so it gives no number.",
        hint="The conditionals may be at the very edge of consistency; `me-reasoner check` may tell.",
    )
