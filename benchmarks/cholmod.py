"""Times a user's own Cholesky beside CHOLMOD's with OpenBLAS, on one core; and beside cuDSS where that runs.

CHOLMOD comes from conda-forge, so this file runs itself in that environment.
"""

import importlib.util
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import DATA, PLIANT, Row, beside, solid_bar, torus
from research import ALONE, fastest, laplacian, pliant
from scipy import sparse

PYTHON = PLIANT.parents[2] / ".venv-cholmod/bin/python"
COLUMNS, MATRICES = 128, 32


class Case:
    def __init__(self, name: str, matrix: Any) -> None:
        self.name, self.matrix, self.size = name, matrix, matrix.shape[0]
        random = np.random.default_rng(1)
        self.b = random.normal(size=(self.size, COLUMNS))
        self.bs = random.normal(size=(MATRICES, self.size, 3))
        rows = np.repeat(np.arange(self.size), np.diff(matrix.indptr))
        scales = random.uniform(0.5, 2, (MATRICES, self.size))
        self.values = np.ascontiguousarray(matrix.data * (scales[:, rows] * scales[:, matrix.indices]))

    def each(self, kind: Callable[..., Any]) -> list[Any]:
        return [kind((values, self.matrix.indices, self.matrix.indptr)) for values in self.values]

    def compare(self, peer: str, work: str, ours: Callable[[], Any], *theirs: Callable[[], Any]) -> Row:
        """Against the fastest of the peer's ways. Any results have to agree."""
        found = ours()
        for way in theirs if isinstance(found, np.ndarray) else ():
            np.testing.assert_allclose(way(), found, atol=1e-8 * np.abs(found).max())
        own, *others = fastest(ours, *theirs)
        return beside(peer, work, self.name, self.size, min(others), own)


def cases() -> Iterator[Case]:
    yield Case("torus", laplacian(*torus(50_000)))
    if DATA:
        koala = pliant.read_mesh(DATA / "meshes/koala.obj")
        yield Case("koala", laplacian(koala.positions, koala.triangles))


def beside_cholmod() -> Iterator[Row]:
    from sksparse.cholmod import cholesky

    def factor(matrix: Any, mode: str, order: str = "default") -> Any:
        return cholesky(matrix, mode=mode, ordering_method=order)

    def solve_all(kept: Any, matrices: list[Any], bs: Any) -> list[Any]:
        return [
            (kept.cholesky_inplace(matrix), kept.solve_A(b))[1]
            for matrix, b in zip(matrices, bs, strict=True)
        ]

    modes = "supernodal", "simplicial"
    for case in cases():
        matrix, system = sparse.csc_matrix(case.matrix), pliant.Cholesky(case.matrix)
        yield case.compare(
            "CHOLMOD",
            "Order and factor",
            partial(pliant.Cholesky, case.matrix),
            *(partial(factor, matrix, mode) for mode in modes),
        )
        # What is kept is worth a better ordering.
        kept = [factor(matrix, "supernodal", order) for order in ("default", "metis")]
        by_columns = np.asfortranarray(case.b)
        ours = partial(system.solve, case.b, refine=True, **ALONE)
        yield case.compare(
            "CHOLMOD",
            f"{COLUMNS} columns in doubles",
            ours,
            *(partial(one.solve_A, by_columns) for one in kept),
        )
        matrices = case.each(sparse.csc_matrix)
        yield case.compare(
            "CHOLMOD",
            f"{MATRICES} matrices of one pattern",
            lambda: system.batch(case.values).solve(case.bs, **ALONE),  # noqa: B023
            *(partial(solve_all, one, matrices, case.bs) for one in kept),
        )
    tetrahedra = solid_bar(30, 30)[1]
    corners = sparse.csr_array(
        (np.ones(tetrahedra.size), tetrahedra.ravel(), np.arange(0, tetrahedra.size + 1, 4))
    )
    solid = Case("cube of tetrahedra", (corners.T @ corners + sparse.eye_array(corners.shape[1])).tocsr())
    yield solid.compare(
        "CHOLMOD",
        "Order and factor",
        partial(pliant.Cholesky, solid.matrix),
        partial(factor, sparse.csc_matrix(solid.matrix), "supernodal"),
    )


def beside_cudss(case: Case) -> Iterator[Row]:
    """From the host's arrays to the host's, through nvmath-python."""
    from nvmath.sparse import advanced

    def factored(matrix: Any, b: Any) -> Any:
        options = advanced.DirectSolverOptions(sparse_system_type=advanced.DirectSolverMatrixType.SPD)
        solver = advanced.DirectSolver(matrix, b, options=options)
        solver.plan()
        solver.factorize()
        return solver

    system = pliant.Cholesky(case.matrix)
    with factored(case.matrix, np.asfortranarray(case.b)) as one:
        yield case.compare(
            "cuDSS",
            f"{COLUMNS} columns in doubles",
            partial(system.solve, case.b, refine=True, backend="cuda"),
            one.solve,
        )
    with factored(case.each(sparse.csr_matrix), [*map(np.asfortranarray, case.bs)]) as many:
        yield case.compare(
            "cuDSS",
            f"{MATRICES} matrices of one pattern",
            lambda: system.batch(case.values).solve(case.bs, backend="cuda"),
            lambda: (many.factorize(), many.solve())[1],
        )


def rows(_folder: Path) -> Iterator[Row]:
    if PYTHON.exists():
        yield from json.loads(subprocess.check_output([PYTHON, __file__]))
    else:
        print("CHOLMOD is left out, as there is no micromamba to install it", file=sys.stderr)
    if importlib.util.find_spec("nvmath") and any(
        d.backend == "cuda" and d.available for d in pliant.devices()
    ):
        for case in cases():
            yield from beside_cudss(case)


if __name__ == "__main__":
    # A constructor takes all the cores that it has.
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    print(json.dumps(list(beside_cholmod())))
