"""Many ground events from few sums: an event's probability is the expected count of a feature of weight 0.

Only the individuals that a batch shares stand out in it. The one in which its events differ stays anonymous.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from math import inf

import numpy as np

from me_reasoner.engines.plan import Array, Plan, Real, precision_of_logs
from me_reasoner.engines.theory import Origin, Schema, Theory
from me_reasoner.logic.formulas import Formula, Group, Quantified, Variable
from me_reasoner.logic.rewriting import subformulas, substitute
from me_reasoner.logic.signature import Signature
from me_reasoner.logic.symmetry import Individual, mentioned

Batch = dict[Formula, Schema]  # by event, its feature


def batches(signature: Signature, events: Iterable[Formula]) -> list[Batch]:
    """Events with quantifiers, or with namesakes in different sorts, are left out."""
    plain = (event for event in events if not any(isinstance(part, Quantified) for part in subformulas(event)))
    naming = {event: mentioned(signature, event) for event in plain}
    mentions = Counter(one for named in naming.values() for one in named)
    found: dict[frozenset[Individual], Batch] = defaultdict(dict)
    for event, named in naming.items():
        if named and len({name for _, name in named}) == len(named):
            sort, name = own = min(reversed(named), key=mentions.__getitem__)
            variable = Variable("X", sort, Group(sort, frozenset([name])))
            feature = Schema(substitute(event, {name: variable}), (variable,), Origin("the query"))
            found[frozenset(named) - {own}][event] = feature
    return list(found.values())


def counting(theory: Theory, batch: Batch) -> Theory:
    return theory._replace(features=(*theory.features, *batch.values()), gauges=len(batch))


def log_probabilities(plan: Plan, weights: Array, batch: Batch) -> dict[Formula, Real]:
    """From a plan for the `counting` theory. Empty if that has no world."""
    padded = np.concatenate([weights, np.zeros(len(batch), weights.dtype)])
    moments = plan.moments(padded, None, precision_of_logs(plan, weights))
    return {} if moments.log_z == -inf else dict(zip(batch, moments.log_counts[len(weights) :], strict=True))
