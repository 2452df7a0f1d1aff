"""Numerical stress: `python tests/stress.py 5000` solves that many generated knowledge bases and checks each answer.

Probabilities lie near 0 and 1, rules repeat or nearly conflict, and sizes reach a million. In half of the bases the
probabilities are those of a hidden distribution, so a model is known to exist. Every conditional of a solved base is
queried back, and small bases are also compared with the literal enumeration. With `--averaging`, the same bases are
read under that semantics, which is not convex and has no such reference.
"""

import sys
from collections import Counter
from fractions import Fraction
from itertools import permutations
from math import exp, log, prod
from random import Random
from time import process_time

from literal import Literal, entropy

import me_reasoner as me

SIZES = [2, 3, 3, 3, 5, 10, 30, 100, 1000, 10_000, 1_000_000, 1_000_000]
ORDINARY = [Fraction(k, 20) for k in range(1, 20)]
EXTREME = [Fraction(1, 10**k) for k in (2, 3, 6, 9, 12)]


def probability(random):
    if random.random() < 0.75:
        return random.choice(ORDINARY)
    small = random.choice(EXTREME)
    return random.choice([small, 1 - small])


def literals(random, terms, count):
    """Distinct atoms, each with a sign."""
    atoms = [f"{name}({term})" for name in "pq" for term in terms] + [f"r({a},{b})" for a, b in permutations(terms, 2)]
    atoms = atoms + ["s"] * (random.random() < 0.2)
    return [(atom, random.random() < 0.7) for atom in random.sample(atoms, min(count, len(atoms)))]


def hidden_distribution(random):
    """A mixture of distributions with independent atoms: the probability of some literals."""
    parts = [(probability(random), {name: probability(random) for name in "pqrs"}) for _ in range(random.randint(1, 2))]
    return lambda some: sum(
        share * prod(chance[atom[0]] if sign else 1 - chance[atom[0]] for atom, sign in some) for share, chance in parts
    )


def generated(seed):
    """The text of a base, its semantics, its rules, and whether it is known to have a model."""
    random = Random(seed)
    hidden = hidden_distribution(random) if random.random() < 0.5 else None
    rules = []
    for _ in range(random.randint(1, 4)):
        terms = random.choice([["X"], ["X"], ["X", "Y"], ["X", "Y"], ["X", "Y"], ["X", "a"], ["a"]])
        conclusion, *premise = literals(random, terms, random.randint(1, 3))
        texts = [atom if sign else f"!{atom}" for atom, sign in (conclusion, *premise)]
        if len(terms) == 2 and all(any(term in text for text in texts) for term in terms):
            texts.append(" != ".join(terms))
        stated = hidden([conclusion, *premise]) / hidden(premise) if hidden else probability(random)
        if not hidden and random.random() < 0.1:
            stated = Fraction(random.randint(0, 1))
        rules.append((texts[0] + (" | " + ", ".join(texts[1:])) * (len(texts) > 1), stated))
    if random.random() < 0.3:  # the same rule about the opposite conclusion, or one that nearly is
        text, stated = random.choice(rules)
        gap = 0 if hidden else random.choice([0, *EXTREME]) * stated * (1 - stated)
        rules.append((f"!{text}", 1 - stated + gap))
    size = random.choice(SIZES)
    lines = [f"U = {size} {{a}}", "type(p(U))", "type(q(U))", "type(r(U,U))", "type(s)"]
    lines += [f"({text})[{stated}]" for text, stated in rules]
    return "\n".join(lines), random.choice(["aggregating", "aggregating", "grounding"]), rules, hidden is not None


def outcome(seed, averaging=False):
    """Raises AssertionError for a wrong answer."""
    text, semantics, rules, consistent = generated(seed)
    base, semantics = me.parse(text), "averaging" if averaging else semantics
    # The enumeration works in floats, so it is asked only where they are enough.
    small = base.signature.sorts["U"].size == 2 and all(stated.denominator <= 1000 for _, stated in rules)
    small &= not averaging
    try:
        model = base.solve(semantics=semantics)
    except me.UnconvergedError:
        return "unconverged"
    except me.InconsistentError:
        assert not consistent, "a base with a model was called inconsistent"
        assert not small or Literal(base.knowledge, semantics, "universal").maximum() is None
        return "inconsistent"
    for query, stated in rules:
        answer = model.query(query)
        assert abs(answer.probability - stated) < 1e-9, f"{query} came back as {answer.probability}"
        assert not stated or abs(exp(answer.log_probability - log(stated)) - 1) < 1e-8
    if small:
        assert abs(model.entropy - entropy(Literal(base.knowledge, semantics, "universal").maximum())) < 1e-6
    return "solved"


if __name__ == "__main__":
    tally, averaging = Counter(), "--averaging" in sys.argv
    for seed in range(*map(int, filter(str.isdigit, sys.argv[1:]))):
        start = process_time()
        try:
            result = outcome(seed, averaging)
        except AssertionError as error:
            result = f"WRONG: {error}"
        tally[result.partition(":")[0]] += 1
        if result not in ("solved", "inconsistent") or process_time() - start > 3:
            text, semantics, *_ = generated(seed)
            semantics = "averaging" if averaging else semantics
            print(f"seed {seed}, {semantics}, {process_time() - start:.1f} s: {result}\n{text}\n", flush=True)
    print(dict(tally))
    sys.exit(tally["WRONG"] > 0 or tally["unconverged"] * 1000 > tally.total())
