"""When a point of the dual counts as the solution."""

from fractions import Fraction

import numpy as np

from me_reasoner.engines.plan import DOUBLE, Array
from me_reasoner.maxent.residual import Dual, Point

ACCEPTED = 2e-10  # residual, which is in log odds
SHARPER = (160, 1e-30), (700, 1e-150)  # bits, and accuracy of sums, for multipliers that barely move those
SMALL_SIZE = 12  # individuals in a block: enough to show the structure, and few enough for doubles


def is_settled(dual: Dual, point: Point, looseness: float = 1e-8) -> bool:
    """Whether the residual is small, and the multipliers lie within `looseness` of the true ones.

    The first is not enough: near an implied zero, the multipliers can move far without changing the residual.
    """
    if point.error > ACCEPTED or not dual.size:
        return point.error <= ACCEPTED
    if is_pinned(dual, point, looseness):
        return True
    spare = np.diag(dual.numbers(redundant(dual, point.stated.astype(float))))
    return bool(spare.any()) and is_pinned(dual, point._replace(jacobian=point.jacobian + spare), looseness)


def is_pinned(dual: Dual, point: Point, looseness: float) -> bool:
    """As `is_settled`, where no constraint is redundant."""
    assert point.jacobian is not None
    return point.error <= ACCEPTED and _exceeds(dual, point.jacobian, max(point.error, point.noise / 10) / looseness)


def redundant(dual: Dual, stated: Array) -> Array:
    """1 for each constraint that merely combines others. Along such a redundancy nothing changes, at any weights."""
    plan = dual.plan.shrunk(SMALL_SIZE) or dual.plan
    moments = plan.moments(np.zeros(len(plan.theory.features)), dual.directions(stated, np.arange(dual.size)))
    slopes = moments.slopes[moments.log_counts > -np.inf]
    sizes, directions = np.linalg.svd(np.vstack([slopes, np.zeros((dual.size, dual.size))]), full_matrices=False)[1:]
    null = directions[sizes < 1e-13 * dual.size + 10 * plan.rounding]
    chosen = np.zeros(dual.size)
    for row in null:  # Gaussian elimination, sparing the constraints on rare events, which the others state poorly
        pivot = np.argmax(np.abs(row) * (np.abs(row) > 1e-6) * (stated * (1 - stated) + 1e-9))
        chosen[pivot] = 1
        null -= np.outer(null[:, pivot] / row[pivot], row)
    return chosen


def _exceeds(dual: Dual, matrix: Array, bound: float) -> bool:
    """Whether the matrix stretches every direction by more than the bound."""
    if dual.precision == DOUBLE:
        return bool(np.linalg.svd(matrix, compute_uv=False).min() > bound)
    from me_reasoner.engines.balls import solve_linear

    probe = np.cos(1.0 + np.arange(dual.size) ** 2)  # no direction is likely to be square to this one
    return bool(0 < np.abs(solve_linear(matrix, probe)).max() * Fraction(bound) < 1)
