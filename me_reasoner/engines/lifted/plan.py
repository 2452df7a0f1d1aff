"""The lifted engine's plan: a structure, the sizes of its blocks, and the precision that they call for."""

from collections import Counter
from copy import copy
from functools import cached_property
from math import log, log2, prod
from typing import Any

import numpy as np

from me_reasoner.engines.arithmetic import Jets, jets
from me_reasoner.engines.ground.summation import Summation
from me_reasoner.engines.lifted.census import FLOAT_MARGIN
from me_reasoner.engines.lifted.component import placeholders
from me_reasoner.engines.lifted.indexing import Scatter
from me_reasoner.engines.lifted.residues import Residues
from me_reasoner.engines.lifted.structure import Structure, structure_of
from me_reasoner.engines.lifted.tally import Tally
from me_reasoner.engines.plan import DOUBLE, Array, Moments, Options, Plan, Polytope, Real, precision_of_logs
from me_reasoner.engines.theory import Theory
from me_reasoner.errors import TooLargeError, UndefinedError
from me_reasoner.logic.formulas import Group

_ACCURACY = 1e-13
_SHARP_SECONDS = 5.0  # of one sum
_MAX_SECONDS = 50.0
_SECONDS_A_TERM = 3e-8
_SECONDS_A_BALL = 6e-7  # at the first precision tried


class LiftedPlan(Plan):
    engine = "lifted"

    def __init__(self, theory: Theory, structure: Structure, sizes: dict[Group, int], accuracy: float) -> None:
        self.theory, self.structure, self.sizes, self.cancels = theory, structure, sizes, structure.cancels
        margin = np.inf if self.cancels else 2 - log(accuracy)  # no term of a cancelling sum is negligible
        self.tallies = [Tally(part.layout, [sizes[b] for b in part.blocks], margin) for part in structure.components]
        networks = self._networks()

        # Atoms that no network holds are free, and only multiply Z.
        predicates, members = theory.signature.predicates, structure.members(sizes)
        self._free: Counter[int] = Counter()
        for predicate in predicates.values():
            self._free[len(predicate.states)] += prod(members[sort] for sort in predicate.sorts)
        magnitude = 10.0 + self._free.total() + sum(size * log(size) for size in sizes.values())
        for summation, copies, anonymous in networks:
            magnitude += copies * (len(summation.graph.counts) + len(summation.graph.potentials))
            for atom in summation.graph.atoms:
                if atom.predicate in predicates and len(placeholders(atom)) == anonymous:
                    self._free[len(predicates[atom.predicate].states)] -= copies

        self.block_sizes = tuple(sorted(set(sizes.values())))
        self.rounding = 2e-16 * magnitude
        searches = sum(tally.searches for tally in self.tallies)
        self.long_sums = any(tally.searches and tally.dimensions > 1 for tally in self.tallies)
        self._lenient = np.zeros(0, dtype=np.intp)
        in_floats = 2e-16 * self.largest**0.5 * (margin < FLOAT_MARGIN)
        self.floor = accuracy + in_floats if searches else 0.0
        terms = sum(tally.terms for tally in self.tallies)
        entries = sum(summation.entries for summation, _, _ in networks)
        self._seconds_a_term = _SECONDS_A_BALL if self.cancels else _SECONDS_A_TERM
        self.seconds = 2e-4 * len(networks) + 2e-3 * searches + (terms + entries) * self._seconds_a_term
        self.memory = 64 * entries + 64 * min(int(terms), 1 << 18)

    def _networks(self) -> list[tuple[Summation, int, int]]:
        """Each ground network, how many copies of it there are, and how many anonymous individuals one is about."""
        parties: Counter[Group] = Counter()
        for block, size in self.sizes.items():
            parties[self.structure.shattering.party_of[block]] += size
        networks = [(self.structure.globals, 1, 0)]
        for component in self.structure.components:
            networks += [(network.summation, self.sizes[block], 1) for block, network in component.units.items()]
            for (one, other), network in component.pairs.items():
                networks.append((network.summation, pair_count(parties[one], parties[other], one == other), 2))
        return networks

    def check(self, terms: list[float]) -> None:
        """Refuse so many terms, by component, if they take too long."""
        if sum(terms) * self._seconds_a_term > _MAX_SECONDS:
            origin = self.structure.components[terms.index(max(terms))].origin
            raise TooLargeError(
                f"Counting the individuals for {origin.label} would take about {sum(terms):.1e} steps.",
                origin.span,
                "Use smaller sorts or fewer soft facts, or let the formulas about pairs mention fewer properties.",
            )

    def shrunk(self, limit: int, accuracy: float = 0.0) -> "LiftedPlan | None":
        if self.largest <= limit:
            return None
        sizes = {block: min(size, limit) for block, size in self.sizes.items()}
        return LiftedPlan(self.theory, self.structure, sizes, max(accuracy, _ACCURACY))

    def roughened(self, accuracy: float) -> "LiftedPlan | None":
        worthwhile = self.long_sums and accuracy > 100 * self.floor
        return LiftedPlan(self.theory, self.structure, self.sizes, accuracy) if worthwhile else None

    def lenient(self, features: Array) -> "LiftedPlan":
        plan = copy(self)
        plan._lenient = features
        return plan

    def sharpened(self, accuracy: float) -> "LiftedPlan | None":
        if self.floor <= accuracy:
            return None
        plan = LiftedPlan(self.theory, self.structure, self.sizes, accuracy)
        finer = log(accuracy) / log(_ACCURACY)  # so many times the terms, along each count
        terms = sum(tally.full_terms * finer**tally.dimensions for tally in plan.tallies)
        return plan if terms * _SECONDS_A_BALL < _SHARP_SECONDS else None

    def describe(self) -> dict[str, Any]:
        layouts = [component.layout for component in self.structure.components]
        return {
            "named_individuals": len(self.structure.shattering.pinned),
            "blocks": len(self.sizes),
            "components": len(layouts),
            "cells": max((len(layout.kinds) for layout in layouts), default=0),
            "counted_kinds": max((int(layout.kinds.max()) + 1 for layout in layouts), default=0),
            "negative_weights": self.cancels,
        }

    def log_z(self, weights: Array) -> Real:
        numbers, z, _ = self._sums(weights, None, precision_of_logs(self, weights), counting=False)
        result: Real = numbers.logs(z[None])[0, 0]
        return result

    def moments(self, weights: Array, directions: Array | None = None, precision: int = DOUBLE) -> Moments:
        self.check([tally.full_terms for tally in self.tallies])
        numbers, z, counts = self._sums(weights, directions, precision, counting=True)
        moments = numbers.moments(z, counts)
        if precision > DOUBLE:
            return moments
        return Moments(float(moments.log_z), *(np.asarray(part, dtype=float) for part in moments[1:]))

    def possible(self) -> Array | None:
        structure = self.structure
        key = tuple(min(size, 2) if structure.sociable else size for size in self.sizes.values())
        if key not in structure.possible:
            structure.possible[key] = Plan.possible((self.shrunk(2) if structure.sociable else None) or self)
        return structure.possible[key]

    def polytope(self) -> Polytope:
        from me_reasoner.engines.lifted.polytope import local_polytope

        return local_polytope(self)

    def _sums(
        self, weights: Array, directions: Array | None, precision: int, counting: bool
    ) -> tuple[Jets, Array, Array]:
        """Z and, if `counting`, each feature's total. Where weights cancel, bits are added until all are certain."""
        if not self.cancels:
            numbers = jets(precision, directions)
            return numbers, *self._run(numbers, numbers.exponentials(weights, directions), counting)
        from me_reasoner.engines.balls import BallJets

        wanted = max(DOUBLE, precision + int(log2(2e-16 / self.rounding)))
        bits = wanted + 64 + int(log2(self.rounding / 2e-16))
        while True:
            balls = BallJets(bits, 0 if directions is None else directions.shape[1])
            z, counts = self._run(balls, balls.exponentials(weights, directions), counting)
            sums = np.concatenate([z[None], counts])
            if balls.accuracy(sums) < wanted:  # no precision can tell that a sum cancels to exactly 0
                sums[~self._support[: len(sums)]] = balls.numbers(np.array(False))
            if (accuracy := balls.accuracy(sums)) >= wanted:
                if sums[0, 0] < 0:
                    raise UndefinedError("The weighted count is negative, so it has no logarithm.")
                return balls, sums[0], sums[1:]
            bits += wanted + 16 - int(accuracy) if accuracy > 0 else 2 * bits
            if self.seconds * (bits / 2000) ** 1.5 > _MAX_SECONDS:
                raise TooLargeError(
                    f"The terms of this sum cancel so far that it needs over {bits:,} bits of precision."
                )

    @cached_property
    def _support(self) -> Array:
        """Whether Z, and then each feature's total, differs from 0."""
        probe = Residues()
        z, counts = self._run(probe, self.structure.probes, counting=True)
        return ~probe.is_zero(np.concatenate([z[None], counts]))

    def _run(self, numbers: Jets, factors: Array, counting: bool) -> tuple[Array, Array]:
        parts = list(zip(self.structure.components, self.tallies, strict=True))
        passes = [component.forward(numbers, factors, tally, counting) for component, tally in parts]
        values = [run.value for run in passes]
        states, atoms = np.array(list(self._free)), np.array(list(self._free.values()), dtype=object)
        free = numbers.product(numbers.power(numbers.numbers(states), atoms))
        globals_ = self.structure.globals
        whole = globals_.run(numbers, factors, values)
        z = numbers.multiply(whole.value, free)
        if not counting:
            return z, factors[:0]
        features, totals, beliefs = whole.backward(free)
        found = [(features, totals)]
        for position, ((component, tally), run) in enumerate(zip(parts, passes, strict=True)):
            if self.cancels:  # a value that cancels to 0 cannot be divided out again
                ones = numbers.numbers(np.ones(run.value.shape[:-1], dtype=bool))
                others = globals_.run(numbers, factors, [*values[:position], ones, *values[position + 1 :]])
                seed = others.backward(free)[2][position]
            else:
                seed = numbers.multiply(beliefs[position], numbers.inverse(run.value))
            found.append(component.backward(numbers, tally, run, seed, self._lenient))
        features, totals = map(np.concatenate, zip(*found, strict=True))
        return z, Scatter(features.astype(np.intp), len(factors)).add(numbers, totals)


def pair_count(one: int, other: int, same: bool) -> int:
    return one * (one - 1) // 2 if same else one * other


def plan_lifted(theory: Theory, options: Options) -> LiftedPlan:
    structure = structure_of(theory, options.max_memory)
    plan = LiftedPlan(theory, structure, structure.sizes(theory.signature), _ACCURACY)
    plan.check([tally.terms for tally in plan.tallies])
    return plan
