"""A theory under fixed weights, and every question that can be asked of it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from itertools import takewhile
from math import inf, log1p
from typing import TYPE_CHECKING, Any

import numpy as np

from me_reasoner.engines.approximate import APPROXIMATE
from me_reasoner.engines.blocks import alone, case_keys, theory_partition
from me_reasoner.engines.conditioning import FINE_BITS, Conditioner
from me_reasoner.engines.ground.plan import ground_seconds
from me_reasoner.engines.plan import Array, Options, Plan, Real
from me_reasoner.engines.theory import Theory
from me_reasoner.errors import InputError, TooLargeError
from me_reasoner.logic.formulas import TRUE, Atom, Formula
from me_reasoner.logic.literals import ground_atoms, literal
from me_reasoner.logic.rewriting import conjunction

if TYPE_CHECKING:
    from me_reasoner.engines.approximate.estimates import Estimate, Estimator
    from me_reasoner.engines.ground.questions import Question

_RETRY_SECONDS = 0.3  # a theory whose variables add more than this to its grounding is not ground again once refused
_MAX_ASSIGNED = 1_000_000  # atoms in a most probable world


class Distribution:
    """Events are formulas without free variables. An answer is None where its condition has probability 0."""

    def __init__(self, theory: Theory, weights: Array, options: Options, plan: Plan | None = None) -> None:
        if options.engine in APPROXIMATE and not options.approximate:
            raise InputError(f"The {options.engine} engine is not exact.", hint="Allow it with --approximate.")
        self.theory, self.weights, self.options = theory, weights, options
        self.engine = plan.engine if plan else options.engine or "ground"  # the one that answered last
        self.origin: tuple[Distribution, Formula] | None = None  # this is that one, given a little evidence
        self._given_plan = plan
        self._estimates: dict[tuple[Formula, Formula], Estimate] = {}

    @property
    def plan(self) -> Plan:
        return self._conditioner.plan()

    def log_z(self) -> Real:
        """Exact even where probabilities are approximated."""
        try:
            log_z, self.engine = self._conditioner.log_weight(), self._conditioner.engine
            return log_z
        except TooLargeError:
            if self._sliced_log_z is None:
                raise
            return self._sliced_log_z

    def prepare(self, questions: Sequence[tuple[Formula, Formula]]) -> None:
        """Announce the events and conditions that `log_probability` will get, which may then share their sums."""
        with suppress(TooLargeError):
            self._conditioner.prepare([one for pair in questions for one in (conjunction(pair), pair[1])])

    def log_probability(self, event: Formula, given: Formula = TRUE) -> float | None:
        if not self._estimates or (event, given) not in self._estimates:
            try:
                return self._exact_log_probability(event, given)
            except TooLargeError as refusal:
                if not self.options.approximate:
                    raise
                self._estimates[event, given] = self._estimator.estimate(event, given, refusal)
        self.engine = self._estimates[event, given].method
        return self._estimates[event, given].log_probability

    def estimate(self, event: Formula, given: Formula = TRUE) -> dict[str, Any] | None:
        """After `log_probability`: None if that was exact, or else the method and what is known of its error."""
        found = self._estimates.get((event, given))
        return found and {"method": found.method, **found.details}

    def exact_probability(self, event: Formula, given: Formula = TRUE) -> Fraction | None:
        """For theories without features."""
        return self._question([event], given).exact_probability()

    def slopes(self, event: Formula, given: Formula, directions: Array) -> Array:
        """The derivative of `log_probability`, which must be finite, along each column of `directions`."""
        plans = [self._conditioner.plan(conjunction((event, given))), self._conditioner.plan(given)]
        both, premise = (np.exp(plan.moments(self.weights).log_counts.astype(float)) for plan in plans)
        scale = (both + premise) @ abs(np.asarray(directions, dtype=float))
        if scale.max(initial=0) * max(plan.rounding for plan in plans) < 1e-11:
            return np.asarray((both - premise) @ directions, dtype=float)
        both, premise = (plan.moments(self.weights, directions, FINE_BITS).z_slopes for plan in plans)
        return np.asarray(both - premise, dtype=float)

    def log_marginals(self, atoms: Sequence[Atom]) -> list[Array] | None:
        """For each ground atom, the log probability of each of its states."""
        with suppress(TooLargeError):
            if self._grounds_well(len(atoms)):
                return self._question(atoms).log_marginals()
        found = list(takewhile(lambda logs: not np.isnan(logs).any(), map(self._log_marginal, atoms)))
        return found if len(found) == len(atoms) else None

    def most_probable(
        self, atoms: Sequence[Atom] | None = None, exact: bool = False
    ) -> tuple[dict[Atom, int], Real] | None:
        """The heaviest joint state of these atoms, or of all that are not closed, and the log of its weight.

        With `exact`, for theories without features, states are compared in fractions.
        """
        atoms = self._open_atoms() if atoms is None else atoms
        found = self._question(atoms).most_probable(exact)
        return found and (dict(zip(atoms, found[0], strict=True)), found[1])

    def log_cases(self, event: Formula, given: Formula, columns: Sequence[Atom], states: Array) -> tuple[Array, Array]:
        """For each row of the columns' states, with -1 for unknown: log P(event, given, row) and log P(given, row)."""
        if (log_z := self.log_z()) == -inf:
            return np.full(len(states), -inf), np.full(len(states), -inf)
        with suppress(TooLargeError):
            if self._grounds_well(len(states)):
                logs = self._question([*columns, event], given).log_cases(states, log_z)
                return logs[:, 1], np.logaddexp(logs[:, 0], logs[:, 1])
        signature = self.theory.signature
        cases = [{a: state for a, state in zip(columns, row, strict=True) if state >= 0} for row in states.tolist()]
        keys = list(case_keys(theory_partition(self.theory).refined(alone(signature, event, given)), cases))
        found = {}
        for key, case in dict(zip(keys, cases, strict=True)).items():
            known = conjunction([given, *(literal(signature, *fact) for fact in case.items())])
            found[key] = [self._conditioner.log_probability(conjunction((part, known)), TRUE) for part in (event, TRUE)]
        logs = np.array([found[key] for key in keys], dtype=float).reshape(-1, 2)
        return logs[:, 0], logs[:, 1]

    def sample(self, atoms: Sequence[Atom], count: int, seed: int) -> Array | None:
        """Exact draws, with a row for each and the state of each atom in its column."""
        return self._question(atoms).sample(count, seed)

    def _exact_log_probability(self, event: Formula, given: Formula) -> float | None:
        if self.origin:
            prior, known = self.origin[0], conjunction((given, self.origin[1]))
            if prior._conditioner.counts(conjunction((event, known)), known):
                self.engine = "lifted"
                return prior.log_probability(event, known)
        try:
            found, self.engine = self._conditioner.log_probability(event, given), self._conditioner.engine
            return found
        except TooLargeError:
            with suppress(TooLargeError):
                if self._worth_asking(conjunction((event, given))):
                    return self._question([event], given).log_probability()
            raise

    def _log_marginal(self, atom: Atom) -> Array:
        """Undefined probabilities are nan."""
        signature = self.theory.signature
        first, *others = (literal(signature, atom, state) for state in range(len(signature.states(atom))))
        logs = np.array([self.log_probability(other) for other in others], dtype=float)
        rest = np.exp(logs).sum()
        return np.array([log1p(-rest) if others and rest < 0.999 else self.log_probability(first), *logs], dtype=float)

    def _question(self, wanted: Sequence[Formula], given: Formula = TRUE) -> Question:
        from me_reasoner.engines.ground.questions import Question

        self._refuse_if_approximate()
        question = Question(self.theory.given(given), self.weights, self.options, wanted)
        self.engine = "ground"
        return question

    def _grounds_well(self, events: int) -> bool:
        """Whether one grounding is likely to be quicker than a plan for each of so many events."""
        exact = self._conditioner
        if not exact.may_ground or (not exact.directed and exact.own_plan and exact.own_plan.engine != "ground"):
            return False
        return self.options.engine == "ground" or ground_seconds(self.theory) < max(
            0.1, events * exact.planning_seconds
        )

    def _worth_asking(self, event: Formula) -> bool:
        """Where no engine has a plan, a question may still leave out what is separated and slice what does not fit."""
        exact = self._conditioner
        return exact.may_ground and ground_seconds(self.theory.given(event)) < _RETRY_SECONDS + exact.planning_seconds

    def _refuse_if_approximate(self) -> None:
        if self.options.engine in APPROXIMATE:
            raise TooLargeError(f"The {self.options.engine} engine gives only the probabilities of queries.")

    @cached_property
    def _sliced_log_z(self) -> Real | None:
        with suppress(TooLargeError):
            return self._question([]).log_z() if self._worth_asking(TRUE) else None
        return None

    @cached_property
    def _conditioner(self) -> Conditioner:
        self._refuse_if_approximate()
        return Conditioner(self.theory, self.weights, self.options, self._given_plan)

    @cached_property
    def _estimator(self) -> Estimator:
        from me_reasoner.engines.approximate.estimates import Estimator

        return Estimator(self.theory, self.weights, self.options)

    def _open_atoms(self) -> list[Atom]:
        signature = self.theory.signature
        predicates = [predicate for name, predicate in signature.predicates.items() if name not in self.theory.closed]
        if (count := sum(map(signature.atom_count, predicates))) > _MAX_ASSIGNED:
            cause = f"A world has {count:,} atoms, and at most {_MAX_ASSIGNED:,} can be listed."
            raise TooLargeError(cause, hint="Name the variables that you want, or try a smaller --size.")
        return [atom for predicate in predicates for atom in ground_atoms(signature, predicate)]
