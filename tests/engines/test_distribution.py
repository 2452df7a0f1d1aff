from fractions import Fraction
from itertools import product
from math import exp, inf
from random import Random
from unittest.mock import patch

import numpy as np
import pytest
from enumeration import Enumeration
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import EVERYTHING, directed_theories, events, theories, weighted

import me_reasoner as me
from me_reasoner.engines import conditioning
from me_reasoner.engines.distribution import Distribution
from me_reasoner.engines.plan import Options
from me_reasoner.engines.planner import plan_theory
from me_reasoner.engines.theory import Origin, Schema, Table, Theory
from me_reasoner.errors import TooLargeError
from me_reasoner.logic.formulas import TRUE, And, Or, Variable
from me_reasoner.logic.signature import Predicate, Signature, Sort

GROUND = Options(engine="ground")
MODELS = weighted(theories(EVERYTHING) | directed_theories(EVERYTHING))


def assert_probability(log, expected):
    assert (log is None) == (expected is None)
    assert log is None or exp(log) == pytest.approx(expected, rel=1e-9, abs=0)


@settings(max_examples=30)
@given(MODELS, st.data())
def test_probabilities(model, data):
    theory, weights = model
    distribution, worlds = Distribution(theory, weights, GROUND), Enumeration(theory)
    formulas = [data.draw(events(theory.signature, EVERYTHING)) for _ in range(3)]
    for event in formulas:
        for premise in TRUE, *formulas:
            assert_probability(
                distribution.log_probability(event, premise), worlds.probability(weights, event, premise)
            )


@given(weighted(theories(EVERYTHING._replace(variables=2))), st.data())
def test_events_that_share_a_lifted_sum(model, data):
    theory, weights = model
    distribution, worlds = Distribution(theory, weights, Options(engine="lifted")), Enumeration(theory)
    ground = events(theory.signature, EVERYTHING._replace(quantifiers=False))
    questions = data.draw(st.lists(st.tuples(ground, ground | st.just(TRUE)), min_size=2, max_size=6))
    with patch.object(conditioning, "_BATCH", 0):
        distribution.prepare(questions)
    for event, premise in questions:
        assert_probability(distribution.log_probability(event, premise), worlds.probability(weights, event, premise))


@given(weighted(theories(EVERYTHING._replace(variables=2))), st.data())
def test_events_counted_among_all_individuals(model, data):
    theory, weights = model
    plan, worlds = plan_theory(theory, Options(engine="lifted")), Enumeration(theory)
    distribution = Distribution(theory, weights, Options(engine="lifted"), plan)
    event, premise = (data.draw(events(theory.signature, EVERYTHING._replace(quantifiers=False))) for _ in range(2))
    with patch.multiple(conditioning, _BATCH=0, _LONG_SECONDS=0):
        assert_probability(distribution.log_probability(event, premise), worlds.probability(weights, event, premise))


def test_evidence_on_two_individuals_where_sums_are_long():
    rules = "(r(X,Y) | a(X), b(Y))[0.6]\n(s(X,Y) | c(X), d(Y))[0.45]\n(a(X) | c(X))[0.7]"
    model = me.parse(f"U = 30 {{anna, bob}}\n{rules}").solve()
    observed = model.observe(["r(anna,bob)", "d(bob)"])
    with patch.multiple(conditioning, _BATCH=0, _LONG_SECONDS=0):
        counted = observed.probability("a(anna)")
    assert not observed.distribution._conditioner._log_weights
    observed.distribution.origin = None
    assert counted == pytest.approx(observed.probability("a(anna)"), rel=1e-10)


def test_an_open_query_takes_a_sum_for_each_individual_and_not_for_each_pair():
    facts = "".join(f"(bird(b{k}))[{(k + 1) / 32}]\n" for k in range(20))
    names = ", ".join(f"b{k}" for k in range(20))
    model = me.parse(f"U = 1000000 {{{names}}}\n(likes(X,Y) | X != Y)[0.3]\n{facts}").solve()
    with patch.object(conditioning, "plan_theory", wraps=conditioning.plan_theory) as planning:
        answer = model.query("likes(X,Y), bird(X), bird(Y)")
    assert planning.call_count < 50
    by_pair = {(one.binding["X"], one.binding["Y"]): one.probability for one in answer.instances}
    assert by_pair["b3", "b7"] == pytest.approx(0.3 * 4 / 32 * 8 / 32, abs=1e-10)


@settings(max_examples=30)
@given(MODELS)
def test_marginals(model):
    theory, weights = model
    worlds = Enumeration(theory)
    logs = Distribution(theory, weights, GROUND).log_marginals(worlds.atoms)
    assert (logs is None) == (worlds.log_z(weights) == -inf)
    for atom, log in zip(worlds.atoms, logs or (), strict=logs is not None):
        np.testing.assert_allclose(np.exp(log), np.bincount(worlds.states[atom], worlds.distribution(weights)))


@settings(max_examples=30)
@given(MODELS, st.data())
def test_most_probable(model, data):
    theory, weights = model
    worlds = Enumeration(theory)
    atoms = data.draw(st.none() | st.lists(st.sampled_from(worlds.atoms), min_size=1, max_size=3, unique=True))
    found = Distribution(theory, weights, GROUND).most_probable(atoms)
    assert (found is None) == (worlds.log_z(weights) == -inf)
    if found:
        states, log = found
        totals = np.zeros([len(theory.signature.states(atom)) for atom in states] + [1])
        np.add.at(
            totals, (*[worlds.states[atom] for atom in states], np.zeros(worlds.count, int)), worlds.weights(weights)
        )
        assert exp(log) == pytest.approx(totals.max())
        assert exp(log) == pytest.approx(totals[(*states.values(), 0)])


@settings(max_examples=30)
@given(directed_theories(EVERYTHING), st.data())
def test_exact_probability(theory, data):
    event, premise = (data.draw(events(theory.signature, EVERYTHING)) for _ in range(2))
    worlds = Enumeration(theory)
    base = worlds.base * worlds.holds(premise)
    expected = Fraction(base[worlds.holds(event)].sum()) / base.sum() if base.any() else None
    assert Distribution(theory, np.zeros(0), GROUND).exact_probability(event, premise) == expected


@settings(max_examples=30)
@given(MODELS, st.data())
def test_cases(model, data):
    theory, weights = model
    worlds = Enumeration(theory)
    event, premise = (data.draw(events(theory.signature, EVERYTHING)) for _ in range(2))
    columns = data.draw(st.lists(st.sampled_from(worlds.atoms), max_size=3, unique=True))
    rows = np.random.default_rng(0).integers(-1, 2, (6, len(columns)))
    both, alone = Distribution(theory, weights, GROUND).log_cases(event, premise, columns, rows)
    values = worlds.weights(weights)
    values = values / (values.sum() or 1) * worlds.holds(premise)
    for row, found in zip(rows, np.exp([both, alone]).T, strict=True):
        agree = np.all([(worlds.states[atom] == s) | (s < 0) for atom, s in zip(columns, row, strict=True)], axis=0)
        np.testing.assert_allclose(found, [(values * agree) @ worlds.holds(event), (values * agree).sum()])


@given(weighted(theories(EVERYTHING._replace(variables=2))), st.data())
def test_lifted_cases_that_are_alike(model, data):
    theory, weights = model
    event = data.draw(events(theory.signature, EVERYTHING._replace(variables=2)))
    columns = data.draw(st.lists(st.sampled_from(Enumeration(theory).atoms), max_size=3, unique=True))
    rows = np.array(list(product([-1, 0, 1], repeat=len(columns))), dtype=int)
    lifted, ground = (Distribution(theory, weights, Options(engine)) for engine in ("lifted", "ground"))
    found, expected = (np.exp(one.log_cases(event, TRUE, columns, rows)) for one in (lifted, ground))
    np.testing.assert_allclose(found, expected)


@settings(max_examples=30)
@given(MODELS)
def test_samples(model):
    theory, weights = model
    worlds = Enumeration(theory)
    draws = Distribution(theory, weights, GROUND).sample(worlds.atoms, 2000, seed=1)
    assert (draws is None) == (worlds.log_z(weights) == -inf)
    if draws is not None:
        numbers = np.ravel_multi_index(draws.T, [len(theory.signature.states(atom)) for atom in worlds.atoms])
        expected = worlds.distribution(weights)
        assert expected[numbers].all()
        shares = np.bincount(numbers, minlength=worlds.count) / len(numbers)
        assert abs(np.cumsum(shares - expected)).max() < 0.055  # Kolmogorov's bound at 1e-5


@settings(max_examples=30)
@given(weighted(theories(EVERYTHING)), st.data())
def test_slopes(model, data):
    theory, weights = model
    event, premise = (data.draw(events(theory.signature, EVERYTHING)) for _ in range(2))
    if Enumeration(theory).probability(weights, event, premise):
        both, alone = (Enumeration(theory.given(f)).expected_counts(weights) for f in (event & premise, premise))
        for scale in 1, 1e6:
            slopes = Distribution(theory, weights, GROUND).slopes(event, premise, scale * np.eye(len(weights)))
            np.testing.assert_allclose(slopes / scale, both - alone, atol=1e-9)


def definitions(join, count=300):
    """Each defined proposition joins three random roots, which makes the treewidth far too large.

    The first joins all the others.
    """
    predicates = [Predicate(f"p{i}") for i in range(2 * count)]
    roots, defined = [p() for p in predicates[:count]], [p() for p in predicates[count:]]
    inputs = {atom: Random(i).sample(roots, 3) for i, atom in enumerate(defined)}
    inputs[defined[0]] = defined[1:]
    tables = [Table((root,), np.array([0.25, 0.75]), (), Origin("a root"), directed=True) for root in roots]
    tables += [Table((join(tuple(inputs[a])), a), np.eye(2), (), Origin("a gate"), directed=True) for a in defined]
    return Theory(Signature({}, {p.name: p for p in predicates}), tables=tuple(tables)), inputs


NARROW = Options(engine="ground", max_memory=1 << 16)


def test_conjunctions_under_positive_evidence_need_no_elimination():
    theory, inputs = definitions(And)
    everything, *defined = inputs
    observed = Distribution(theory._replace(facts=dict.fromkeys(defined[:30], 1)), np.zeros(0), NARROW)
    known, needed = ({root for atom in atoms for root in inputs[atom]} for atoms in (defined[:30], defined))
    expected = 0.75 ** len(needed - known)
    assert_probability(observed.log_probability(everything), expected)
    assert_probability(observed.log_probability(~everything), 1 - expected)
    states, log_weight = observed.most_probable()
    assert set(states.values()) == {1}
    assert log_weight == pytest.approx(300 * np.log(0.75))


def test_the_complement_of_a_nearly_certain_conjunction_keeps_its_digits():
    theory, inputs = definitions(And)
    rare = Fraction(1, 10**30)
    priors = tuple(table._replace(values=np.array([rare, 1 - rare])) for table in theory.tables[:300])
    distribution = Distribution(theory._replace(tables=priors + theory.tables[300:]), np.zeros(0), NARROW)
    everything, *defined = inputs
    assert_probability(distribution.log_probability(~everything), 1e-30 * len({r for a in defined for r in inputs[a]}))


def test_the_most_probable_world_of_disjunctions_needs_no_elimination():
    states, log_weight = Distribution(definitions(Or)[0], np.zeros(0), NARROW).most_probable()
    assert set(states.values()) == {1}
    assert log_weight == pytest.approx(300 * np.log(0.75))


def test_what_is_separated_from_the_query_need_not_fit():
    x, y = Variable("X", "U"), Variable("Y", "U")
    p, q = Predicate("p", ("U",)), Predicate("q")
    features = Schema.of(p(x) & p(y), Origin("wide")), Schema.of(q(), Origin("narrow"))
    theory = Theory(Signature({"U": Sort("U", (), 60)}, {"p": p, "q": q}), features=features)
    distribution = Distribution(theory, np.array([0.1, np.log(3)]), GROUND)
    assert_probability(distribution.log_probability(q()), 0.75)
    with pytest.raises(TooLargeError, match="wide"):
        distribution.log_probability(p("U#1"))
