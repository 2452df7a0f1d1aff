from fractions import Fraction
from math import log
from types import SimpleNamespace

import numpy as np
import pytest
from stress import outcome

import me_reasoner as me
from me_reasoner.maxent.certainty import _exceeds

COLD = """Person = {size} {{anna, bob}}
(cold(X))[{0}]
(cold(X) | susceptible(X))[{1}]
(cold(X) | contact(X,Y), cold(Y), X != Y)[{2}]
(contact(X,Y) | contact(Y,X), X != Y)[1]
(contact(X,X))[0]
"""


@pytest.mark.parametrize("seed", range(60))
def test_stress(seed):
    assert outcome(seed) != "unconverged"


@pytest.mark.parametrize("seed", [890, 2027, 3496, 3977, 4976, 5770, 14413, 16026, 18894, 30366, 43859, 52609])
def test_walls_redundancies_and_flat_multipliers(seed):
    assert outcome(seed) == "solved"


def test_a_refutation_that_needs_huge_multipliers():
    assert outcome(35454) == "inconsistent"


def test_a_jacobian_too_flat_for_floats_does_not_settle():
    jacobian = np.array([[Fraction(1, 10**400)]], dtype=object)
    assert not _exceeds(SimpleNamespace(precision=700, size=1), jacobian, 1e-140)


@pytest.mark.parametrize("size", [1000, 10**6, 10**9])
def test_a_mixture_meets_its_constraints(size):
    model = me.parse(COLD.format(0.02, 0.41, 0.11, size=size)).solve()
    assert model.probability("cold(anna)") == pytest.approx(0.02, abs=1e-10)
    assert model.probability("cold(anna) | contact(anna,bob), cold(bob)") == pytest.approx(0.11, abs=1e-10)


def test_rare_premises_that_are_mixtures_themselves():
    zoo = "U = 1000000\n(likes(X,Y) | elephant(X), keeper(Y))[0.24]\n(likes(X,fred) | elephant(X))[0.23]"
    model = me.parse(zoo.replace("1000000", "1000000 {fred}")).solve()
    assert model.probability("likes(X,Y) | elephant(X), keeper(Y)") == pytest.approx(0.24, abs=1e-9)
    assert model.probability("likes(X,fred) | elephant(X)") == pytest.approx(0.23, abs=1e-9)


@pytest.mark.parametrize("digits", [8, 12, 30])
def test_a_near_zero_is_not_a_zero(digits):
    model = me.parse(f"(a)[0.5]\n(a, b)[0.4{'9' * (digits - 1)}]").solve()
    assert model.query("a, !b").log_probability == pytest.approx(-digits * log(10), abs=1e-6)


def test_a_near_redundancy_is_inconsistent():
    with pytest.raises(me.InconsistentError):
        me.parse("(a)[0.3]\n(!a)[0.70000000000000000001]").solve()


@pytest.mark.parametrize("size", [20, 10**6])
def test_what_only_a_few_individuals_can_do_is_inconsistent_for_many(size):
    """At most n / 4(n - 1) of the pairs can be one with and one without the property."""
    text = "U = {} {{a, b}}\n(p(X), !p(Y) | X != Y)[0.3]"
    assert me.parse(text.format(3)).solve().probability("p(a), !p(b)") == pytest.approx(0.3, abs=1e-9)
    with pytest.raises(me.InconsistentError):
        me.parse(text.format(size)).solve()


def test_a_base_that_needs_many_individuals():
    model = me.parse("U = 100000 {a, b}\n(p(X))[0.001]\n(p(a))[1]").solve()
    assert model.probability("p(b)") == pytest.approx(99 / 99999, rel=1e-9)


def test_everyone_has_a_keeper():
    model = me.parse("U = 1000 {a, b}\n(exists Y: (keeps(Y,X)))[1]\n(keeps(Y,X))[0.002]").solve()
    assert model.probability("keeps(a,b)") == pytest.approx(0.002, rel=1e-9)
    assert model.probability("exists Y: (keeps(Y,a))") == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("engine", ["ground", "lifted"])
def test_huge_multipliers_that_offset_each_other(engine):
    model = me.parse("U = 3\n(p(X) | q(X))[1e-9]\n(p(X))[1e-9]\n(q(X) | p(X))[0.75]").solve(engine=engine)
    assert max(model.weights.values()) > 1e8
    assert model.probability("q(X) | p(X)") == pytest.approx(0.75, abs=1e-12)


def test_many_soft_facts_among_a_million():
    facts = "".join(f"(cold(p{k}))[0.0{k + 30}]\n" for k in range(8))
    names = ", ".join(f"p{k}" for k in range(8))
    model = me.parse(COLD.format(0.05, 0.1, 0.6, size=10**6).replace("anna, bob", names) + facts).solve()
    assert model.probability("cold(p7)") == pytest.approx(0.037, abs=1e-10)
    assert model.probability("cold(X) | contact(X,Y), cold(Y), X != Y") == pytest.approx(0.6, abs=1e-9)


def test_sorts_of_different_sizes():
    """The multipliers grow with the smaller sort, and stop when it does."""
    model = me.parse(
        """Elephant = 1000000 {clyde}
        Keeper = 5000 {fred}
        type(likes(Elephant, Keeper))
        type(calm(Elephant))
        type(kind(Keeper))
        (likes(X,Y) | calm(X), kind(Y))[0.9]
        (calm(X))[0.5]
        (kind(Y))[0.7]"""
    ).solve()
    assert model.probability("kind(fred)") == pytest.approx(0.7, abs=1e-9)
    assert model.probability("likes(clyde,fred) | calm(clyde), kind(fred)") == pytest.approx(0.9, abs=1e-9)
