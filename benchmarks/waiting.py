"""What one frame waits for: a mesh's preparation beside libigl's, a factor beside PARDISO's, huge meshes."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import DATA, PLIANT, Points, Row, bent, beside, measure, torus, write_obj
from research import fastest, laplacian, pliant
from scipy import sparse

HANDLES = 16
ALONE = ("--threads", "1", "--backend", "cpu")


def beside_libigl(folder: Path, name: str, path: Path) -> Row:
    """Pliant is charged for its whole command with one iteration, and libigl for its precomputation alone."""
    import igl

    points, triangles = igl.read_triangle_mesh(os.fspath(path))
    handles = np.unique(triangles.ravel()[np.arange(HANDLES) * triangles.size // HANDLES]).astype(np.int32)
    goals = bent(points[handles], 1 / float(np.ptp(points[:, 0])))
    np.savetxt(folder / "handles.txt", np.c_[handles, goals], "%d %.9g %.9g %.9g")
    options = ("--handles", "handles.txt", "--iterations", "1", "--tolerance", "0", "-o", "out.npy", *ALONE)

    def precompute(energy: Any) -> None:
        data = igl.ARAPData()
        data.energy = energy
        igl.arap_precomputation(points, triangles, 3, handles, data)

    *theirs, ours = fastest(
        partial(precompute, igl.ARAP_ENERGY_TYPE_SPOKES),
        partial(precompute, igl.ARAP_ENERGY_TYPE_SPOKES_AND_RIMS),
        partial(measure, folder, "arap", path, *options),
    )
    np.testing.assert_allclose(np.load(folder / "out.npy")[0, handles], goals, atol=1e-6 * np.ptp(points))
    return beside("libigl", "Reading and preparing a mesh", name, len(points), min(theirs), ours)


def preparation(folder: Path) -> Iterator[Row]:
    yield beside_libigl(folder, "torus", write_obj(folder / "torus.obj", *torus(50_000)))
    if DATA:
        yield beside_libigl(folder, "koala", DATA / "meshes/koala.obj")


def beside_pardiso(vertices: int) -> Row:
    """Each orders and factors the matrix, and solves for one column to the accuracy of doubles."""
    import pypardiso

    matrix = laplacian(*torus(vertices))
    upper = sparse.triu(matrix, format="csr")
    x = np.random.default_rng(1).normal(size=matrix.shape[0])
    b = matrix @ x
    results: list[Points] = []

    def theirs() -> None:
        solver = pypardiso.PyPardisoSolver(mtype=2)
        results.append(solver.solve(upper, b))
        solver.free_memory(everything=True)

    def ours() -> None:
        results.append(pliant.Cholesky(matrix).solve(b, refine=True, backend="cpu", threads=1))

    seconds = fastest(theirs, ours)
    np.testing.assert_allclose(results, [x] * len(results), atol=1e-7)
    return beside("PARDISO", "Order, factor and solve", "a Laplacian", len(x), *seconds)


def factor(_folder: Path) -> Iterator[Row]:
    # Making a plan takes every core that it may, so all of this process's threads are kept to one.
    cores = os.sched_getaffinity(0)

    def confine(to: set[int]) -> None:
        for thread in Path("/proc/self/task").iterdir():
            os.sched_setaffinity(int(thread.name), to)

    confine({min(cores)})
    try:
        yield from map(beside_pardiso, (50_000, 1_000_000))
    finally:
        confine(cores)


def huge(folder: Path, sizes: tuple[int, ...] = (100_000, 1_000_000, 10_000_000)) -> Iterator[Row]:
    """One frame from file to file, on one thread. The target is a flatter ring, and the pose is a quarter
    turn, so the right result is the target turned likewise. PLIANT_BASELINE may name another build's command,
    which takes turns with this one below ten million vertices."""
    turn = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    for vertices in sizes:
        points, triangles = torus(vertices)
        target = points * [1, 1, 0.8]
        write_obj(folder / "source.obj", points, triangles)
        write_obj(folder / "target.obj", target, triangles)
        np.save(folder / "pose.npy", points @ turn)
        programs = {"": os.fspath(PLIANT)}
        if vertices < 1e7 and (baseline := os.environ.get("PLIANT_BASELINE")):
            programs[", baseline"] = baseline
        for case, options in (
            ("default", ""),
            ("rigid, 5 iterations", "--rigidity 1 --iterations 5 --tolerance 0"),
        ):
            words = f"transfer --source source.obj --target target.obj --poses pose.npy {options}".split()
            rounds = [
                [
                    measure(folder, *words, *ALONE, "-o", f"{p}.npy", program=program)
                    for p, program in enumerate(programs.values())
                ]
                for _ in range(3 if vertices < 1e7 else 1)
            ]
            for p, name in enumerate(programs):
                error = float(np.abs(np.load(folder / f"{p}.npy")[0] - target @ turn).max())
                yield {
                    "case": case + name,
                    "size": len(points),
                    "seconds": min(costs[p].seconds for costs in rounds),
                    "peak": min(costs[p].peak_mebibytes for costs in rounds),
                    "error": error / float(np.linalg.norm(np.ptp(target, axis=0))),
                }
