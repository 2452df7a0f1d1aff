"""The conditions that hold at a maximum under averaging, as equations with their exact derivatives.

Orbit o has the share sₒ of its conditional's instances, the probability qₒ and the expected premise count aₒ. At a
maximum the weights of its V and F are λₒ(1 − qₒ) and −λₒqₒ, where λₒ is proportional to sₒ / aₒ within a conditional.
Premises can differ in probability by any factor, so the unknowns are, in this order:

- for each constraint, a scale t;
- for each orbit, r with λₒ = t·exp(r), which is 0 for one orbit of each constraint, its pivot;
- for each orbit, the log odds u of the qₒ that its weights assume.
"""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from math import perm, prod
from typing import NamedTuple

import numpy as np

from me_reasoner.constraints.system import Constraint, Instances
from me_reasoner.engines.arithmetic import exact_log
from me_reasoner.engines.plan import DOUBLE, Array, Plan
from me_reasoner.maxent.residual import precision_for

# A multiplier can be the inverse of an astronomically small probability. Long before this, it forbids its exceptions.
LOG_CAP = np.log(1e15)
_CERTAIN = 750.0  # log odds that no double can tell from certainty


class Point(NamedTuple):
    """Values of the unknowns, and what the plan finds there for each orbit. Slopes are by weight: all V, then all F."""

    unknowns: Array
    odds: Array
    odds_slopes: Array
    log_premises: Array
    premise_slopes: Array


def log_odds(probability: Fraction) -> float:
    return exact_log(probability) - exact_log(1 - probability)


def log_chance(odds: Array) -> Array:
    """The log probability that has these log odds."""
    return np.asarray(-np.logaddexp(0.0, -odds))


class Conditions:
    """Every orbit of the constraints must have both a possible V and a possible F."""

    def __init__(self, plan: Plan, constraints: Sequence[Constraint], base: Array, accuracy: float = 1e-11) -> None:
        self.plan, self.constraints, self.base = plan, constraints, base
        self.precision = precision_for(plan, accuracy)
        self.noise = max(plan.floor, plan.rounding * 2.0 ** (DOUBLE - self.precision))
        self.evaluations = 0
        parts = [part for constraint in constraints for part in constraint.parts]
        lengths = np.array([len(constraint.parts) for constraint in constraints])
        self.owner = np.repeat(np.arange(len(constraints)), lengths)
        self.firsts = np.cumsum(lengths) - lengths
        self.features = np.array([part.verified for part in parts] + [part.falsified for part in parts])
        self.shares = [Fraction(p.size, sum(q.size for q in c.parts)) for c in constraints for p in c.parts]
        self.log_shares = np.array([exact_log(share) for share in self.shares])
        self.low = np.array([log_odds(constraint.low) for constraint in constraints])
        self.high = np.array([log_odds(constraint.high) for constraint in constraints])
        reach = _CERTAIN + np.abs(np.clip(0.0, self.low, self.high))
        self._least = np.where(lengths == 1, np.maximum(self.low, -reach), -reach)[self.owner]
        self._most = np.where(lengths == 1, np.minimum(self.high, reach), reach)[self.owner]
        self._directions = np.eye(len(base))[:, self.features]

    def shrunk(self, limit: int, accuracy: float) -> "Conditions":
        """The same means among fewer individuals. An orbit shrinks with the blocks that its variables range over."""
        plan = self.plan.shrunk(limit)
        if plan is None:
            return Conditions(self.plan, self.constraints, self.base, accuracy)
        signature, features = plan.theory.signature, plan.theory.features

        def resized(part: Instances) -> Instances:
            blocks = Counter(variable.group for variable in features[part.verified].variables)
            sizes = [(signature.size(block), picks) for block, picks in blocks.items()]
            factor = prod(Fraction(perm(min(size, limit), picks), perm(size, picks) or 1) for size, picks in sizes)
            return part._replace(size=max(1, round(part.size * factor)))

        constraints = [c._replace(parts=tuple(map(resized, c.parts))) for c in self.constraints]
        return Conditions(plan, constraints, self.base, accuracy)

    def split(self, unknowns: Array) -> tuple[Array, Array, Array]:
        """Views of t, r and u."""
        first, second = len(self.low), len(self.low) + len(self.owner)
        return unknowns[:first], unknowns[first:second], unknowns[second:]

    def origin(self) -> Array:
        """No weights yet, and the orbits not quite alike, since a symmetry between them can lead onto a saddle."""
        ratios = 0.1 * np.cos(np.arange(len(self.owner)) ** 2.0)
        return np.concatenate([np.zeros(len(self.low)), ratios, np.clip(0.0, self.low, self.high)[self.owner]])

    def multipliers(self, unknowns: Array) -> Array:
        scales, ratios, _ = self.split(unknowns)
        with np.errstate(divide="ignore"):
            room = np.minimum(LOG_CAP - np.log(np.abs(scales)), 700.0)
        return np.asarray(scales[self.owner] * np.exp(np.minimum(ratios, room[self.owner])))

    def own_weights(self, unknowns: Array) -> Array:
        multipliers, odds = self.multipliers(unknowns), self.split(unknowns)[2]
        return np.concatenate([multipliers * np.exp(log_chance(-odds)), -multipliers * np.exp(log_chance(odds))])

    def weights(self, unknowns: Array) -> Array:
        return np.asarray(self.base + self._directions @ self.own_weights(unknowns))

    def chained(self, unknowns: Array, by_weight: Array) -> Array:
        """From rows of derivatives by the orbits' weights to derivatives by the unknowns."""
        _, ratios, odds = self.split(unknowns)
        multipliers, (by_verified, by_falsified) = self.multipliers(unknowns), np.hsplit(by_weight, 2)
        yes, no = np.exp(log_chance(odds)), np.exp(log_chance(-odds))
        by_multiplier = (by_verified * no - by_falsified * yes) * (np.abs(multipliers) < np.exp(LOG_CAP - 1e-9))
        by_scale = np.add.reduceat(by_multiplier * np.exp(np.minimum(ratios, 700.0)), self.firsts, axis=1)
        by_odds = -(by_verified + by_falsified) * (multipliers * yes * no)
        return np.hstack([by_scale, by_multiplier * multipliers, by_odds])

    def weight_changes(self, unknowns: Array, changes: Array) -> Array:
        """By feature, how the weights move with a small change of the unknowns, or with each column of them."""
        moved = np.zeros((len(self.base), *changes.shape[1:]))
        moved[self.features] = self.chained(unknowns, np.eye(len(self.features))) @ changes
        return moved

    def evaluate(self, unknowns: Array) -> Point:
        self.evaluations += 1
        moments = self.plan.moments(self.weights(unknowns), self._directions, self.precision)
        verified, falsified = moments.log_counts[self.features].reshape(2, -1)
        rise, fall = moments.slopes[self.features].reshape(2, len(self.owner), -1)
        odds, odds_slopes = (verified - falsified).astype(float), (rise - fall).astype(float)
        larger = odds >= 0
        log_premises = np.where(larger, verified, falsified).astype(float) - log_chance(np.abs(odds))
        lesser_share = np.exp(log_chance(-np.abs(odds))) * np.where(larger, -1, 1)
        premise_slopes = np.where(larger[:, None], rise, fall).astype(float) + lesser_share[:, None] * odds_slopes
        return Point(unknowns, odds, odds_slopes, log_premises, premise_slopes)

    def repivoted(self, point: Point) -> tuple[Point, Array]:
        """The same weights, where each orbit's pivot is the one through which the scale moves the mean the most."""
        unknowns = point.unknowns.copy()
        scales, ratios, _ = self.split(unknowns)
        leverage = self.log_shares + log_chance(point.odds) + log_chance(-point.odds) + ratios
        pivots = np.lexsort((-leverage, self.owner))[self.firsts]
        scales[:] = self.multipliers(unknowns)[pivots]
        ratios -= ratios[pivots[self.owner]]
        return point._replace(unknowns=unknowns), pivots[self.owner]

    def resumed(self) -> tuple[Point, Array]:
        """For differentiation: the point and pivots of a maximum whose weights were all given as the base."""
        point = self.evaluate(self.origin())
        _, ratios, odds = self.split(point.unknowns)
        ratios[:], odds[:] = self.log_shares - point.log_premises, np.clip(point.odds, self._least, self._most)
        point, pivots = self.repivoted(point)
        multipliers = np.subtract(*self.base[self.features].reshape(2, -1)).astype(float)
        self.split(point.unknowns)[0][:] = multipliers[pivots[self.firsts]]
        return point, pivots

    def _log_means(self, point: Point) -> tuple[Array, Array]:
        """For each constraint, the log of the mean probability and of its complement."""
        yes, no = (np.logaddexp.reduceat(self.log_shares + log_chance(s * point.odds), self.firsts) for s in (1, -1))
        return yes, no

    def residuals(self, point: Point, pivots: Array) -> Array:
        """One equation for each unknown. An interval's scale is 0 unless the mean lies at the end it pushes from."""
        scales, ratios, odds = self.split(point.unknowns)
        mean = np.subtract(*self._log_means(point))
        wanted = self.log_shares - point.log_premises
        return np.concatenate(
            [
                np.clip(scales, mean - self.high, mean - self.low),
                ratios - (wanted - wanted[pivots]),
                odds - np.clip(point.odds, self._least, self._most),
            ]
        )

    def jacobian(self, point: Point, pivots: Array) -> Array:
        scales = self.split(point.unknowns)[0]
        yes, no = self._log_means(point)
        binding = (scales <= yes - no - self.high) | (scales >= yes - no - self.low)
        leverage = np.exp(self.log_shares + log_chance(point.odds) + log_chance(-point.odds) - (yes + no)[self.owner])
        inside = (self._least < point.odds) & (point.odds < self._most)
        by_weight = np.vstack(
            [
                np.add.reduceat(leverage[:, None] * point.odds_slopes, self.firsts) * binding[:, None],
                point.premise_slopes - point.premise_slopes[pivots],
                -point.odds_slopes * inside[:, None],
            ]
        )
        direct = np.concatenate([~binding, np.ones(2 * len(self.owner))])
        return np.asarray(self.chained(point.unknowns, by_weight) + np.diag(direct))

    def pinned(self, point: Point) -> list[Constraint]:
        """A convex problem with the same maximum: each orbit is held from the side that its multiplier pushes from."""
        parts = [(constraint, part) for constraint in self.constraints for part in constraint.parts]
        chances = map(Fraction, np.exp(log_chance(point.odds)))
        ends = [(q, 1) if m > 0 else (0, q) for q, m in zip(chances, self.multipliers(point.unknowns), strict=True)]
        return [
            c if len(c.parts) == 1 else Constraint(c.statements, (part,), Fraction(low), Fraction(high))
            for (c, part), (low, high) in zip(parts, ends, strict=True)
        ]

    def objective(self, point: Point) -> Fraction:
        """The entropy plus the expected base weight, with an error of second order.

        It is log Z, moved to where the assumed probabilities meet the constraints exactly.
        """
        point, pivots = self.repivoted(point)
        scales, _, odds = self.split(point.unknowns)
        assumed = [Fraction(q) for q in np.exp(log_chance(odds))]
        weights = np.array([Fraction(weight) for weight in self.base])
        pairs = self.features.reshape(2, -1).T
        for pair, multiplier, q in zip(pairs, self.multipliers(point.unknowns), assumed, strict=True):
            weights[pair] += Fraction(multiplier) * np.array([1 - q, -q])
        entropy = Fraction(self.plan.log_z(weights))
        for constraint, scale, first in zip(self.constraints, scales, self.firsts, strict=True):
            mean = sum(self.shares[o] * assumed[o] for o in range(first, first + len(constraint.parts)))
            price = scale * np.exp((point.log_premises - self.log_shares)[pivots[first]])
            entropy += Fraction(price) * (mean - (constraint.low if scale > 0 else constraint.high))
        return entropy
