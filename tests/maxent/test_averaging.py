from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from literal import Literal, entropy, put
from scipy.optimize import minimize
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import softmax

import me_reasoner as me
from me_reasoner.engines.distribution import Distribution
from me_reasoner.engines.plan import Options
from me_reasoner.logic.formulas import TRUE, Atom

CHANCES = ["0.05", "0.2", "0.3", "0.5", "0.7", "0.9", "0.99", "0.1, 0.3", "0.6, 0.8"]
BIRDS = "(flies(X) | bird(X))[0.9]; (flies(X) | penguin(X))[0.01]; (bird(X) | penguin(X))[1]; (penguin(opus))[1]"
PENGUINS = (
    "A = {a, b}; (bird(a))[1]; (flies(X) | bird(X))[0.9]; (flies(X) | penguin(X))[0.2]; (bird(X) | penguin(X))[0.9]"
)


def solved(text, **options):
    return me.parse(text.replace("; ", "\n")).solve(semantics="averaging", **options)


@st.composite
def means(draw):
    """Rules with premises, and facts that tell individuals apart, so that the rules have several orbits."""

    def literal(predicate, terms):
        return f"{draw(st.sampled_from(['', '', '!']))}{predicate}({draw(st.sampled_from(terms))})"

    def rule(first, second, chances):
        conclusion, premise = draw(st.permutations("pq"))
        premise = f" | {literal(premise, second)}" if second else ""
        return f"({literal(conclusion, first)}{premise})[{draw(st.sampled_from(chances))}]"

    rules = [rule("X", "XXXY", CHANCES) for _ in range(draw(st.integers(1, 2)))]
    facts = [
        rule("aabX", draw(st.sampled_from(["", "", "ab"])), [*CHANCES, "1"]) for _ in range(draw(st.integers(1, 2)))
    ]
    return "; ".join([f"U = {draw(st.integers(2, 3))} {{a, b}}; type(p(U)); type(q(U))", *rules, *facts])


class Averaging(Literal):
    """The definition, over the worlds, and a general optimiser."""

    def __init__(self, text):
        super().__init__(me.parse(text.replace("; ", "\n")).knowledge, "averaging")

    def misses(self, distribution):
        """How far each mean lies above its least value and below its greatest."""
        found = []
        for k, conditional in self.conditionals.items():
            verified, falsified = (np.array(self.counted[k]) @ distribution).T
            mean = np.mean(verified / np.maximum(verified + falsified, 1e-300))
            found += [mean - float(conditional.probability.low), float(conditional.probability.high) - mean]
        return np.array(found)

    def classes(self):
        """Worlds that differ by swapping interchangeable individuals share a number."""
        number = {world: i for i, world in enumerate(zip(*self.states.values(), strict=True))}
        images = [range(self.count)]
        for one, other in combinations(self.members["U"], 2):
            swap = {one: other, other: one}
            swapped = {
                replace(s, conclusion=put(s.conclusion, swap), premise=put(s.premise, swap)) for s in self.statements
            }
            if swapped == set(self.statements):
                columns = [self.states[p, tuple(swap.get(t, t) for t in terms)] for p, terms in self.states]
                images.append([number[world] for world in zip(*columns, strict=True)])
        edges = np.tile(images[0], len(images)), np.concatenate(images)
        return connected_components(coo_array((np.ones(len(edges[0])), edges)))[1]

    def best(self, starts):
        """The greatest entropy found with every premise clearly possible, or None."""
        remaining, best = self.remaining(), None
        kinds = np.unique(self.classes()[remaining], return_inverse=True)[1]
        premises = np.array([v | f for own in self.counted.values() for v, f in own])

        def distribution(logs):
            result = np.zeros(self.count)
            result[remaining] = softmax(logs[kinds])
            return result

        limits = {"type": "ineq", "fun": lambda logs: self.misses(distribution(logs)) + 1e-9}
        for seed in range(starts if remaining.any() else 0):
            start = np.random.default_rng(seed).normal(0, seed, kinds.max() + 1)
            logs = minimize(lambda x: -entropy(distribution(x)), start, constraints=limits, options={"maxiter": 40}).x
            found = distribution(logs)
            if self.misses(found).min() > -1e-6 and (premises @ found).min() > 1e-4:
                best = max(best or 0, entropy(found))
        return best

    def distribution_of(self, model):
        columns = [Atom(*key) for key in self.states]
        ground = Distribution(model.prior.theory, model.prior.weights, Options("ground"))
        return np.exp(ground.log_cases(TRUE, TRUE, columns, np.array(list(self.states.values())).T)[0])


def check_against_the_definition(text, engine, starts=2):
    literal = Averaging(text)
    rival = literal.best(starts)
    try:
        model = solved(text, engine=engine)
    except me.InconsistentError:
        assert rival is None
        return
    distribution = literal.distribution_of(model)
    assert literal.misses(distribution).min() > -1e-9
    assert model.entropy == pytest.approx(entropy(distribution), abs=1e-8)
    assert model.entropy >= (rival or 0) - 1e-4


@settings(max_examples=12)
@given(means(), st.sampled_from(["ground", "lifted"]))
def test_no_literal_search_does_better(text, engine):
    check_against_the_definition(text, engine)


def test_the_best_of_several_maxima_is_found_and_not_called_proven():
    model = solved(PENGUINS)
    assert model.entropy == pytest.approx(2.0143325, abs=1e-6)  # another maximum lies at 1.838
    assert not model.solution.proven


def test_a_maximum_that_the_first_start_misses():
    model = solved("U = 3 {a, b}; (r(X) | p(X))[0.1]; (p(X) | r(X))[0.3]; (q(b))[0.99]")
    assert model.entropy == pytest.approx(4.886395, abs=1e-6)  # the first start ends at 4.850 or 4.875


@pytest.mark.parametrize(
    "text",
    [
        "U = 3 {a}; (q(X) | p(X))[0.8]; (q(a))[1]",  # one orbit is certain, and one is left
        "U = 3 {a}; (q(X) | p(X))[0.1, 0.9]; (p(a))[0.3]",  # the mean does not bind
    ],
)
def test_a_convex_problem_has_a_proven_maximum(text):
    assert solved(text).solution.proven


@pytest.mark.parametrize(
    "text",
    [
        "U = 3 {a}; (q(X) | p(X))[0.3]; (q(a))[1]",
        "U = 4 {a, b}; (q(X) | p(X))[0.3]; (q(X) | p(X))[0.3001]; (p(a))[0.2]; (p(b))[0.4]",
        "U = 1000000 {a}; (q(X) | p(X))[0.3]; (!q(X) | p(X))[0.6]; (p(a))[0.2]",
        "U = 2 {a}; (q(X) | p(X))[0.9]; (q(a) | p(a))[0.7]",
        "U = 10 {a}; (p(X) | p(Y))[0.3]; (p(X))[0.4]; (p(a))[0.2]",
        "U = 2 {a}; (q(X) | p(X))[0.9]; (p(X))[0.9]; (q(X))[0.1]; (p(a))[0.85]",
    ],
)
def test_inconsistency_is_proven(text):
    with pytest.raises(me.InconsistentError):
        solved(text)


@pytest.mark.parametrize("engine", ["ground", "lifted"])
@pytest.mark.parametrize(
    ("text", "impossible"),
    [
        ("U = {a, b}; (q(X) | p(X))[0.9]; (q(a) | p(a))[0.8]", "p(b), !q(b)"),
        ("U = {a, b}; (q(X) | p(X))[0.5]; (q(a))[1]", "p(b), q(b)"),
        (
            "U = 3 {a}; type(m(U)) = {x, y, z}; type(p(U)); (m(X)=x | p(X))[0.3]; (m(X)=y | p(X))[0.7]; (p(a))[0.1]",
            "p(a), m(a) = z",
        ),
    ],
)
def test_zeros_that_a_mean_implies_are_exact(text, impossible, engine):
    assert solved(text, engine=engine).probability(impossible) == 0


def test_a_supremum_that_no_distribution_reaches_gives_no_number():
    # Entropy keeps rising as p dies out, but a premise must stay possible.
    text = "U = 3 {a}; (e(X) | !p(Y))[0.1]; (!e(X) | p(Y))[0.05]; (e(X))[0.1]; (p(a) | e(a))[1]"
    with pytest.raises((me.UnconvergedError, me.InconsistentError)):
        solved(text)


@pytest.mark.parametrize("size", [3, 1_000_000])
def test_a_redundant_mean_changes_nothing(size):
    text = f"U = {size} {{a}}; (q(X) | p(X))[0.8]; (p(a))[0.1]"
    again = solved(f"{text}; (!q(X) | p(X))[0.2]")
    assert again.probability("q(a)") == pytest.approx(solved(text).probability("q(a)"), abs=1e-9)


def test_birds_of_a_million():
    model = solved(f"Animal = 1000000 {{tweety, opus}}; {BIRDS}")
    assert model.probability("flies(X) | penguin(X)") == pytest.approx(0.01, abs=1e-10)
    assert model.probability("flies(X) | bird(X)") == pytest.approx(0.9, abs=1e-10)
    assert model.probability("flies(opus)") == pytest.approx(0.74683, abs=1e-5)


def test_astronomically_rare_premises():
    model = solved("U = 100000 {a}; (r(X,Y) | p(X), X != Y)[0.9]; (p(a))[1]")
    assert model.probability("r(X,Y) | p(X), X != Y") == pytest.approx(0.9, abs=1e-10)
    assert model.query("p(X) | X != a").log_probability < -10_000


def test_a_premise_that_strict_rules_make_rare():
    model = solved("U = 1000000 {a}; (r(Y,X) | !r(X,Y), q(X), X != Y)[1]; (p(X) | q(X))[0.8]; (s(a))[0.4]")
    assert model.probability("p(X) | q(X)") == pytest.approx(0.8, abs=1e-10)


def test_too_many_orbits_are_refused():
    facts = "; ".join(f"(p(n{i}))[{i}/40]" for i in range(1, 37))
    with pytest.raises(me.TooLargeError, match="kinds of instance"):
        solved(f"(r(X,Y) | s(X,Y))[0.9]; {facts}")


def test_cvxpy_confirms_the_maximum():
    assert solved(PENGUINS, solver="cvxpy").entropy == pytest.approx(solved(PENGUINS).entropy, abs=1e-8)
