"""Ground events from few sums: an event's probability is the expected count of a feature of weight 0.

In a batch, only the individuals that the events share stand out. The one in which they differ stays anonymous.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from fractions import Fraction
from math import inf, log, perm, prod
from typing import NamedTuple

import numpy as np

from me_reasoner.engines.blocks import theory_partition
from me_reasoner.engines.plan import Array, Plan, Real, precision_of_logs
from me_reasoner.engines.theory import Origin, Schema, Theory
from me_reasoner.logic.formulas import Formula, Group, Quantified, Term, Variable
from me_reasoner.logic.rewriting import conjunction, distinct, subformulas, substitute
from me_reasoner.logic.signature import Signature
from me_reasoner.logic.symmetry import Individual, has_namesakes, mentioned


class Gauge(NamedTuple):
    """A feature with so many instances, each as likely as the event."""

    feature: Schema
    instances: int


Batch = dict[Formula, Gauge]  # by event


def batches(signature: Signature, events: Iterable[Formula]) -> list[Batch]:
    naming = _naming(signature, events)
    mentions = Counter(one for named in naming.values() for one in named)
    found: dict[frozenset[Individual], Batch] = defaultdict(dict)
    for event, named in naming.items():
        if named:
            sort, name = own = min(reversed(named), key=mentions.__getitem__)
            found[frozenset(named) - {own}][event] = _gauge(signature, event, {name: Group(sort, frozenset([name]))})
    return list(found.values())


def among_all(theory: Theory, events: Iterable[Formula]) -> Batch:
    """Events about two individuals at most, counted over all who are like them, so that nobody stands out."""
    signature, partition = theory.signature, theory_partition(theory)
    return {
        event: _gauge(signature, event, {name: partition.block_of(sort, name) for sort, name in named})
        for event, named in _naming(signature, events).items()
        if len(named) <= 2
    }


def _naming(signature: Signature, events: Iterable[Formula]) -> dict[Formula, list[Individual]]:
    """Events with quantifiers, or with namesakes in different sorts, are left out."""
    plain = (event for event in events if not any(isinstance(part, Quantified) for part in subformulas(event)))
    naming = ((event, mentioned(signature, event)) for event in plain)
    return {event: named for event, named in naming if not has_namesakes(named)}


def _gauge(signature: Signature, event: Formula, ranges: dict[str, Group]) -> Gauge:
    binding: dict[Term, Variable] = {
        name: Variable(f"X{k}", group.sort, group) for k, (name, group) in enumerate(ranges.items())
    }
    variables = tuple(binding.values())
    feature = Schema(conjunction([distinct(variables), substitute(event, binding)]), variables, Origin("the query"))
    return Gauge(feature, prod(perm(signature.size(group), k) for group, k in Counter(ranges.values()).items()))


def counting(theory: Theory, batch: Batch) -> Theory:
    return theory.gauged([gauge.feature for gauge in batch.values()])


def log_probabilities(plan: Plan, weights: Array, batch: Batch) -> dict[Formula, Real]:
    """From a plan for the `counting` theory. Empty if that has no world."""
    padded = np.concatenate([weights, np.zeros(len(batch), weights.dtype)])
    moments = plan.lenient(np.arange(len(weights))).moments(padded, None, precision_of_logs(plan, weights))
    counts = zip(batch.items(), moments.log_counts[len(weights) :], strict=True)
    found = {event: count - Fraction(log(gauge.instances)) for (event, gauge), count in counts}
    return {} if moments.log_z == -inf else found
