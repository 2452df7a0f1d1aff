"""Knowledge bases of conditionals, and their models of greatest entropy."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from math import inf, log
from os import PathLike
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from me_reasoner.constraints.build import Draft, build_system
from me_reasoner.constraints.system import System
from me_reasoner.engines.distribution import Distribution
from me_reasoner.engines.plan import Array, Options
from me_reasoner.engines.theory import Schema
from me_reasoner.errors import InconsistentError, InputError, ReasonerError, Source, TooLargeError, UnconvergedError
from me_reasoner.formats.files import read_source, text_source
from me_reasoner.formats.rpcl import Document, read_additions, read_rpcl, write_rpcl
from me_reasoner.logic.conditionals import Conditional, Interval, Knowledge, Statement, label_of
from me_reasoner.logic.formulas import TRUE, Formula
from me_reasoner.logic.printing import statement_text
from me_reasoner.logic.signature import Predicate, Signature, Sort
from me_reasoner.logic.sizing import Names, Sizes, resized
from me_reasoner.logic.typing import typed_knowledge
from me_reasoner.maxent.solve import Solution, maximise
from me_reasoner.models.answers import indistinct, read_probability, sizes_of
from me_reasoner.models.base import Model, Observed, Query, Specification, several
from me_reasoner.models.evidence import Evidence
from me_reasoner.models.loading import require_options
from me_reasoner.models.querying import Instance
from me_reasoner.models.tables import Row, html_table
from me_reasoner.workers import Workers

if TYPE_CHECKING:
    from me_reasoner.models.bounds import Bounds
    from me_reasoner.models.diagnosis import Diagnosis
    from me_reasoner.models.plans import Plans

Number = Fraction | float | str
_RELAXATION = "relaxation"  # the one approximate engine that can fit weights
_DROPPED_SHOWN = 8
_FEW_FACTS = 12  # as evidence, they may be quicker as part of each premise
CHECK_HINT = "To find the conditionals in conflict, run: me-reasoner check FILE"


def conditional(
    conclusion: Formula, premise: Formula = TRUE, *, p: Number | tuple[Number, Number], label: str | None = None
) -> Conditional:
    """`(conclusion | premise)[p]`, where a pair is an interval and a float counts as the decimal that it prints as."""
    low, high = p if isinstance(p, tuple) else (p, p)
    return Conditional(conclusion, premise, Interval(read_probability(low), read_probability(high)), label)


class KnowledgeBase(Specification):
    """Probabilistic conditionals over a signature. It prints as `.rpcl` text that reads back equal."""

    def __init__(
        self, statements: Iterable[Statement] = (), sorts: Iterable[Sort] = (), predicates: Iterable[Predicate] = ()
    ) -> None:
        """Sorts and predicates may be left out wherever a file may leave them out."""
        self.knowledge, self.warnings = typed_knowledge(statements, sorts, predicates)
        self.signature = self.knowledge.signature

    @classmethod
    def of(
        cls, knowledge: Knowledge, queries: Sequence[Conditional] = (), warnings: Sequence[str] = ()
    ) -> KnowledgeBase:
        """From knowledge that has been checked already."""
        base = cls.__new__(cls)
        base.knowledge, base.signature, base.queries, base.warnings = knowledge, knowledge.signature, queries, warnings
        return base

    @property
    def statements(self) -> tuple[Statement, ...]:
        return self.knowledge.statements

    @property
    def labels(self) -> list[str]:
        return [label_of(statement, position) for position, statement in enumerate(self.statements)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, KnowledgeBase) and self.knowledge == other.knowledge

    def __str__(self) -> str:
        return write_rpcl(self.knowledge)

    def _repr_html_(self) -> str:
        return html_table(["label", "statement"], zip(self.labels, map(unlabelled, self.statements), strict=True))

    def sized(self, sizes: Sizes | None = None, names: Names | None = None) -> Knowledge:
        return self.knowledge._replace(signature=resized(self.signature, sizes, names))

    def system(self, **options: Any) -> System:
        """The constraints that `solve` would meet, given the same options."""
        return build_system(*self._problem(options))

    def solve(
        self,
        *,
        semantics: str = "aggregating",
        grounding: str = "universal",
        sizes: Sizes | None = None,
        names: Names | None = None,
        engine: str | None = None,
        solver: str = "dual",
        max_memory: int = Options().max_memory,
        approximate: bool = False,
        workers: Workers = Workers(),
        start: Array | None = None,
        progress: Callable[[str], None] | None = None,
    ) -> MaxEntModel:
        """The search begins at `start`, the `solution.multipliers` of a similar base. `progress` hears how it goes."""
        options, knowledge = _fitting(Options(engine, max_memory, approximate, workers)), self.sized(sizes, names)

        def solved(options: Options) -> MaxEntModel:
            system = build_system(knowledge, semantics, grounding, options)
            fitting = start if start is not None and len(start) == len(system.constraints) else None
            try:
                return MaxEntModel(self, maximise(system, options, solver, fitting, progress), options)
            except InconsistentError as error:
                if options.engine == _RELAXATION:
                    raise UnconvergedError(
                        "The approximation found no model, which does not prove there is none."
                    ) from None
                hints = [error.hint, _specific_hint(system, options), CHECK_HINT]
                raise InconsistentError(error.cause, error.span, "\n".join(filter(None, hints))) from None

        try:
            return solved(options)
        except TooLargeError:
            if not approximate or engine:
                raise
            return solved(options._replace(engine=_RELAXATION))

    def check(self, **options: Any) -> Diagnosis:
        """Whether `solve` would find a model with these options, and if not, which statements conflict."""
        from me_reasoner.analysis.consistency import Examiner
        from me_reasoner.models.diagnosis import Diagnosis

        return Diagnosis(self, Examiner(*self._problem(options)))

    def plan(self, **options: Any) -> Plans:
        """The cost of each sum that fitting the weights takes, in which evidence plays no part."""
        from me_reasoner.models.plans import Plans, surveyed

        solving = {name: value for name, value in options.items() if name not in Observed.__annotations__}
        knowledge, semantics, operator, chosen = self._problem(solving)
        theory = Draft(knowledge, semantics, operator).theory
        return Plans(surveyed(theory, chosen, fallback=_RELAXATION), setting_of(theory.signature, semantics, operator))

    def _problem(self, options: Mapping[str, Any]) -> tuple[Knowledge, str, str, Options]:
        """What `solve` makes of these keywords: the sized base, its semantics, its operator, the engines' options."""
        require_options(self.solve, options, "a knowledge base")
        given = {**(KnowledgeBase.solve.__kwdefaults__ or {}), **options}
        engines = _fitting(Options(**{name: given[name] for name in Options._fields if name in given}))
        return self.sized(given["sizes"], given["names"]), given["semantics"], given["grounding"], engines


def _fitting(options: Options) -> Options:
    if options.engine == "sampler" or (options.engine == _RELAXATION and not options.approximate):
        hint = f"Choose an exact engine, or give --approximate --engine {_RELAXATION}."
        raise InputError(f"The {options.engine} engine cannot fit a knowledge base's weights exactly.", hint=hint)
    return options


def _specific_hint(system: System, options: Options) -> str | None:
    if (system.semantics, system.operator) != ("grounding", "universal"):
        return None
    from me_reasoner.analysis.consistency import Examiner

    with suppress(ReasonerError):
        overrides = Draft(system.knowledge, "grounding", "specific").dropped
        if overrides and not Examiner(system.knowledge, "grounding", "specific", options).examine_all():
            return "It is consistent where exceptions override general rules: --grounding specific."
    return None


def setting_of(signature: Signature, semantics: str, operator: str) -> dict[str, Any]:
    chosen = {"grounding": operator} if semantics == "grounding" else {}
    return {"model": MaxEntModel.kind, "semantics": semantics, **chosen, "sizes": sizes_of(signature)}


def unlabelled(statement: Statement) -> str:
    return statement_text(statement).removeprefix(f"{statement.label}: ")


class MaxEntModel(Model):
    """The distribution of greatest entropy among those that satisfy a knowledge base."""

    kind = "maximum-entropy model"
    inherited: tuple[Schema, ...] = ()  # after a revision, the formulas of the model before it

    def __init__(self, base: KnowledgeBase, solution: Solution, options: Options) -> None:
        distribution = Distribution(solution.plan.theory, solution.weights, options, solution.plan)
        super().__init__(base, distribution, solution.system.partition)
        self.solution = solution
        self.semantics = solution.system.semantics
        self.entropy = float(solution.entropy)  # in nats
        self.warnings += solution.warnings
        if options.engine == _RELAXATION:
            self.warnings.append("The weights and the entropy are approximate.")
        if dropped := solution.system.dropped:
            more = f"; and {len(dropped) - _DROPPED_SHOWN} more groups" if len(dropped) > _DROPPED_SHOWN else ""
            listed = "; ".join(dropped[:_DROPPED_SHOWN])
            self.warnings.append(f"The {solution.system.operator} operator drops {listed}{more}.")

    def under(self, evidence: Evidence) -> Self:
        model = super().under(evidence)
        few = not evidence.closed and len(evidence.facts) <= _FEW_FACTS
        if few and self.solution.plan.long_sums and model.distribution is not self.prior:
            model.distribution.origin = self.prior, evidence.spelt_out(self.prior.theory.signature)
        return model

    @property
    def weights(self) -> dict[str, float]:
        """The multiplier of each conditional that is not strict, or under grounding of each group of its instances."""
        return {f"{label} for {group}" if group else label: weight for label, _, group, weight in self.table()[1]}

    def revise(self, conditionals: str | PathLike[str] | Source | KnowledgeBase | Iterable[Statement]) -> MaxEntModel:
        """The nearest model, in relative entropy, that satisfies these: `.rpcl` text, a `Path` to it, or objects."""
        from me_reasoner.analysis.revision import revise

        if isinstance(conditionals, Source | PathLike):
            source = conditionals if isinstance(conditionals, Source) else read_source(conditionals)
        else:
            given = conditionals.statements if isinstance(conditionals, KnowledgeBase) else several(conditionals)
            source = text_source("revision", "\n".join(s if isinstance(s, str) else statement_text(s) for s in given))
        theory, options = self.prior.theory, self.prior.options
        news = read_additions(source, theory.signature)
        try:
            solution = revise(self.solution, news, options)
        except InconsistentError as error:
            hint = "A revision must be consistent in itself, and cannot revive what the model rules out."
            raise InconsistentError(error.cause, error.span, hint) from None
        model = MaxEntModel(KnowledgeBase.of(news, self.specification.queries, self.warnings), solution, options)
        model.inherited = theory.hard + theory.features
        return model.under(self.evidence)

    def bounds(self, queries: Iterable[Query] = (), **observed: Unpack[Observed]) -> Bounds:
        """The least and greatest probability of each query over all models of the base."""
        from me_reasoner.models.bounds import bounds

        return bounds(self.observe(**observed), queries)

    def table(self) -> tuple[Sequence[str], Sequence[Row]]:
        system = self.solution.system
        statements = system.knowledge.statements
        rows = [
            (label_of(statements[i], i), unlabelled(statements[i]), group, float(multiplier))
            for constraint, multiplier in zip(system.constraints, self.solution.multipliers, strict=True)
            for group in [constraint.parts[0].text if self.semantics == "grounding" else ""]
            for i in constraint.statements
        ]
        return ["label", "statement", "instances", "weight"], rows

    def setting(self) -> dict[str, Any]:
        return setting_of(self.signature, self.semantics, self.solution.system.operator)

    def description(self) -> dict[str, Any]:
        found = {"engine": self.solution.plan.engine, "entropy": self.entropy, "proven": self.solution.proven}
        dropped = {"dropped": self.solution.system.dropped} if self.semantics == "grounding" else {}
        return self.setting() | found | dropped

    def whole(self, instances: Sequence[Instance]) -> float | str:
        """By the formula with which the semantics reads a conditional."""
        defined = [
            (one.premise, log(one.size), one.log_probability) for one in instances if one.log_probability is not None
        ]
        undefined = (one.premise for one in instances if one.log_probability is None)
        if self.semantics != "aggregating" and not all(map(self._vacuous, undefined)):
            return "The premise of some instances has probability 0."
        premises, log_sizes, logs = zip(*defined, strict=True)
        if self.semantics == "grounding":
            agreed = max(logs) == -inf or (min(logs) > -inf and indistinct(min(logs), max(logs)))
            return float(logs[0]) if agreed else "The instances differ, so under grounding there is no single answer."
        shares = np.array(log_sizes)
        if self.semantics == "aggregating" and len(defined) > 1:
            shares += [self.distribution.log_probability(premise) for premise in premises]
        shares -= shares.max()
        return float(np.logaddexp.reduce(shares + logs) - np.logaddexp.reduce(shares))

    def _vacuous(self, premise: Formula) -> bool:
        """Whether strict knowledge and evidence alone rule it out. The solver's tables hold the zeros they imply."""
        strict = self.distribution.theory._replace(features=(), tables=())
        return Distribution(strict, np.zeros(0), self.distribution.options).log_probability(premise) in (None, -inf)


def _from_document(document: Document) -> KnowledgeBase:
    return KnowledgeBase.of(document.knowledge, document.queries, document.warnings)


def load_rpcl(source: Source) -> KnowledgeBase:
    return _from_document(read_rpcl(source))


def load_rcl(source: Source, block: str | None = None) -> KnowledgeBase:
    from me_reasoner.formats.rcl import read_rcl

    return _from_document(read_rcl(source, block))
