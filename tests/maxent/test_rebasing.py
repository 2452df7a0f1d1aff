import numpy as np
import pytest
from stress import generated, outcome

import me_reasoner as me
from me_reasoner.engines.plan import Options
from me_reasoner.engines.planner import plan_theory
from me_reasoner.maxent.gauges import gauged
from me_reasoner.maxent.rebasing import Rebaser


def solutions(engine, size):
    """Those of the first generated bases whose probabilities suit floats."""
    for seed in range(40):
        text, semantics, rules, consistent = generated(seed)
        if consistent and all(0.001 < stated < 0.999 for _, stated in rules):
            yield me.parse(text).solve(semantics=semantics, sizes=size, engine=engine).solution


def test_gauges_add_no_count_to_sum_over():
    plan = me.parse("U = 1000\n(r(X,Y) | p(X), q(Y))[0.9]\n(r(X,Y) | s(X))[0.8]").system().plan
    assert [tally.dimensions for tally in gauged(plan).tallies if tally.dimensions] == [plan.tallies[0].dimensions]


def test_gauges_count_as_on_the_ground():
    compared = 0
    for solution in solutions("lifted", 3):
        plan = gauged(solution.plan)
        weights = np.concatenate([solution.weights, np.zeros(plan.theory.gauges)])
        literal = plan_theory(plan.theory._replace(gauges=0), Options("ground"))
        assert plan.moments(weights).log_counts == pytest.approx(literal.moments(weights).log_counts, abs=1e-10)
        compared += 1
    assert compared > 5


@pytest.mark.parametrize(("engine", "size"), [("ground", 2), ("lifted", 5)])
def test_recombined_constraints_have_the_same_solution(engine, size):
    compared = 0
    for solution in solutions(engine, size):
        rebaser = Rebaser(solution.plan, gauged(solution.plan), solution.system.constraints, None)
        start = solution.multipliers + 0.01 * np.cos(np.arange(len(solution.multipliers)))
        found = rebaser.settled(start, 1e-12, lambda _: None).moments.log_counts.astype(float)
        assert found == pytest.approx(solution.plan.moments(solution.weights).log_counts, abs=1e-8)
        compared += 1
    assert compared > 5


@pytest.mark.parametrize("stated", ["0.85", "0.85, 0.9"])
def test_what_two_rules_imply_for_a_rare_premise(stated):
    """Nearly everyone has p, and the rules differ only in those who do not."""
    rules = f"(q(X) | p(X))[0.85]\n(q(X))[{stated}]\n(r(X,Y) | !p(X), X != Y)[0.85]"
    model = me.parse("U = 1000000 {a}\n" + rules).solve()
    assert model.query("!p(a)").log_probability < -1e5
    assert model.probability("q(a) | !p(a)") == pytest.approx(0.85, abs=1e-9)


def test_symmetry_holds_in_rare_worlds():
    """All individuals agree on q, but for worlds of probability e^-685000."""
    text = "U = 1000000 {a, b}\n(q(Y))[0.45]\n(p(a))[0.55]\n(r(X,Y) | !q(X), q(Y), X != Y)[0.001]"
    model = me.parse(text).solve(semantics="grounding")
    assert model.probability("q(a) | q(a) ^^ q(b)") == pytest.approx(0.5, abs=1e-9)


@pytest.mark.parametrize("seed", [4197, 6143, 10275, 13086, 17644, 19970])
def test_nearly_free_multipliers(seed):
    assert outcome(seed) == "solved"
