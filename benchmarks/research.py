"""Times a user's own Cholesky beside cholespy's, and gradients beside their solves, one thread each."""

import sys
import timeit
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import DATA, PLIANT, Row, bent, beside, torus
from scipy import sparse

sys.path.insert(0, str(PLIANT.parents[1] / "package"))
import pliant as pliant

ALONE: pliant.Execution = {"backend": "cpu", "threads": 1}


def fastest(*calls: Callable[[], object]) -> list[float]:
    """Of five runs each, taken in turns."""
    seconds: list[float] = np.min(
        [[timeit.timeit(call, number=1) for call in calls] for _ in range(5)], 0
    ).tolist()
    return seconds


def laplacian(points: Any, triangles: Any) -> Any:
    """The cotangent Laplacian, plus the mass matrix."""
    matrix = sparse.csr_matrix((len(points),) * 2)
    for a, b, c in (np.roll(triangles, k, 1).T for k in range(3)):
        u, v = points[a] - points[c], points[b] - points[c]
        area = np.linalg.norm(np.cross(u, v), axis=1) / 2
        weight = np.sum(u * v, 1) / (4 * area)
        entries = np.concatenate([-weight, -weight, weight, weight + area / 3])
        matrix += sparse.csr_matrix(
            (entries, (np.concatenate([a, b, a, b]), np.concatenate([b, a, a, b]))), matrix.shape
        )
    return matrix


def cholesky(_folder: Path) -> Iterator[Row]:
    import cholespy

    matrix = laplacian(*torus(50_000))
    size = matrix.shape[0]
    ours = pliant.Cholesky(matrix)
    for kind, peer in ((np.float32, cholespy.CholeskySolverF), (np.float64, cholespy.CholeskySolverD)):
        theirs = peer(size, matrix.indptr, matrix.indices, matrix.data, cholespy.MatrixType.CSR)
        b = np.random.default_rng(1).normal(size=(size, 128)).astype(kind)
        x, y = np.empty_like(b), np.empty_like(b)
        for refine in (False, True) if kind is np.float64 else (False,):
            seconds = fastest(
                partial(theirs.solve, b, x), partial(ours.solve, b, refine=refine, out=y, **ALONE)
            )
            np.testing.assert_allclose(y, x, atol=(1e-9 if refine else 1e-4) * np.abs(x).max())
            case = f"128 columns of {np.dtype(kind).name}{', refined' if refine else ''}"
            yield beside("cholespy", "Cholesky solve", case, size, *seconds)


def cost(
    case: str, size: int, solve: Callable[[], Any], gradient: Callable[..., object], warm: bool = True
) -> Row:
    frames = solve()
    cotangent = (
        frames - frames.mean(-2, keepdims=True) + np.random.default_rng(1).normal(0, 0.1, frames.shape)
    )
    calls: list[Callable[[], object]] = [
        solve,
        partial(gradient, cotangent),
        *([partial(gradient, cotangent, start=frames)] if warm else []),
    ]
    seconds, cold, *given = fastest(*calls)
    return {
        "case": case,
        "size": size,
        "seconds": seconds,
        "ratio": cold / seconds,
        "warm_ratio": given[0] / seconds if warm else None,
    }


def gradients(_folder: Path) -> Iterator[Row]:
    warnings.simplefilter("error", pliant.PliantWarning)
    points, triangles = torus(5000)
    mesh = (
        pliant.Mesh(points, triangles)
        if DATA is None
        else pliant.read_mesh(DATA / "transfer/lion-poses/lion-reference.obj")
    )
    points = mesh.positions / np.abs(mesh.positions).max()
    mesh, size = mesh.with_positions(points), len(points)
    poses = np.array([bent(points[:, ::-1], amount)[:, ::-1] for amount in np.linspace(0.3, 1, 64)])
    handles = np.linspace(0, size - 1, 16).astype(int)
    arap = pliant.Arap(mesh, handles, rigidity=np.ones(size), iterations=1000)
    yield cost(
        "ARAP, by handles",
        size,
        partial(arap.apply, poses[:, handles], **ALONE),
        partial(arap.gradient, poses[:, handles], **ALONE),
    )
    for name, rigidity in (("A transfer with rigidity", np.ones(size)), ("A transfer without", None)):
        plan = pliant.Transfer(
            mesh, mesh.with_positions(points * [1.2, 1, 0.9]), rigidity=rigidity, iterations=1000
        )
        solve = partial(plan.apply, poses, **ALONE)
        yield cost(f"{name}, by poses", size, solve, partial(plan.gradient, poses, **ALONE))
        if rigidity is not None:
            yield cost(f"{name}, by poses and weights", size, solve, partial(plan.gradients, poses, **ALONE))
    cloud = torus(200_000)[0]
    tool = pliant.Tool.around(cloud, (8, 8, 8), margin=0.1)
    lattice, finals = pliant.Lattice(tool), bent(tool.rest, 0.5)
    for by in ("deformed", "points"):
        pull = partial(lattice.gradients, cloud, deformed=finals, by=by, **ALONE)
        yield cost(
            f"A lattice, by {by}",
            len(cloud),
            partial(lattice.apply, cloud, finals, **ALONE),
            pull,
            warm=False,
        )
