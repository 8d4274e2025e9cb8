"""Times all routes of a 2,000-state graph beside SciPy's floyd_warshall, one thread each."""

import itertools
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from common import PLIANT
from scipy.sparse.csgraph import floyd_warshall

STATES = 2000
DEGREE = 20
ROUNDS = 2


def compare(name: str, steps: int) -> None:
    """Costs are 1 to 100, in `steps` to the unit."""
    random = np.random.default_rng(1)
    costs = np.zeros((STATES, STATES))
    for row in costs:
        row[random.choice(STATES, DEGREE, replace=False)] = (
            random.integers(steps, 100 * steps, DEGREE) / steps
        )

    transitions = [{"from": str(a), "to": str(b), "cost": costs[a, b]} for a, b in np.argwhere(costs)]
    goals = random.integers(0, STATES, 200)
    seconds, peer = [], []
    with tempfile.TemporaryDirectory() as folder:
        graph, report = Path(folder, "graph.json"), Path(folder, "report.json")
        states = [{"name": str(s)} for s in range(STATES)]
        graph.write_text(json.dumps({"version": 1, "states": states, "transitions": transitions}))
        options = ["--threads", "1", "--backend", "cpu", "--report", str(report)]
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
    print(f"| {name} | {min(peer):.1f} | {min(seconds):.2f} | {min(peer) / min(seconds):.1f}× |")


if __name__ == "__main__":
    print("| Costs | SciPy, s | Pliant, s | Ratio |\n|---|---|---|---|")
    compare("Whole", 1)
    compare("Two decimals", 100)
    compare("Six decimals", 10**6)
