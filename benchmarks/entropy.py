"""Maximum-entropy queries, as ratios within one run: `python benchmarks/entropy.py [SEED]`.

The seed draws the probabilities; without one they are those of the bases in kb/.
"""

import sys
from itertools import product
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
from timing import COMMAND, IMPORT_NUMPY, call_seconds, print_table, process_usage

import me_reasoner as me

ZOO = """universe = {size} {{clyde, fred, giddy{more}}}
(likes(X,Y) | elephant(X), keeper(Y))[{0}]
(likes(X,fred) | elephant(X))[{1}]
(likes(clyde,fred))[1]
"""
ZOO_QUERIES = ["likes(giddy,dave) | elephant(giddy), keeper(dave)", "likes(giddy,fred) | elephant(giddy)"]
COLD = """Person = {size} {{anna, bob}}
(cold(X))[{0}]
(cold(X) | susceptible(X))[{1}]
(cold(X) | contact(X,Y), cold(Y), X != Y)[{2}]
(contact(X,Y) | contact(Y,X), X != Y)[1]
(contact(X,X))[0]
"""
COLD_QUERIES = ["cold(anna) | cold(bob)", "contact(anna,bob), cold(bob)"]
TOWN = """U = 1000000 {anna, bob}
(smokes(X))[0.3]
(drinks(X) | smokes(X))[0.6]
(cancer(X) | smokes(X))[0.2]
(old(X))[0.25]
(cancer(X) | old(X), drinks(X))[0.3]
(rich(X) | old(X))[0.4]
(happy(X) | rich(X), !cancer(X))[0.8]
(friends(X,Y) | X != Y)[0.1]
(smokes(Y) | friends(X,Y), smokes(X), X != Y)[0.4]
(employs(X,Y) | rich(X), !old(Y), X != Y)[0.05]
"""
KEEPERS = """U = 1000 {anna, bob}
(exists Y: (keeps(Y,X)))[1]
(keeps(Y,X))[0.003]
(likes(X,Y) | keeps(Y,X))[0.9]
(elephant(X))[0.3]
(elephant(X) | keeps(Y,X), keeper(Y))[0.5]
"""


def propositions(count, random):
    """Two rules for nearly every proposition, each with two premises among the nine before it."""
    lines = []
    for head in range(9, count):
        first, second, third = (f"s{k}" for k in random.sample(range(head - 9, head), 3))
        premises = f"{first}, {second}", f"!{first}, {random.choice(['', '!'])}{third}"
        lines += [f"(s{head} | {premise})[{random.randint(10, 90) / 100}]" for premise in premises]
    random.shuffle(lines)
    return "\n".join(lines)


def large_bases(cold, random):
    """Each is a name, a base and a query."""
    yield "10,000 conditionals", propositions(5009, random), "s77"
    facts = "".join(f"({'!' * (k % 4 == 0)}bird(b{k}))[1]\n" for k in range(100_000))
    yield "100,000 facts", f"(flies(X) | bird(X))[0.9]\n{facts}", "flies(b1)"
    names = ", ".join(f"p{k}" for k in range(50))
    facts = "".join(f"(cold(p{k}))[{(30 + k) / 1000}]\n" for k in range(50))
    text = COLD.format(*cold, size=10**6).replace("bob", names) + facts
    yield "cold of 1,000,000 with 50 different soft facts", text, "cold(anna)"
    yield "the same, an open query with 2,602 groups", text, "contact(X,Y)"
    facts = "".join(f"(elephant(p{k}))[{(20 + k) / 100}]\n" for k in range(50))
    for size in 100, 10**6:
        text = ZOO.format(0.9, 0.3, size=size, more=f", {names}") + facts
        yield f"zoo of {size:,} with 50 different soft facts", text, "keeper(p7)"
    yield "six unary and two binary predicates, 1,000,000", TOWN, "cancer(anna) | friends(anna,bob), smokes(bob)"
    yield "everyone of 1,000 has a keeper", KEEPERS, "keeper(anna)"


def plain_zoo(general, special):
    """The zoo of three as anyone would write it in cvxpy: one variable for each of the 2^15 worlds."""
    import cvxpy  # not before the other processes have run, which would inherit its memory

    worlds = np.array(list(product([0, 1], repeat=15)))
    elephant, keeper, likes = worlds[:, :3], worlds[:, 3:6], worlds[:, 6:].reshape(-1, 3, 3)
    p = cvxpy.Variable(len(worlds), nonneg=True)
    constraints = [
        cvxpy.sum(p) == 1,
        (elephant[:, :, None] * keeper[:, None, :] * (likes - general)).sum(axis=(1, 2)) @ p == 0,
        (elephant * (likes[:, :, 1] - special)).sum(axis=1) @ p == 0,
        likes[:, 0, 1] @ p == 1,
    ]
    cvxpy.Problem(cvxpy.Maximize(cvxpy.sum(cvxpy.entr(p))), constraints).solve()
    return (elephant[:, 2] * likes[:, 2, 1]) @ p.value / (elephant[:, 2] @ p.value)


def main(seed):
    random = Random(seed or 0)
    zoo, cold = (0.9, 0.3), (0.05, 0.1, 0.6)
    if seed:
        zoo, cold = ([round(p * random.uniform(0.7, 1.1), 3) for p in stated] for stated in (zoo, cold))
    with TemporaryDirectory() as folder:

        def whole(text, *arguments, repeats=5):
            Path(folder, "kb.rpcl").write_text(text)
            return process_usage([COMMAND, "query", str(Path(folder, "kb.rpcl")), *arguments], repeats)

        numpy = process_usage(IMPORT_NUMPY, 9)[0]
        zoo_10, zoo_large = (whole(ZOO.format(*zoo, size=n, more=", dave"), *ZOO_QUERIES) for n in (10, 10**6))
        cold_10, cold_large = (whole(COLD.format(*cold, size=n), *COLD_QUERIES) for n in (10, 10**6))
        rules = whole(propositions(300, random), "s6", "s231", "s255")[0]
        large = {work: whole(text, query, repeats=1)[0] for work, text, query in large_bases(cold, random)}

    text = ZOO.format(*zoo, size=3, more="")
    ours = call_seconds(lambda: me.parse(text).solve().probability(ZOO_QUERIES[1]), 5)
    plain = call_seconds(lambda: plain_zoo(*zoo), 2)
    rows = [
        ("zoo of 10, whole process", zoo_10[0], "`import numpy`", numpy, "4"),
        (f"zoo of 1,000,000, whole process ({zoo_large[1]:.0f} MB)", zoo_large[0], "zoo of 10", zoo_10[0], "3"),
        (f"cold of 1,000,000, whole process ({cold_large[1]:.0f} MB)", cold_large[0], "cold of 10", cold_10[0], "3"),
        ("zoo of 3, parse to answer", ours, "plain cvxpy", plain, "0.05"),
        ("300 propositions, 582 rules, whole process", rules, "zoo of 10", zoo_10[0], "10"),
        *((f"{work}, whole process", seconds, "zoo of 10", zoo_10[0], "") for work, seconds in large.items()),
    ]
    print_table(
        ["Work", "Seconds", "Against", "Ratio", "Goal"],
        [(work, f"{time:.3f}", other, f"{time / theirs:.3g}", goal) for work, time, other, theirs, goal in rows],
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else None)
