"""Times facet matching beside SciPy's linear_sum_assignment, one thread each.

SciPy's result is exact, and Pliant's is not. SciPy is not charged for its cost matrix.
"""

import subprocess
import time
import timeit
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pliant
from common import DATA, PLIANT, Points, Row, bent, beside, torus
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist


def centroids(mesh: pliant.Mesh) -> Points:
    centres: Points = np.array([mesh.positions[face].mean(0) for face in mesh.faces])
    centres -= centres.mean(0)
    return centres / float(np.linalg.norm(centres, axis=1).max())


def compare(name: str, a: Points, b: Points) -> Row:
    a, b = (a, b) if len(a) >= len(b) else (b, a)
    costs = cdist(a, b)
    start = time.perf_counter()
    optimum = costs[linear_sum_assignment(costs)].sum()
    peer = time.perf_counter() - start

    def match() -> pliant.Matching:
        return pliant.match_points(a, b, backend="cpu", threads=1)

    main = match().main
    assert len(set(main)) == len(b), "the matching is one to one"
    gap = costs[main, np.arange(len(b))].sum() / optimum - 1
    return beside(
        "SciPy", "Matching", name, len(a), peer, min(timeit.repeat(match, number=1, repeat=5)), gap=gap
    )


def rows(folder: Path) -> Iterator[Row]:
    subprocess.run([PLIANT, "example", "-o", folder, "--quiet"], check=True)
    dog, sauropod = (centroids(pliant.read_mesh(folder / f"{name}.obj")) for name in ("dog", "sauropod"))
    random = np.random.default_rng(1)
    for count in (50, 500, 5000):
        yield compare(
            "dog to sauropod", random.permutation(dog)[:count], random.permutation(sauropod)[:count]
        )
    points, triangles = torus(1500)
    yield compare(
        "torus to twisted torus", *(centroids(pliant.Mesh(p, triangles)) for p in (points, bent(points, 1)))
    )
    pairs = {
        "cat to lion": ("transfer/cat-poses/cat-reference.obj", "transfer/lion-poses/lion-reference.obj"),
        "penguin to spot": ("meshes/penguin.obj", "meshes/spot_triangulated.obj"),
    }
    for name, files in pairs.items():
        if DATA:
            yield compare(name, *(centroids(pliant.read_mesh(DATA / file)) for file in files))
