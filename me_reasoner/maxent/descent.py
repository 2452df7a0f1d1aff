"""Two ways to drive the dual's residual to 0.

Both follow the flow dλ/dt = −residual, along which log Z always falls, and take a step if it lowers log Z or brings the
residual well below its best. The second test serves premises that are too rare for log Z to notice.
"""

from collections.abc import Callable

import numpy as np

from me_reasoner.engines.plan import DOUBLE, Array
from me_reasoner.maxent.line import shortened
from me_reasoner.maxent.residual import Dual, Point

Progress = Callable[[str], None]


def newton(dual: Dual, point: Point, goal: float, steps: int, progress: Progress) -> Point:
    """Newton's method, damped towards the flow. Returns the best point within about `steps` evaluations."""
    best, damping, idle, last = point, 1e-3, 0, dual.evaluations + steps
    radius = 50 + float(np.abs(point.multipliers).max(initial=0))
    walled = False
    while dual.evaluations < last:
        if best.error <= goal or idle >= (2 if best.error < 100 * best.noise else max(6, steps // 12)):
            break
        progress(f"residual {point.error:.1e}")
        # Damping keeps redundant constraints from making the matrix singular, and fades so as not to slow the end.
        step = newton_step(dual, point, damping * min(1.0, point.error))
        slope = dual.slope(point, step)
        # The residual's Jacobian may point uphill, and misjudges a wall; the Hessian of log Z does neither.
        if slope > 100 * point.noise or (walled and slope < -100 * point.noise):
            step = newton_step(dual, point._replace(jacobian=dual.hessian(point)), damping * min(1.0, point.error))
        length = float(np.abs(step).max())
        step = step * dual.numbers(np.array([min(1.0, radius / max(length, 1e-300))]))
        trial = dual.at(dual.moved(point.multipliers, step), jacobian=True)
        found = trial if _improves(trial, point, best) else shortened(dual, point, trial, step)
        if walled := found is not trial:
            damping = max(damping * (4 if found else 30), 1e-3)
            radius = max(1.0, min(length, radius) / 2)
        else:
            damping, radius = max(damping / 10, min(1e-9, point.noise)), max(radius, 4 * min(length, radius))
        trial = found or point
        advanced = trial.error < 0.9 * best.error or point.log_z - trial.log_z > 1000 * point.noise
        idle = 0 if advanced else idle + 1
        point, best = trial, min(best, trial, key=lambda one: one.error)
    return best


def anderson(dual: Dual, point: Point, goal: float, steps: int, progress: Progress) -> tuple[Point, float]:
    """Anderson acceleration of λ ← λ − rate·residual, which needs no Jacobian. It stops when it gets slow.

    Returns the best point, and how far the multipliers have moved since the residual was 1e-9.
    """
    best, near, rate, errors = point, point, 0.5, []
    moves: list[Array] = []
    changes: list[Array] = []
    for _ in range(steps):
        errors.append(best.error)
        near = best if near.error > 1e-9 else near
        if best.error <= goal or (len(errors) > steps // 10 and best.error > errors[-(steps // 10)] / 3):
            break
        progress(f"residual {point.error:.1e}")
        residual = point.residual.astype(float)
        step = -rate * residual
        if moves:
            history = np.array(changes)
            scale = np.linalg.norm(history, axis=1) + 1e-300
            mix = np.linalg.lstsq(history.T / scale, residual, rcond=1e-8)[0] / scale
            step -= mix @ (np.array(moves) - rate * history)
        trial = dual.at(dual.moved(point.multipliers, step))
        moves = [*moves[-29:], (trial.multipliers - point.multipliers).astype(float)]
        changes = [*changes[-29:], trial.residual.astype(float) - residual]
        if _improves(trial, point, best, slack=2.0):
            point, best = trial, min(best, trial, key=lambda one: one.error)
        elif len(moves) == 1 or trial.error > 3 * point.error:
            rate, moves, changes = rate / (2 if len(moves) == 1 else 1), [], []
    return best, float(np.abs(best.multipliers - near.multipliers).max())


def _improves(trial: Point, point: Point, best: Point, slack: float = 1.0) -> bool:
    gain = float(point.log_z - trial.log_z)
    if not np.isfinite(trial.error):
        return False
    if abs(gain) <= 100 * point.noise:
        return trial.norm < slack * point.norm
    return gain > 0 or trial.error < best.error / 2


def newton_step(dual: Dual, point: Point, damping: float) -> Array:
    """The step that solves (Jacobian + damping)·step = −residual. A resting constraint goes straight to 0."""
    assert point.jacobian is not None
    matrix = dual.numbers(point.jacobian) + np.diag(dual.numbers(np.where(point.resting, 0.0, damping)))
    if dual.precision > DOUBLE:
        from me_reasoner.engines.balls import solve_linear

        return solve_linear(matrix, -point.residual)
    try:
        return np.asarray(np.linalg.solve(matrix, -point.residual))
    except np.linalg.LinAlgError:
        return np.asarray(np.linalg.lstsq(matrix, -point.residual)[0])
