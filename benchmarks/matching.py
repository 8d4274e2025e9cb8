"""Times facet matching beside SciPy's linear_sum_assignment and POT's network simplex, and as it grows.

Each has one thread, and is charged its CPU time. The peers are exact, and get their cost matrix for free.
"""

import subprocess
import time
import timeit
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import ot
import pliant
from common import DATA, PLIANT, Points, Row, bent, beside, torus
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

REAL_PAIRS = {
    "cat to lion": ("transfer/cat-poses/cat-reference.obj", "transfer/lion-poses/lion-reference.obj"),
    "penguin to spot": ("meshes/penguin.obj", "meshes/spot_triangulated.obj"),
}


def normalised(centres: Points) -> Points:
    centred: Points = centres - centres.mean(0)
    return centred / float(np.linalg.norm(centred, axis=1).max())


def centroids(path: Path) -> Points:
    mesh = pliant.read_mesh(path)
    return normalised(np.array([mesh.positions[face].mean(0) for face in mesh.faces]))


def tori(facets: int) -> tuple[Points, Points]:
    """The centroids of a torus, and of a twisted one."""
    points, triangles = torus(facets // 2)
    return normalised(points[triangles].mean(1)), normalised(bent(points, 1)[triangles].mean(1))


def timed_matching(a: Points, b: Points) -> tuple[float, float]:
    """The summed distance, and the fastest of five times. `a` has at least as many points."""

    def match() -> pliant.Matching:
        return pliant.match_points(a, b, backend="cpu", threads=1)

    main = match().main
    assert len(set(main)) == len(b), "the matching is one to one"
    seconds = min(timeit.repeat(match, timer=time.process_time, number=1, repeat=5))
    return float(np.linalg.norm(a[main] - b, axis=1).sum()), seconds


def by_scipy(costs: Points) -> float:
    return float(costs[linear_sum_assignment(costs)].sum())


def by_pot(costs: Points) -> float:
    masses = np.ones(len(costs))
    return float(ot.emd(masses, masses, costs, numItermax=10**9, log=True)[1]["cost"])


def compare(name: str, a: Points, b: Points) -> Iterator[Row]:
    """POT takes part where the counts are equal. A peer that takes under a second has five tries."""
    a, b = (a, b) if len(a) >= len(b) else (b, a)
    costs = cdist(a, b)
    distance, seconds = timed_matching(a, b)
    for peer, solve in {"SciPy": by_scipy, **({"POT": by_pot} if len(a) == len(b) else {})}.items():
        times: list[float] = []
        while len(times) < 5 and sum(times) < 1:
            start = time.process_time()
            optimum = solve(costs)
            times.append(time.process_time() - start)
        yield beside(
            peer, f"Matching ({peer})", name, len(a), min(times), seconds, gap=distance / optimum - 1
        )


def rows(folder: Path) -> Iterator[Row]:
    subprocess.run([PLIANT, "example", "-o", folder, "--quiet"], check=True)
    dog, sauropod = (centroids(folder / f"{name}.obj") for name in ("dog", "sauropod"))
    random = np.random.default_rng(1)
    for count in (50, 500, 5000):
        yield from compare("dog to sauropod", *(random.permutation(p)[:count] for p in (dog, sauropod)))
    yield from compare("torus to twisted torus", *tori(3000))
    for name, files in REAL_PAIRS.items():
        if DATA:
            yield from compare(name, *(centroids(DATA / file) for file in files))


def growth(_folder: Path) -> Iterator[Row]:
    sizes = [4_000, 40_000, 400_000]
    yield {
        "job": "matching alone, in memory",
        "what": "seconds",
        "sizes": sizes,
        "values": [timed_matching(*tori(facets))[1] for facets in sizes],
        "order": "n log n",
        "allowed": 10 * np.log(sizes[2]) / np.log(sizes[1]),
    }
