from fractions import Fraction
from math import comb, log
from unittest.mock import patch

import numpy as np
import pytest
from enumeration import Enumeration, assert_plan_agrees
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from strategies import EVERYTHING, Language, theories, weighted

import me_reasoner as me
from me_reasoner.constraints.build import Draft
from me_reasoner.engines.lifted import census
from me_reasoner.engines.lifted import tally as tally_module
from me_reasoner.engines.lifted.division import divisions
from me_reasoner.engines.lifted.plan import plan_lifted
from me_reasoner.engines.plan import Options
from me_reasoner.engines.planner import plan_theory


def plan_of(text, size=None):
    return plan_lifted(Draft(me.parse(text).sized(size), "aggregating", "universal").theory, Options())


@settings(max_examples=120)
@given(weighted(theories(EVERYTHING._replace(variables=2))), st.sampled_from([53, 128]))
def test_agrees_with_enumeration(case, precision):
    theory, weights = case
    assert_plan_agrees(plan_lifted(theory, Options()), weights, precision)


@given(weighted(theories(Language(variables=3))))
def test_small_sorts_make_room_for_further_variables(case):
    theory, weights = case
    assert_plan_agrees(plan_lifted(theory, Options()), weights)


@given(weighted(theories(Language(variables=1, tables=True, signed=True))))
def test_negative_weights_cancel_exactly(case):
    theory, weights = case
    expected = Enumeration(theory).log_z(weights)
    assume(expected is not None)
    assert float(plan_lifted(theory, Options()).log_z(weights)) == pytest.approx(expected, abs=1e-9)


@st.composite
def interacting(draw):
    """A base whose pairs read two properties, at a size where listing all terms is still possible."""
    atoms = ["p(X)", "p(Y)", "q(X)", "q(Y)", "r(X,Y)", "r(Y,X)", "!p(Y)", "!q(X)", "p(a)", "exists Z: (q(Z))"]
    rule = st.tuples(st.permutations(atoms), st.integers(2, 4), st.sampled_from(["0.3"] * 4 + ["1"]))
    rules = draw(st.lists(rule, min_size=1, max_size=3))
    return "\n".join(f"({order[0]} | {', '.join(order[1:length])})[{p}]" for order, length, p in rules)


@settings(max_examples=40)
@given(interacting(), st.integers(0, 1000))
def test_peaks_agree_with_all_terms(rules, seed):
    small = plan_of(f"U = 1000 {{a}}\n{rules}")
    assume(small.floor)
    size = {1: 2000, 2: 120, 3: 25}.get(max(tally.dimensions for tally in small.tallies))
    assume(size)
    plan = plan_of(f"U = {size} {{a}}\n{rules}")
    random, count = np.random.default_rng(seed), len(plan.theory.features)
    weights = random.normal(size=count) * random.choice([3 / size, size**-0.5, 3], size=count)
    directions = random.normal(size=(count, 1))
    with patch.object(census, "_FEW_TERMS", 0):
        found = plan.moments(weights, directions)
    for tally in plan.tallies:
        tally.margin = np.inf
    expected = plan.moments(weights, directions)
    assume(expected.log_z > -np.inf)
    tolerance = 100 * plan.rounding
    assert found.log_z == pytest.approx(expected.log_z, rel=0, abs=tolerance)
    np.testing.assert_allclose(found.log_counts, expected.log_counts, rtol=0, atol=tolerance)
    possible = expected.log_counts > -np.inf
    np.testing.assert_allclose(found.slopes[possible], expected.slopes[possible], rtol=0, atol=tolerance * size**2)


@pytest.mark.parametrize("shun", [-0.5, -3.0, -40.0])
def test_rare_individuals_and_rare_pairs_keep_their_digits(shun):
    """Either nobody is p or nobody is q, so one with each is rare although neither is. Whoever is s is rare alone."""
    plan = plan_of("U = 90\n(r(X,Y) | p(X), q(Y))[0.3]\n(t(X,Y) | s(X), s(Y), p(Y))[0.3]\n(s(X))[0.3]")
    weights, directions = np.array([shun, shun, 0.01, -0.02, 10 * shun, 0]), np.arange(6.0)[:, None]
    found = plan.moments(weights, directions)
    assert max(tally.dimensions for tally in plan.tallies) > 1
    for tally in plan.tallies:
        tally.margin = np.inf
    expected = plan.moments(weights, directions)
    np.testing.assert_allclose(found.log_counts, expected.log_counts, rtol=0, atol=1e-9)
    np.testing.assert_allclose(found.slopes, expected.slopes, rtol=0, atol=1e-6)


@settings(max_examples=40)
@given(interacting(), st.sampled_from(["p({})", "q({}) | p({})", "r({},a)"]), st.integers(0, 1000))
def test_pooling_by_class_agrees_with_pooling_by_cell(rules, fact, seed):
    random, names = np.random.default_rng(seed), [f"n{k}" for k in range(8)]
    facts = "".join(f"\n({fact.format(name, name)})[0.{k + 1}]" for k, name in enumerate(names))
    plan = plan_of(f"U = {random.choice([10, 14, 100])} {{a, {', '.join(names)}}}\n{rules}{facts}\n(q(n0))[1]")
    assume(plan.seconds < 0.03 and any(part.layout.alike.sum() > 6 for part in plan.structure.components))
    count = len(plan.theory.features)
    weights, directions = random.normal(size=count) * random.choice([0.03, 3], size=count), np.eye(count)
    moments = []
    for by_class in True, False:

        def chosen(*given, by_class=by_class):
            layout, _, profile, _ = given
            return divisions(*given) if bool(profile) == by_class or layout.alike.sum() <= 6 else ()

        with patch.object(tally_module, "divisions", chosen):
            moments.append(plan_lifted(plan.theory, Options()).moments(weights, directions))
    found, expected = moments
    assume(expected.log_z > -np.inf)
    assert found.log_z == pytest.approx(expected.log_z, rel=0, abs=1e-9)
    np.testing.assert_allclose(found.log_counts, expected.log_counts, rtol=0, atol=1e-9)
    possible = expected.log_counts > -np.inf
    np.testing.assert_allclose(found.slopes[possible], expected.slopes[possible], rtol=0, atol=1e-6)


def test_fifty_soft_facts_in_the_zoo():
    names = [f"n{k}" for k in range(50)]
    facts = "".join(f"\n(elephant({name}))[0.{k + 20}]" for k, name in enumerate(names))
    rules = "(likes(X,Y) | elephant(X), keeper(Y))[0.9]\n(likes(X,fred) | elephant(X))[0.3]"
    model = me.parse(f"U = 80 {{fred, {', '.join(names)}}}\n{rules}{facts}").solve()
    assert model.probability("elephant(n7)") == pytest.approx(0.27, abs=1e-9)
    assert model.probability("likes(X,fred) | elephant(X)") == pytest.approx(0.3, abs=1e-9)


SMOKERS = "(s(X))[0.3]\n(s(Y) | f(X,Y), s(X), X != Y)[0.4]"


@given(st.lists(st.tuples(*[st.sampled_from("abcde")] * 2, st.sampled_from(["0", "0.2", "1"])), max_size=5))
def test_relations_among_named_individuals_agree_with_grounding(facts):
    text = "".join(f"\n(f({one},{other}))[{stated}]" for one, other, stated in facts)
    plan = plan_of(f"U = 7 {{a, b, c, d, e}}\n{SMOKERS}{text}")
    weights = np.cos(np.arange(len(plan.theory.features)))
    found, expected = plan.moments(weights), plan_theory(plan.theory, Options("ground")).moments(weights)
    assert found.log_z == pytest.approx(expected.log_z)
    if expected.log_z > -np.inf:
        np.testing.assert_allclose(found.log_counts, expected.log_counts, atol=1e-10)


def test_a_star_of_relations_pins_only_its_centre():
    names = [f"a{k}" for k in range(200)]
    facts = "".join(f"\n(f({name},a0))[1]" for name in names[1:])
    plan = plan_of(f"U = 1000000 {{{', '.join(names)}}}\n{SMOKERS}{facts}")
    assert plan.describe()["named_individuals"] == 1


def test_a_sharpened_plan_has_the_digits_of_all_terms():
    plan = plan_of("U = 3000\n(r(X,Y) | p(X), p(Y))[0.3]")
    weights = np.array([3e-4, -5e-4])
    found = plan.sharpened(1e-30).moments(weights, precision=200)
    for tally in plan.tallies:
        tally.margin = np.inf
    expected = plan.moments(weights, precision=200)
    assert abs(found.log_z - expected.log_z) < 1e-29
    assert abs(found.log_counts - expected.log_counts).max() < 1e-29


def test_a_cut_at_zero_is_not_summed_as_a_peak():
    """With no witness the count is held at 0, although its slope points to a wide peak."""
    plan = plan_of("U = 3000\n(q | exists X: (p(X)))[0.3]\n(q | !exists X: (p(X)))[0.3]")
    none = plan.moments(np.zeros(4)).log_counts[2]
    assert none == pytest.approx(-3001 * log(2), abs=1e-9)


def test_a_rare_witness_keeps_its_digits_among_a_million():
    model = me.parse("U = 1000000\n(p(X))[1e-40]").solve()
    assert model.query("exists X: (p(X))").log_probability == pytest.approx(log(1e-34), abs=1e-9)


def test_skolem_weights_keep_their_digits():
    """Graphs on 30 vertices without an isolated one, at 2^-20 an edge: inclusion and exclusion in exact rationals."""
    plan = plan_of("U = 30\n(exists Y: (r(X,Y)))[1]\n(r(X,Y) | r(Y,X))[1]\n(r(X,X))[0]\n(r(X,Y))[0.5]")
    weights = np.zeros(len(plan.theory.features))
    weights[-2] = -10 * log(2)
    exact = sum((-1) ** k * comb(30, k) * (1 + Fraction(1, 2**20)) ** comb(30 - k, 2) for k in range(31))
    assert float(plan.log_z(weights)) == pytest.approx(log(exact.numerator) - log(exact.denominator), abs=1e-10)


def test_soft_facts_are_convolved():
    facts = "\n".join(f"(p(a{k}))[0.{k + 10}]" for k in range(30))
    plan = plan_of(f"(p(Y) | p(X), r(X,Y))[0.7]\n{facts}")
    assert plan.describe()["named_individuals"] == 0


def test_a_structure_is_shared_only_where_sizes_leave_it_alone():
    plans = [plan_of("(r(X,Y) | p(X), p(a))[0.8]", size) for size in (1, 2, 100, 5000, 3, 1)]
    assert plans[2].structure is plans[3].structure
    for plan in plans[:2] + plans[-2:]:
        assert_plan_agrees(plan, np.array([0.3, -0.4]))


def test_three_variables_over_a_large_sort_are_refused_by_name():
    with pytest.raises(me.TooLargeError, match="chain relates 3 variables"):
        plan_of("U = 100\nchain: (r(X,Z) | r(X,Y), r(Y,Z))[0.8]")
