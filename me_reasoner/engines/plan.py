"""What every engine offers: a plan that is made once for a theory and run for any weights."""

from abc import ABC, abstractmethod
from fractions import Fraction
from math import log2
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from me_reasoner.engines.theory import Table, Theory
from me_reasoner.workers import Workers

Array = NDArray[Any]
# A logarithm can reach 1e18 and still be needed to 1e-12, so it may come as a fraction. The logarithm of 0 is -inf.
Real = float | Fraction
DOUBLE = 53  # bits


class Options(NamedTuple):
    """The user's choices of method and limits."""

    engine: str | None = None
    max_memory: int = 4 << 30  # bytes
    approximate: bool = False
    workers: Workers = Workers()


class Moments(NamedTuple):
    """log Z and the log of each feature's expected count, each accurate relative to itself, with their derivatives.

    Above double precision the arrays hold fractions. Where Z is 0, nothing but `log_z` has a meaning.
    """

    log_z: Real
    log_counts: Array  # by feature
    z_slopes: Array  # by direction
    slopes: Array  # by feature and direction


class Region(NamedTuple):
    """A local probability table of a plan.

    `table.values` is true for the entries that local hard knowledge allows. With fewer entries true, the table can join
    the theory to rule the others out. An entry adds its probability times `counts[f]`, an integer array that
    broadcasts against the table, to the expected count of feature f.
    """

    table: Table
    counts: dict[int, Array]


class Link(NamedTuple):
    """Two regions have the same marginal on these axes, which correspond in order."""

    first: int
    first_axes: tuple[int, ...]
    second: int
    second_axes: tuple[int, ...]


class Polytope(NamedTuple):
    """Linear conditions that every symmetric distribution meets. If `tight`, whatever meets them is a distribution."""

    regions: list[Region]
    links: list[Link]
    tight: bool


class Plan(ABC):
    """Making a plan is quick and allocates no large table. An engine that has none raises TooLargeError to say why.

    Weights come as an array by feature, of floats or of fractions.
    """

    engine: str
    theory: Theory
    seconds: float  # rough time of one `log_z`, for choosing between plans
    memory: int  # bytes
    rounding: float = 1e-14  # rough absolute error of `moments` in double precision
    floor: float = 0.0  # the error that remains at any precision
    cancels: bool = False  # whether terms of both signs make large weights costly
    long_sums: bool = False  # whether rougher sums are far quicker
    block_sizes: tuple[int, ...] = ()  # if the plan can be shrunk

    @property
    def largest(self) -> int:
        return max(self.block_sizes, default=0)

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """What drives the cost, as plain values for `--plan`."""

    @abstractmethod
    def log_z(self, weights: Array) -> Real:
        """The log of the worlds' total weight, to about 1e-12, at whatever precision that takes."""

    @abstractmethod
    def moments(self, weights: Array, directions: Array | None = None, precision: int = DOUBLE) -> Moments:
        """`directions` has a row for each feature and a column for each direction in which to move the weights."""

    def error(self, weights: Array) -> float:
        """A generous estimate, for log Z in doubles."""
        return self.rounding * max(1.0, float(np.abs(weights).max(initial=0)))

    def polytope(self) -> Polytope | None:
        return None

    def shrunk(self, limit: int, accuracy: float = 0.0) -> "Plan | None":
        """The same plan with no block of individuals larger than `limit`, if that differs and can be had cheaply.

        Its sums may be as rough as `accuracy`.
        """
        return None

    def roughened(self, accuracy: float) -> "Plan | None":
        """The same plan with sums as rough as `accuracy`, if those are far quicker."""
        return None

    def lenient(self, features: Array) -> "Plan":
        """The same plan, where the counts of these features may all be too large by one factor, if they are rare."""
        return self

    def sharpened(self, accuracy: float) -> "Plan | None":
        """The same plan with a `floor` as low as `accuracy`, if it has one and that is affordable."""
        return None

    def possible(self) -> NDArray[np.bool_] | None:
        """For each feature, whether it has a true instance in some world. None if there is no world."""
        moments = self.moments(np.zeros(len(self.theory.features)))
        return None if moments.log_z == -np.inf else np.asarray(moments.log_counts > -np.inf, dtype=bool)


def precision_of_logs(plan: Plan, weights: Array) -> int:
    """How many bits keep the logarithms of its sums to about 1e-12."""
    error = plan.error(weights)
    return DOUBLE if error < 2e-12 else DOUBLE + 64 + int(log2(error / 2e-16))
