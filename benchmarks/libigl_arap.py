"""Times one ARAP iteration (a local and a global step) in Pliant and in libigl, on the same meshes.

Both are timed as the difference between a solve of eleven iterations and a solve of one, so that neither is
charged for its set-up. Each figure is the fastest of several runs, taken in turns.
"""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import igl
import numpy as np
from common import DATA, Row, bench_timing, bent, beside, torus, write_obj

ITERATIONS = 11
FRAMES = 128
HANDLES = 16
ROUNDS = 3


def libigl_iteration(path: Path) -> float:
    """Seconds an iteration, with the faster of libigl's two surface energies."""
    points, triangles = igl.read_triangle_mesh(os.fspath(path))
    handles = np.unique(triangles.ravel()[np.arange(HANDLES) * triangles.size // HANDLES]).astype(np.int32)
    goals = bent(points[handles], 1 / float(np.ptp(points[:, 0])))
    seconds = []
    for energy in (igl.ARAP_ENERGY_TYPE_SPOKES, igl.ARAP_ENERGY_TYPE_SPOKES_AND_RIMS):
        data = igl.ARAPData()
        data.energy = energy
        igl.arap_precomputation(points, triangles, 3, handles, data)
        fastest = {1: np.inf, ITERATIONS: np.inf}
        for iterations in 2 * list(fastest):
            data.max_iter = iterations
            start = time.perf_counter()
            result = igl.arap_solve(goals, data, points)
            fastest[iterations] = min(fastest[iterations], time.perf_counter() - start)
            np.testing.assert_allclose(result[handles], goals, atol=1e-9)
        seconds.append((fastest[ITERATIONS] - fastest[1]) / (ITERATIONS - 1))
    return min(seconds)


def pliant_iteration(path: Path, threads: int, frames: int) -> float:
    """Seconds an iteration for each frame."""
    options = f"--threads {threads} --frames {frames} --iterations {ITERATIONS} --local-iterations 1"
    # A run of a small mesh or of one frame is short enough for one hiccup of the machine to decide it.
    options += " --repeats 20" if path.stat().st_size < 1e6 or frames == 1 else ""
    return bench_timing("arap", "--mesh", path, *options.split())["seconds_per_frame_iteration"]


def meshes(folder: Path) -> Iterator[tuple[str, Path]]:
    for vertices in (500, 5_000, 50_000):
        yield "torus", write_obj(folder / f"{vertices}.obj", *torus(vertices))
    if DATA:
        yield "lion", DATA / "transfer/lion-poses/lion-reference.obj"
        yield "koala", DATA / "meshes/koala.obj"


def rows(folder: Path) -> Iterator[Row]:
    for name, path in meshes(folder):
        cases = ((1, FRAMES), (2, FRAMES), (1, 1), (2, 1))
        rounds = [
            [libigl_iteration(path), *(pliant_iteration(path, *c) for c in cases)] for _ in range(ROUNDS)
        ]
        peer, one, two, alone, shared = np.min(rounds, axis=0)
        size = len(igl.read_triangle_mesh(os.fspath(path))[0])
        yield beside("libigl", "ARAP iteration, in a batch", name, size, peer, one, two_threads=one / two)
        yield beside(
            "libigl", "ARAP iteration, one frame", name, size, peer, alone, two_threads=alone / shared
        )
