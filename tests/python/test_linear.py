"""A user's own systems, against SciPy."""

import numpy as np
import pliant
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

SOLVERS = [pliant.Cholesky, pliant.MultigridCg]


def laplacian(side, random=None, mass=0.01):
    """Of a square grid, with random weights if there is a generator."""
    line = sparse.diags([-1.0, 1.0], [0, 1], (side - 1, side))
    edges = sparse.vstack([sparse.kron(line, sparse.eye(side)), sparse.kron(sparse.eye(side), line)])
    weights = np.ones(edges.shape[0]) if random is None else np.exp(random.normal(size=edges.shape[0]))
    return (edges.T @ sparse.diags(weights) @ edges + mass * sparse.eye(side * side)).tocsr()


def worst(x, expected):
    return (np.abs(x - expected).max(0) / np.abs(expected).max(0)).max()


@pytest.mark.parametrize("backend", ["reference", "cpu"])
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("columns", [(), (1,), (5,), (53,)])
def test_any_columns_in_any_units(solver, backend, columns):
    random = np.random.default_rng(sum(columns))
    matrix = laplacian(20, random) * 10.0 ** random.integers(-60, 60)
    b = random.normal(size=(400, *columns)) * 10.0 ** random.integers(-60, 60, columns)
    expected = spsolve(matrix.tocsc(), b).reshape(b.shape)
    system = solver(matrix)
    assert worst(system.solve(b, backend=backend), expected) < 1e-4
    assert worst(system.solve(b, refine=True, backend=backend), expected) < 1e-12


@pytest.mark.parametrize("solver", SOLVERS)
def test_forms_of_matrices_and_arrays(solver):
    matrix = laplacian(9)
    b = np.random.default_rng(1).normal(size=(81, 4))
    b[:, 2] = 0
    expected = solver(matrix).solve(b)
    assert not expected[:, 2].any()
    doubled = (
        np.repeat(matrix.data / 2, 2),
        np.repeat(matrix.indices, 2).astype(np.int64),
        2 * matrix.indptr,
    )
    for form in (matrix.tocoo(), sparse.csc_array(matrix), doubled):
        assert np.array_equal(solver(form).solve(np.asfortranarray(b)), expected)
    single = solver(matrix).solve(b.astype(np.float32))
    assert single.dtype == np.float32
    assert np.allclose(single, expected, atol=1e-3)
    assert solver(matrix).solve(b[:, :0]).shape == (81, 0)
    assert solver(sparse.diags([[4.0]], [0])).solve([2]) == pytest.approx(0.5)


@pytest.mark.parametrize("solver", SOLVERS)
def test_refactoring_and_gradients(solver):
    random = np.random.default_rng(2)
    system, matrix = solver(laplacian(8)), laplacian(8, random)
    b, cotangent = random.normal(size=(2, 64, 3))
    assert worst(system.refactor(matrix).solve(b, refine=True), spsolve(matrix.tocsc(), b)) < 1e-12
    found = system.gradients(b, cotangent, refine=True)
    way, along = laplacian(8, random), random.normal(size=b.shape)

    def value(step):
        return np.sum(spsolve((matrix + step * way).tocsc(), b + step * along) * cotangent)

    assert found.values @ way.data + np.sum(found.b * along) == pytest.approx(
        (value(1e-6) - value(-1e-6)) / 2e-6, 1e-5
    )
    with pytest.raises(pliant.InputError, match="in other places"):
        system.refactor(sparse.eye(64))
    with pytest.raises(pliant.InputError, match="got 3 values"):
        system.refactor(np.ones(3))


def test_a_badly_conditioned_matrix_is_refined_unasked():
    line = laplacian(60, mass=1e-3)
    matrix, x = (line @ line).tocsr(), np.random.default_rng(3).normal(size=3600)
    assert worst(pliant.Cholesky(matrix).solve(matrix @ x), x) < 1e-3


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_bad_matrix_names_its_row(solver):
    def refused(change, message):
        matrix = laplacian(30).tolil()
        change(matrix)
        with pytest.raises(pliant.InputError, match=message):
            solver(matrix).solve(np.arange(900.0))

    refused(
        lambda m: m.__setitem__((17, 18), -1.5),
        "not symmetric: row 17 has -1.5 in column 18, and row 18 has -1 ",
    )
    refused(lambda m: m.__setitem__((17, 400), 1), "row 17 .* give both of its triangles")
    refused(lambda m: m.__setitem__((412, 412), -1), "not positive definite: row 412 has -1")
    refused(lambda m: m.__setitem__((412, 412), 0.1), r"not positive definite: .* row \d+")
    refused(lambda m: m.__setitem__((5, 5), np.nan), "row 5 of the matrix is NaN")
    refused(lambda m: m.setdiag(m.diagonal() - 0.01), "needs a mass matrix")
    with pytest.raises(pliant.InputError, match="must be square"):
        solver(sparse.eye(3, 4))
    with pytest.raises(pliant.InputError, match="row 1 of the matrix has column 7"):
        solver(([1.0, 1.0], [0, 7], [0, 1, 2]))
    with pytest.raises(pliant.InputError, match="column 1 of b has a NaN"):
        solver(sparse.eye(2)).solve([[1, np.nan], [1, 1]])
    with pytest.raises(pliant.InputError, match=r"it must be \(2,\) or \(2, k\)"):
        solver(sparse.eye(2)).solve(np.ones(3))
