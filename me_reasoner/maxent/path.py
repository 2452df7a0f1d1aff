"""The multipliers found for growing universes: which size to try next, and what to expect there."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy import log

from me_reasoner.engines.plan import Array
from me_reasoner.maxent.residual import as_fractions

_Trend = Callable[[Any], list[Any]]
_TRENDS: list[_Trend] = [
    lambda n: [1 / n, n**-2, n**-3],
    lambda n: [n, 1 / n, n**-2],  # a multiplier on individuals offsets one on pairs
    lambda n: [1 / n, log(n) / n, n**-2],  # one part of a mixture has n times the ways to come about
    lambda n: [n, log(n), 1 / n, log(n) / n],  # both
    lambda n: [n**2, n * log(n), n, log(n), 1 / n],  # a multiplier on one individual offsets one on pairs
    lambda n: [log(n) ** power for power in range(1, 8)],  # anything smooth, if the steps are short
]
_FINE_TRENDS: list[_Trend] = [  # with so many terms that only exact stages can bear them
    lambda n: [n, log(n), 1 / n, log(n) / n, n**-2, log(n) / n**2, (log(n) / n) ** 2],
    lambda n: [n, 1 / n, n**-2, n**-3, n**-4, n**-5],
    lambda n: [n, log(n), 1 / n, log(n) / n, n**2, n * log(n), n**-2, log(n) / n**2],
    lambda n: [n, n**0.5, log(n), n**-0.5, 1 / n, n**-1.5, log(n) / n],
]
_BITS = 200
_SPEEDUP = {1: 3.0, 2: 2.2, 3: 1.5, 4: 1.1}  # of the step in log size, by how many evaluations the last one took


class _Stage(NamedTuple):
    size: int
    multipliers: Array


class Path:
    """A size is a limit on every block. Where one stops growing the multipliers turn, and their trend starts anew."""

    def __init__(self, turns: tuple[int, ...], size: int, multipliers: Array) -> None:
        self._turns, self._growth, self._searched = turns, 1.5, False
        self._stages = [_Stage(size, np.asarray(as_fractions(multipliers)))]
        self.effort = 0  # evaluations so far

    @property
    def last(self) -> _Stage:
        return self._stages[-1]

    @property
    def next_size(self) -> int:
        return min(int(self.last.size * self._growth) + 1, self._next_turn)

    @property
    def creeps(self) -> bool:
        """Whether the steps are so short, or the last was so hard, that a search is cheaper than a shorter step."""
        short = self._shortest or (self._growth < 1.1 and len(self._stages) > 3)
        return short or self._searched

    @property
    def stalls(self) -> bool:
        """Whether the steps are too short to get anywhere."""
        return self._shortest or self._growth < 1.02

    @property
    def _shortest(self) -> bool:
        return self.next_size == self.last.size + 1

    @property
    def _next_turn(self) -> int:
        return min(turn for turn in self._turns if turn > self.last.size)

    def advance(self, multipliers: Array, evaluations: int) -> None:
        stage = _Stage(self.next_size, np.asarray(as_fractions(multipliers)))
        self._stages = [stage] if stage.size in self._turns else [*self._stages[-8:], stage]
        self._searched = evaluations >= 10
        if self._searched:
            self._growth = max(self._growth ** min(2.0, 80 / evaluations), 1.2)
        else:
            self._growth = max(self._growth ** _SPEEDUP.get(evaluations, 0.9), min(self._growth * 1.02, 1.09))
        self._growth = min(self._growth, 1e9)

    def shorten(self) -> bool:
        """False if the step cannot be shorter."""
        if self._shortest:
            return False
        tried = min(self._growth, 1.01 * self._next_turn / self.last.size)
        self._growth = tried**0.4 if len(self._stages) > 1 else 1 + 0.5 / self.last.size
        return True

    def predictions(self, size: int, count: int, exact: bool) -> list[Array]:
        """By the trends that would best have predicted the last stage."""
        *earlier, last = self._stages

        def miss(trend: _Trend) -> float:
            return float(np.abs(_extrapolate(earlier, last.size, trend, exact) - last.multipliers).max())

        trends = _TRENDS + _FINE_TRENDS * exact
        ranked = sorted(trends, key=miss) if len(earlier) > 1 else trends
        return [_extrapolate(self._stages, size, trend, exact) for trend in ranked[:count]]


def _extrapolate(path: list[_Stage], size: int, trend: _Trend, exact: bool) -> Array:
    """Takes the multipliers for a constant plus as many terms of the trend as there are further stages."""
    *earlier, last = path[-len(trend(1.0)) - 1 :]
    ratios = np.array([Fraction(n, last.size) for n in (*(stage.size for stage in earlier), size, last.size)])
    moves = np.array([stage.multipliers - last.multipliers for stage in earlier]).reshape(-1, len(last.multipliers))
    solve: Callable[[Array, Array], Array] = np.linalg.solve
    if exact and earlier:
        from me_reasoner.engines.balls import BallJets, solve_linear

        ratios, solve = BallJets(_BITS).numbers(ratios)[:, 0], solve_linear
    else:
        ratios, moves = ratios.astype(float), moves.astype(float)
    terms = np.array(trend(ratios))[: len(earlier)]
    changes = terms[:, :-1] - terms[:, -1:]
    return np.asarray(last.multipliers + as_fractions(solve(changes[:, :-1], changes[:, -1]) @ moves))
