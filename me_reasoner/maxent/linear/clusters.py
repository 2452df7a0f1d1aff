"""A polytope cut into clusters: trees of regions, whose joint entries are too many to list and are found on demand."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from math import prod
from typing import Any, NamedTuple

import numpy as np

from me_reasoner.engines.plan import Array, Link, Polytope, Region

# A column says how much it adds to each quantity. A quantity is a feature's count, the total mass, or the difference
# between the two sides of a link between clusters, at one entry of their marginals: (link, entry).
Column = dict[Hashable, Any]
MASS = -1
BATCH = 64  # columns that a cluster offers at a time


class Node(NamedTuple):
    """A region in its cluster. Arrays run over the region's allowed entries."""

    position: int
    region: Region
    entries: Array  # flat indices
    counts: Array  # by feature of the region, and entry
    ends: list[tuple[int, int, Array]]  # of links to other clusters: the link, this side's sign, the marginal's entry
    parent: int
    own_keys: Array  # entries of the marginal that it shares with its parent
    parent_keys: Array


class Cluster:
    def __init__(self, nodes: list[Node]) -> None:
        self.nodes = nodes  # parents come before their children
        self.listed = len(nodes) == 1 and len(nodes[0].entries) <= BATCH
        self._features = sorted({feature for node in nodes for feature in node.region.counts})
        self._rows = [np.searchsorted(self._features, list(node.region.counts)) for node in nodes]
        self.quantities: set[Hashable] = set(self._features)
        self.quantities.update(
            (link, key) for node in nodes for link, _, keys in node.ends for key in np.unique(keys).tolist()
        )

    def cheapest(self, prices: Mapping[Hashable, Any], dtype: type, below: float) -> list[Column]:
        """The cheapest joint entry for each of the best entries of the root, where that costs less than `below`."""
        costs = self._costs(prices, dtype)
        messages = self._collect(costs, np.add, np.minimum)
        best = np.argsort(costs[0], kind="stable")[:BATCH]
        chosen = [best[np.asarray(costs[0][best] < below, dtype=bool)]]
        for node, cost, message in zip(self.nodes[1:], costs[1:], messages[1:], strict=True):
            winners = np.flatnonzero(cost == message[node.own_keys])
            by_key = np.zeros(len(message), dtype=int)
            by_key[node.own_keys[winners]] = winners
            chosen.append(by_key[node.parent_keys[chosen[node.parent]]])
        totals = np.zeros((len(self._features), len(chosen[0])), dtype=object)
        for node, rows, picks in zip(self.nodes, self._rows, chosen, strict=True):
            totals[rows] += node.counts[:, picks].astype(object)
        columns: list[Column] = [defaultdict(int, zip(self._features, row, strict=True)) for row in totals.T.tolist()]
        for node, picks in zip(self.nodes, chosen, strict=True):
            for link, sign, keys in node.ends:
                for column, key in zip(columns, keys[picks].tolist(), strict=True):
                    column[link, key] += sign
        return columns

    def least_costs(self, prices: Mapping[Hashable, int]) -> list[Array]:
        """For each entry of each region, the least cost of a joint entry that holds it."""
        costs = self._costs(prices, object)
        self._distribute(costs, self._collect(costs, np.add, np.minimum), np.add, np.subtract, np.minimum)
        return costs

    def total(self) -> tuple[Column, int]:
        """The sum of the columns of all joint entries, and their number."""
        ways = [np.ones(len(node.entries), dtype=object) for node in self.nodes]
        self._distribute(ways, self._collect(ways, np.multiply, np.add), np.multiply, np.floor_divide, np.add)
        column: Column = defaultdict(int)
        for node, weights in zip(self.nodes, ways, strict=True):
            for feature, counts in zip(node.region.counts, node.counts, strict=True):
                column[feature] += weights[counts != 0] @ counts[counts != 0].astype(object)
            for link, sign, keys in node.ends:
                for key, weight in enumerate(_marginal(weights, keys, np.add)):
                    column[link, key] += sign * weight
        return column, ways[0].sum()

    def _costs(self, prices: Mapping[Hashable, Any], dtype: type) -> list[Array]:
        costs = []
        for node in self.nodes:
            terms = [counts.astype(dtype) * prices[f] for f, counts in node.region.counts.items() if prices.get(f)]
            table: Array = sum(sorted(terms, key=np.size), np.zeros((), dtype=dtype))
            cost = _at(node.region, np.asarray(table, dtype=dtype), node.entries)
            for link, sign, keys in node.ends:
                cost += np.array([sign * prices.get((link, key), 0) for key in range(keys.max() + 1)], dtype=dtype)[
                    keys
                ]
            costs.append(cost)
        return costs

    def _collect(self, tables: list[Array], times: np.ufunc, plus: np.ufunc) -> list[Array]:
        """Fold each node's table into its parent's, and return the messages."""
        messages = list(tables)
        for position in range(len(tables) - 1, 0, -1):
            node = self.nodes[position]
            messages[position] = _marginal(tables[position], node.own_keys, plus)
            tables[node.parent] = times(tables[node.parent], messages[position][node.parent_keys])
        return messages

    def _distribute(
        self, tables: list[Array], messages: list[Array], times: np.ufunc, divide: np.ufunc, plus: np.ufunc
    ) -> None:
        for position, node in enumerate(self.nodes[1:], 1):
            above = _marginal(tables[node.parent], node.parent_keys, plus)[node.own_keys]
            tables[position] = times(tables[position], divide(above, messages[position][node.own_keys]))


def _at(region: Region, values: Array, entries: Array) -> Array:
    return np.asarray(np.broadcast_to(values, region.table.values.shape).ravel()[entries])


def _marginal(values: Array, keys: Array, plus: np.ufunc) -> Array:
    result = np.zeros(keys.max() + 1, dtype=values.dtype)
    if plus.identity is None:
        result[keys] = values
    plus.at(result, keys, values)
    return result


def marginal_keys(shape: tuple[int, ...], axes: tuple[int, ...]) -> Array:
    """For each entry of a table, its entry in the marginal on these axes."""
    keys, grid = np.zeros((), dtype=int), np.indices(shape, sparse=True)
    for axis in axes:
        keys = keys * shape[axis] + grid[axis]
    return np.broadcast_to(keys, shape)


def supported(polytope: Polytope) -> list[Array]:
    """The allowed entries of each region that agree with some such entry across every link."""
    allowed = [np.array(region.table.values, dtype=bool) for region in polytope.regions]
    arcs: dict[int, list[Link]] = defaultdict(list)
    for link in polytope.links:
        arcs[link.first].append(link)
        arcs[link.second].append(Link(link.second, link.second_axes, link.first, link.first_axes))
    pending = {position for position, mask in enumerate(allowed) if not mask.all()}
    while pending:
        for source, axes, target, target_axes in arcs[pending.pop()]:
            mask = allowed[source]
            seen = np.zeros(prod(mask.shape[axis] for axis in axes), dtype=bool)
            seen[marginal_keys(mask.shape, axes)[mask]] = True
            narrowed = np.asarray(allowed[target] & seen[marginal_keys(allowed[target].shape, target_axes)])
            if (narrowed != allowed[target]).any():
                allowed[target] = narrowed
                pending.add(target)
    return allowed


def clusters(polytope: Polytope, allowed: list[Array], rows: int) -> list[Cluster]:
    """Join regions across their widest links until the links between clusters have about `rows` entries in all.

    `allowed` must be supported, and nowhere empty.
    """
    regions = list(polytope.regions)
    regions[0] = regions[0]._replace(counts={**regions[0].counts, MASS: np.ones((), dtype=int)})
    links = connected(len(regions), polytope.links)
    widths = [prod(allowed[link.first].shape[axis] for axis in link.first_axes) for link in links]
    excess, roots = sum(widths) - rows, list(range(len(regions)))
    inner: dict[int, list[tuple[int, Array, Array]]] = defaultdict(list)
    ends: dict[int, list[tuple[int, int, Array]]] = defaultdict(list)
    for number in sorted(range(len(links)), key=lambda number: -widths[number]):
        first, first_axes, second, second_axes = links[number]
        first_keys = marginal_keys(allowed[first].shape, first_axes)[allowed[first]]
        second_keys = marginal_keys(allowed[second].shape, second_axes)[allowed[second]]
        if excess > 0 and _join(roots, first, second):
            excess -= widths[number]
            inner[first].append((second, second_keys, first_keys))
            inner[second].append((first, first_keys, second_keys))
        else:
            ends[first].append((number, 1, first_keys))
            ends[second].append((number, -1, second_keys))

    placed: set[int] = set()

    def place(position: int, parent: int, own_keys: Array, parent_keys: Array) -> Node:
        placed.add(position)
        region, entries = regions[position], np.flatnonzero(allowed[position])
        dtype = np.min_scalar_type(max((int(counts.max()) for counts in region.counts.values()), default=0))
        counts = np.array([_at(region, counts.astype(dtype), entries) for counts in region.counts.values()], dtype)
        return Node(
            position, region, entries, counts.reshape(-1, len(entries)), ends[position], parent, own_keys, parent_keys
        )

    found = []
    for root in sorted(range(len(regions)), key=lambda position: -allowed[position].size):
        if root not in placed:
            nodes = [place(root, -1, np.zeros(0), np.zeros(0))]
            for parent, node in enumerate(nodes):
                nodes += [place(other, parent, *keys) for other, *keys in inner[node.position] if other not in placed]
            found.append(Cluster(nodes))
    return found


def connected(count: int, links: list[Link]) -> list[Link]:
    """With links on no axes added, so that all regions have the same mass."""
    roots = list(range(count))
    for link in links:
        _join(roots, link.first, link.second)
    return links + [Link(other - 1, (), other, ()) for other in range(1, count) if _join(roots, other - 1, other)]


def _join(roots: list[int], first: int, second: int) -> bool:
    """Unite two sets of a disjoint-set forest, unless they are one already."""

    def find(member: int) -> int:
        while roots[member] != member:
            roots[member] = member = roots[roots[member]]
        return member

    first, second = find(first), find(second)
    roots[first] = second
    return first != second
