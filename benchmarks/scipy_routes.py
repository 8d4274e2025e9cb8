"""Times all routes of a graph beside SciPy's floyd_warshall, one thread each."""

import itertools
import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import PLIANT, Row, beside, write_graph
from scipy.sparse.csgraph import floyd_warshall

ROUNDS = 2


def compare(name: str, states: int, steps: int, folder: Path) -> Row:
    graph, report = folder / "graph.json", folder / "report.json"
    costs = write_graph(graph, states, steps)
    goals = np.random.default_rng(1).integers(0, states, 200)
    options = ["--threads", "1", "--backend", "cpu", "--report", str(report)]
    seconds, peer = [], []
    for _round in range(ROUNDS):
        start = time.perf_counter()
        distances, _ = floyd_warshall(costs, return_predecessors=True)
        peer.append(time.perf_counter() - start)
        route = subprocess.check_output(
            [str(PLIANT), "route", str(graph), *map(str, goals), *options]
        ).split()
        seconds.append(json.loads(report.read_text())["routing_seconds"])
    ours = sum(costs[int(a), int(b)] for a, b in itertools.pairwise(route))
    np.testing.assert_allclose(ours, distances[goals[:-1], goals[1:]].sum(), rtol=1e-12)
    return beside("SciPy", "All routes", name, states, min(peer), min(seconds))


def rows(folder: Path) -> Iterator[Row]:
    for states in (20, 200, 2000):
        yield compare("costs with two decimals", states, 100, folder)
    yield compare("costs with six decimals", 2000, 10**6, folder)
