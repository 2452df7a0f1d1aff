"""A part of a theory whose anonymous atoms no other part mentions, summed into a table over the global atoms it reads.

The ground engine sums out one individual of each block and one pair of each two parties; the tally does the rest.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from me_reasoner.engines.arithmetic import Jets
from me_reasoner.engines.ground.graph import FactorGraph
from me_reasoner.engines.ground.summation import Sum, Summation
from me_reasoner.engines.lifted.cells import Layout, kinds_of
from me_reasoner.engines.lifted.extras import Rests
from me_reasoner.engines.lifted.indexing import Scatter, distinct_rows
from me_reasoner.engines.lifted.profiles import commonest_profile
from me_reasoner.engines.lifted.residues import Residues
from me_reasoner.engines.lifted.rules import Rule
from me_reasoner.engines.lifted.shatter import Shattering, first, second
from me_reasoner.engines.lifted.tally import Tally
from me_reasoner.engines.plan import Array
from me_reasoner.errors import TooLargeError
from me_reasoner.logic.formulas import Atom, Group, Variable
from me_reasoner.logic.rewriting import atoms
from me_reasoner.logic.signature import Signature

_MAX_ENTRIES = 1 << 22  # of a table that is kept over cells and global states
_MAX_CELLS = 256
Parties = tuple[Group, Group]


class Network(NamedTuple):
    """The factors on one individual or one pair, summed down to the atoms in `keep`."""

    summation: Summation
    keep: list[Atom]


class Pass(NamedTuple):
    """One evaluation, with what the way back needs."""

    value: Array  # by state of the boundary
    sums: list[Sum]
    weights: Array
    pairs: Array
    tables: list[Array]
    rests: Rests


def graph_of(rules: Iterable[Rule], signature: Signature) -> FactorGraph:
    graph = FactorGraph(signature)
    for rule in rules:
        if rule.values is not None:
            graph.weigh(rule.columns, rule.values)
        elif rule.feature is not None:
            graph.count(rule.columns[0], rule.feature)
        else:
            graph.require(rule.columns[0])
    return graph


def placeholders(atom: Atom) -> set[Variable]:
    return {term for term in atom.terms if isinstance(term, Variable)}


def with_placeholder(atom: Atom, placeholder: Variable) -> Atom:
    return Atom(atom.predicate, tuple(placeholder if isinstance(term, Variable) else term for term in atom.terms))


def components(shattering: Shattering, factors: Array, gauges: int, max_memory: int) -> list["Component"]:
    """`factors` are the features' residues, of which the last are `gauges`."""
    leader: dict[Hashable, Hashable] = {}

    def find(key: Hashable) -> Hashable:
        while (above := leader.setdefault(key, key)) != key:
            leader[key] = leader[above]
            key = leader[key]
        return key

    def patterns(rule: Rule) -> list[Hashable]:
        found = (atom for atom in atoms(*rule.columns) if placeholders(atom))
        return [(with_placeholder(atom, first("")), len(placeholders(atom))) for atom in found] or [None]

    placed = [
        (place, rule, patterns(rule))
        for places in (shattering.units, shattering.pairs)
        for place, rules in places.items()
        for rule in rules
    ]
    for _, _, keys in placed:
        for key in keys[1:]:
            leader[find(key)] = find(keys[0])
    parts: dict[Hashable, tuple[dict[Group, list[Rule]], dict[Parties, list[Rule]]]] = {}
    for place, rule, keys in placed:
        units, pairs = parts.setdefault(find(keys[0]), (defaultdict(list), defaultdict(list)))
        (units[place] if isinstance(place, Group) else pairs[place]).append(rule)
    return [Component(shattering, units, pairs, factors, gauges, max_memory) for units, pairs in parts.values()]


class Component:
    def __init__(
        self,
        shattering: Shattering,
        units: dict[Group, list[Rule]],
        pairs: dict[Parties, list[Rule]],
        factors: Array,
        gauges: int,
        max_memory: int,
    ) -> None:
        signature, party_of = shattering.signature, shattering.party_of
        self._signature = signature
        self.origin = next(rule.origin for rules in (*pairs.values(), *units.values()) for rule in rules)
        unit_atoms = {block: _atoms(rules) for block, rules in units.items()}
        pair_atoms = {parties: _atoms(rules) for parties, rules in pairs.items()}
        everything = [atom for found in (*pair_atoms.values(), *unit_atoms.values()) for atom in found]
        self.boundary = [atom for atom in dict.fromkeys(everything) if not placeholders(atom)]
        witnesses = [
            witness for witness in shattering.witnesses if any(a.predicate == witness.predicate for a in everything)
        ]

        # An individual's state is that of its atoms which pairs read, or which are counted as witnesses.
        touched: dict[Group, dict[Atom, None]] = {party: {} for parties in pairs for party in parties}
        for (one, other), found in pair_atoms.items():
            for party, placeholder in (one, first(one.sort)), (other, second(other.sort)):
                own = (with_placeholder(a, first(party.sort)) for a in found if placeholders(a) == {placeholder})
                touched[party].update(dict.fromkeys(own))
        self.blocks = [block for block, party in party_of.items() if block in units or party in touched]
        marks = {witness.predicate for witness in witnesses}
        for block in self.blocks:
            marked = (atom for atom in unit_atoms.get(block, ()) if atom.predicate in marks)
            touched.setdefault(party_of[block], {}).update(dict.fromkeys(marked))
        self.touched = {party: list(found) for party, found in touched.items()}
        self.party_of = {block: party_of[block] for block in self.blocks}

        def network(rules: list[Rule], keep: list[Atom]) -> Network:
            self._check(prod(self._shape(keep)), _MAX_ENTRIES, "states of the atoms that tie individuals together")
            return Network(Summation(graph_of(rules, signature), keep, max_memory=max_memory), keep)

        self.units = {b: network(units.get(b, []), self.boundary + self.touched[party_of[b]]) for b in self.blocks}
        self.pairs: dict[Parties, Network] = {}
        for (one, other), rules in pairs.items():
            read = [atom for atom in self.boundary if atom in pair_atoms[one, other]]
            others = [with_placeholder(atom, second(other.sort)) for atom in self.touched[other]]
            self.pairs[one, other] = network(rules, [*read, *self.touched[one], *others])
        self.networks = [*self.units.values(), *self.pairs.values()]
        self.layout = self._lay_out([(witness.atom, witness.predicate) for witness in witnesses], factors, gauges)

    def _lay_out(self, witnesses: list[tuple[Atom, str]], factors: Array, gauges: int) -> Layout:
        """Merge states into cells and kinds, and index the networks' results by them."""
        probe = Residues()
        sums = [network.summation.run(probe, factors) for network in self.networks]
        globals_ = self._states(self.boundary)
        raw = self._raw_weights(sums)
        owners = [(number, self.party_of[block]) for number, block in enumerate(self.blocks)]
        sizes = [prod(self._shape(self.touched[party])) for _, party in owners]
        block, state = np.repeat(np.arange(len(sizes)), sizes), np.concatenate([np.arange(size) for size in sizes])
        live = raw.any(axis=(1, 2))
        live |= (state == 0) & ~np.isin(block, block[live])  # a block without a possible state keeps one, of weight 0

        parties = list(self.touched)
        party = np.array([parties.index(party) for _, party in owners])[block]
        firsts, member = distinct_rows(party[live], state[live])
        party, state = party[live][firsts], state[live][firsts]
        witnessing = np.zeros((len(party), len(witnesses)), dtype=bool)
        for number, touched in enumerate(self.touched.values()):
            for column, (_, predicate) in enumerate(witnesses):
                for axis in (axis for axis, atom in enumerate(touched) if atom.predicate == predicate):
                    witnessing[party == number, column] = self._states(touched)[state[party == number], axis]

        # Which entry of the pair networks' results, all in a row, applies to two states; the last entry is 1.
        reads = [[self.boundary.index(a) for a in keep if not placeholders(a)] for _, keep in self.pairs.values()]
        rows, row = distinct_rows(globals_[:, sorted({axis for read in reads for axis in read})])
        self._check(len(party) ** 2 * len(rows), _MAX_ENTRIES, "states of a pair of individuals")
        entries, offset = np.full((len(party), len(party), len(rows)), -1), 0
        for ((one, other), (_, keep)), read in zip(self.pairs.items(), reads, strict=True):
            shape = (-1, prod(self._shape(self.touched[one])), prod(self._shape(self.touched[other])))
            places = offset + np.arange(prod(self._shape(keep))).reshape(shape)
            strides = np.cumprod([1, *self._shape(keep[: len(read)])[::-1]])[-2::-1]
            left, right = np.flatnonzero(party == parties.index(one)), np.flatnonzero(party == parties.index(other))
            found = places[globals_[rows][:, read] @ strides[: len(read)], state[left, None, None], state[right, None]]
            entries[np.ix_(right, left)], entries[np.ix_(left, right)] = found.swapaxes(0, 1), found
            offset += places.size
        pairs = self._raw_pairs(probe, sums)[entries]
        cells, cell = distinct_rows(pairs, witnessing)
        self._check(len(cells), _MAX_CELLS, "kinds of individual")
        self._entries = entries[cells][:, cells]
        self._entry_sums = Scatter(self._entries.ravel(), offset)
        pairs, witnessing = pairs[cells][:, cells], witnessing[cells]
        felt = pairs
        if gauges:  # they tell cells apart, so as to count them, but change no weight
            idle = np.concatenate([factors[:-gauges], np.ones_like(factors[-gauges:])])
            sums = [network.summation.run(probe, idle) for network in self.networks]
            raw, felt = self._raw_weights(sums), self._raw_pairs(probe, sums)[self._entries]
        block, cell = block[live], cell[member]
        classes, alike = commonest_profile(raw[live], block, cell)
        # Kinds that keep the classes apart add no count to sum over, so they win a tie.
        badges = [distinct_rows(witnessing, classes)[1]] * int(alike.any()) + [distinct_rows(witnessing)[1]]
        kinds = min((kinds_of(felt.reshape(len(cells), len(cells), -1), one) for one in badges), key=np.max)

        _, slots, slot = np.unique((block * len(cells) + kinds[cell]) * len(cells) + cell, True, True)
        index = np.full(len(live), -1)
        index[live] = slot
        self._slot_sums = Scatter(index, len(slots))
        needs = globals_[:, [self.boundary.index(atom) for atom, _ in witnesses]] == 1
        weights = self._slot_sums.add(probe, raw)
        return Layout(block[slots], cell[slots], kinds, witnessing, needs, row, weights, pairs, classes, alike)

    def forward(self, jets: Jets, factors: Array, tally: Tally, full: bool) -> Pass:
        sums = [network.summation.run(jets, factors) for network in self.networks]
        weights = self._slot_sums.add(jets, self._raw_weights(sums))
        pairs = self._raw_pairs(jets, sums)[self._entries]
        value, tables, rests = tally.forward(jets, weights, pairs, full)
        return Pass(value.reshape(*self._shape(self.boundary), jets.channels), sums, weights, pairs, tables, rests)

    def backward(self, jets: Jets, tally: Tally, run: Pass, seed: Array, lenient: Array) -> tuple[Array, Array]:
        """From the derivative of Z by the value: features, and totals of their count times the world's weight.

        Totals are linear in the rests, so the doubts show whether any feature depends on a rest that is rare.
        For the `lenient` features, a bound then stands in for the total.
        """
        rests = run.rests
        while True:
            features, totals = self._totals(jets, tally, run, rests.values, seed)
            if rests.doubts is None:
                return features, totals
            doubts = self._totals(jets, tally, run, rests.doubts, seed)[1]
            by_feature = Scatter(features, features.max(initial=0) + 1)
            doubtful = jets.is_below(by_feature.add(jets, totals), by_feature.add(jets, doubts))[features]
            bounded = np.isin(features, lenient)
            if not (doubtful & ~bounded).any():
                bounded &= doubtful.any()
                return features, np.where(bounded[:, None], jets.total(np.stack([totals, doubts]), (0,)), totals)
            rests = tally.refined(jets, run.weights, run.pairs, rests)

    def _totals(self, jets: Jets, tally: Tally, run: Pass, rests: Array, seed: Array) -> tuple[Array, Array]:
        by_weights, by_pairs = tally.backward(
            jets, run.weights, run.pairs, run.tables, rests, seed.reshape(-1, jets.channels)
        )
        nothing = jets.numbers(np.zeros((1, by_weights.shape[1]), dtype=bool))
        by_states = np.concatenate([by_weights, nothing])[self._slot_sums.index]
        by_entries = self._entry_sums.add(jets, by_pairs.reshape(-1, jets.channels))
        found = []
        for position, total in enumerate(run.sums):
            size = total.value.size // jets.channels
            if position < len(self.units):
                size //= by_states.shape[1]
                part, by_states = by_states[:size].swapaxes(0, 1), by_states[size:]
            else:
                part, by_entries = by_entries[:size], by_entries[size:]
            found.append(total.backward(part.reshape(total.value.shape))[:2])
        features, totals = map(np.concatenate, zip(*found, strict=True))
        return features, totals

    def _raw_weights(self, sums: list[Sum]) -> Array:
        """By block and state together, and global state."""
        count = prod(self._shape(self.boundary))
        values = [total.value.reshape(count, -1, total.value.shape[-1]) for total in sums[: len(self.units)]]
        return np.concatenate(values, axis=1).swapaxes(0, 1)

    def _raw_pairs(self, jets: Jets, sums: list[Sum]) -> Array:
        values = [total.value.reshape(-1, jets.channels) for total in sums[len(self.units) :]]
        return np.concatenate([*values, jets.numbers(np.ones(1, dtype=bool))])

    def _shape(self, keep: Sequence[Atom]) -> list[int]:
        return [len(self._signature.states(atom)) for atom in keep]

    def _states(self, keep: Sequence[Atom]) -> Array:
        """A row for each joint state."""
        shape = self._shape(keep)
        return np.indices(shape).reshape(len(shape), prod(shape)).T

    def _check(self, count: int, limit: int, what: str) -> None:
        if count > limit:
            amount = f"{count:,}" if count < 1e15 else f"2^{count.bit_length() - 1}"
            raise TooLargeError(
                f"{self.origin.label} and the formulas tied to it need {amount} {what}; the limit is {limit:,}.",
                self.origin.span,
                "Name fewer individuals in relations, or let the formulas about pairs mention fewer properties.",
            )


def _atoms(rules: list[Rule]) -> dict[Atom, None]:
    return {atom.bare: None for rule in rules for atom in atoms(*rule.columns)}
