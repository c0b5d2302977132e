"""The constructed reachability flow against breadth-first search and counts of walks."""

import json
import math
import random
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from looplang import _runtime as runtime
from parity.comparison import Tensors
from support.oracles import TOLERANCE, configure, require_close
from support.programs import Compile
from support.reference_cases import REFERENCE
from torch import Tensor

from bench.libraries import ROOT, size_flags

SOURCE = ROOT / "stdlib/reachability.loop"
GEOMETRIC = """
import std.grids, std.reachability
solver case extends reachability { let grid = GeometricGrid(flow_steps, 2) }
"""
SERIES = [1 / math.factorial(j) for j in range(60)]
UNDERFLOW = torch.finfo(torch.float32).tiny
PROSQA = sorted((REFERENCE.parent / "data/prosqa").glob("*.json"))


@dataclass(frozen=True)
class Graph:
    edges: list[tuple[int, int]]
    root: int
    candidates: list[int]

    def prompt(self, vertices: int, edges: int) -> list[int]:
        start, edge, question, root, answer, padding = range(vertices, vertices + 6)
        tokens = [start, *(token for pair in self.edges for token in (*pair, edge))]
        tokens += [question, *self.candidates, root, self.root, answer]
        return tokens + 3 * (edges - len(self.edges)) * [padding]

    def distances(self, vertices: int) -> list[float]:
        found, frontier, hops = {}, {self.root}, 0
        while frontier:
            found |= dict.fromkeys(frontier, hops)
            frontier, hops = {v for u, v in self.edges if u in frontier} - found.keys(), hops + 1
        return [found.get(vertex, math.inf) for vertex in range(vertices)]


class Flow:
    """The solver on some graphs, and what is known of them."""

    def __init__(
        self,
        library: Compile,
        graphs: list[Graph],
        vertices: int,
        edges: int,
        source: Path | str = SOURCE,
    ) -> None:
        flags = size_flags({"vertices": vertices, "edges": edges})
        self.model = runtime.Model(library(source, *flags))
        self.tokens = torch.tensor([graph.prompt(vertices, edges) for graph in graphs])
        self.distances = torch.tensor([graph.distances(vertices) for graph in graphs])
        self.candidates = torch.tensor([graph.candidates for graph in graphs])
        self.roots = F.one_hot(torch.tensor([graph.root for graph in graphs]), vertices).double()
        adjacency = [[vertices * [0] for _ in range(vertices)] for _ in graphs]
        for matrix, graph in zip(adjacency, graphs, strict=True):
            for u, v in graph.edges:
                matrix[u][v] += 1
        self.adjacency = torch.tensor(adjacency).double()

    def run(self, steps: int, rate: float = 1) -> Tensors:
        configure(self.model, flow_steps=steps, **{"lambda": rate})
        return runtime.solve(self.model, {"tokens": self.tokens}).readouts

    def walk_sum(self, coefficients: list[float]) -> Tensor:
        """Of the number of walks from the root with j edges, times coefficient j."""
        walks, total = self.roots[:, None], 0
        for coefficient in coefficients:
            walks, total = walks @ self.adjacency, total + coefficient * walks[:, 0]
        return total

    def require_support(self, steps: int, rate: float = 1) -> Tensor:
        readouts, within = self.run(steps, rate), self.distances <= steps
        assert torch.equal(readouts["scores"].sign(), within.float())

        reached = within.gather(1, self.candidates)
        decided = reached.sum(1) == 1
        winners = self.candidates[decided][reached[decided]]
        assert torch.equal(readouts["logits"][decided].argmax(1), winners)
        assert (readouts["logits"].gather(1, self.candidates)[~reached] == 0).all()
        return readouts["scores"]

    def require_euler(self, steps: int, rate: float = 1) -> None:
        scores = self.require_support(steps, rate)
        exact = self.walk_sum([math.comb(steps, j) * (rate / steps) ** j for j in range(steps + 1)])
        # Entry by entry, since the far vertices' scores are tiny.
        scale = exact.where(exact > 0, 1)
        require_close({"scores": scores / scale}, {"scores": exact / scale})

    def require_limit(self, steps: int) -> None:
        """C(N, j) / N^j falls short of 1 / j! by at most the share j (j - 1) / 2N."""
        exact = self.walk_sum(SERIES)
        bound = self.walk_sum([term * j * (j - 1) / (2 * steps) for j, term in enumerate(SERIES)])
        gap = exact - self.run(steps)["scores"]
        rounding = TOLERANCE * exact + steps * UNDERFLOW
        assert (gap >= -rounding).all() and (gap <= bound + rounding).all()


def random_graphs(vertices: int, edges: int) -> list[Graph]:
    """From no edges to all that fit, self-loops among them, and then a path."""
    rng, pairs = random.Random(0), list(product(range(vertices), repeat=2))
    lists = [rng.sample(pairs, round(edges * i / 39)) for i in range(40)]
    graphs = [Graph(one, rng.randrange(vertices), rng.sample(range(vertices), 2)) for one in lists]
    path = [(v, v + 1) for v in range(min(vertices - 1, edges))]
    return [*graphs, Graph(path[::-1], 0, [vertices - 1, vertices - 2])]


@pytest.mark.parametrize(("vertices", "edges"), [(2, 1), (5, 25), (11, 37), (32, 64), (45, 131)])
def test_random_graphs(library: Compile, vertices: int, edges: int) -> None:
    flow = Flow(library, random_graphs(vertices, edges), vertices, edges)
    for steps, rate in product([1, 2, 3, 5, 12], [1, 0.3]):
        flow.require_euler(steps, rate)
    for steps in (64, 1024):
        flow.require_limit(steps)


def test_any_grid_gives_the_same_support(library: Compile) -> None:
    flow = Flow(library, random_graphs(11, 37), 11, 37, GEOMETRIC)
    for steps in range(1, 12):
        flow.require_support(steps)


def test_worked_example(library: Compile) -> None:
    graph = Graph([(0, 1), (0, 2), (1, 3), (2, 3), (3, 4), (5, 4)], 0, [5, 4])
    flow = Flow(library, [graph], 11, 37)
    worked = {2: (1 / 2, 0), 3: (2 / 3, 2 / 27), 4: (3 / 4, 1 / 8)}
    for steps, far in worked.items():
        expected = torch.tensor([[1, 1, 1, *far, *6 * [0]]])
        require_close({"scores": flow.require_support(steps)}, {"scores": expected})
    assert flow.walk_sum(SERIES)[0, :6].tolist() == pytest.approx([1, 1, 1, 1, 1 / 3, 0])
    flow.require_limit(4096)


def test_a_repeated_edge_counts_twice(library: Compile) -> None:
    flow = Flow(library, [Graph([(0, 1), (1, 2), (0, 1)], 0, [3, 2])], 11, 37)
    flow.require_euler(2)


def test_long_path(library: Compile) -> None:
    """The vertex N hops away scores (λ / N)^N, which f32 holds only so far at λ = 1."""
    flow = Flow(library, random_graphs(45, 131)[-1:], 45, 131)
    flow.require_euler(26)
    flow.require_euler(44, rate=44)


@pytest.mark.parametrize("path", PROSQA, ids=lambda path: path.stem)
def test_prosqa(library: Compile, path: Path) -> None:
    rows = json.loads(path.read_text())
    assert all(len(set(map(tuple, row["edges"]))) == len(row["edges"]) for row in rows)
    graphs = [
        Graph(row["edges"], row["root"], sorted([row["target"], row["neg_target"]])) for row in rows
    ]
    flow = Flow(library, graphs, 28, 54)
    for steps in range(1, 7):
        flow.require_euler(steps)
    assert flow.run(6)["logits"].argmax(1).tolist() == [row["target"] for row in rows]
    flow.require_limit(256)
