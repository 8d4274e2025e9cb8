"""Many matrices of one pattern, against SciPy."""

import numpy as np
import pliant
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve
from test_linear import laplacian, worst

BACKENDS = ["reference", "cpu"]


def matrices_of(side, count, seed=1):
    random = np.random.default_rng(seed)
    matrices = [laplacian(side, random) * 10.0 ** random.integers(-60, 60) for _ in range(count)]
    return matrices, np.array([matrix.data for matrix in matrices])


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("count", "columns"), [(1, (1,)), (5, ()), (19, (7,))])
def test_each_gets_its_own_solution(backend, count, columns):
    matrices, values = matrices_of(24, count)
    b = np.random.default_rng(2).normal(size=(count, 576, *columns))
    x = pliant.Cholesky(laplacian(24)).batch(values).solve(b, backend=backend)
    assert x.shape == b.shape
    for matrix, own, found in zip(matrices, b, x, strict=True):
        assert worst(found, spsolve(matrix.tocsc(), own).reshape(own.shape)) < 1e-12


@pytest.mark.parametrize("seed", range(12))
def test_any_pattern(seed):
    random = np.random.default_rng(seed)
    size = random.integers(1, 150)
    half = sparse.random(size, size, random.uniform(0, 0.2), random_state=seed)
    pattern = (half + half.T + size * sparse.eye(size)).tocsr()
    rows = np.repeat(np.arange(size), np.diff(pattern.indptr))
    values = np.array(
        [pattern.data * d[rows] * d[pattern.indices] for d in random.uniform(0.5, 2, (6, size))]
    )
    x = random.normal(size=(6, size, 2))
    b = [
        sparse.csr_matrix((v, pattern.indices, pattern.indptr)) @ own
        for v, own in zip(values, x, strict=True)
    ]
    # Each entry is given as two halves.
    system = pliant.Cholesky(
        (np.repeat(pattern.data / 2, 2), np.repeat(pattern.indices, 2), 2 * pattern.indptr)
    )
    np.testing.assert_allclose(system.batch(np.repeat(values / 2, 2, 1)).solve(b), x, atol=1e-12)


def test_the_bits_depend_on_no_threads_memory_or_company():
    matrices, values = matrices_of(70, 11)
    system, b = pliant.Cholesky(matrices[0]), np.random.default_rng(3).normal(size=(11, 4900, 4))
    batch = system.batch(values)
    expected = batch.solve(b, backend="cpu", threads=1)
    assert np.array_equal(batch.solve(b, backend="cpu", memory=3_000_000), expected)
    assert np.array_equal(system.batch(values[6:7]).solve(b[6:7, :, 3], backend="cpu"), expected[6:7, :, 3])
    values[:] = 0
    assert np.array_equal(batch.solve(b, backend="cpu"), expected)


@pytest.mark.parametrize("backend", BACKENDS)
def test_gradients_agree_with_central_differences(backend):
    random = np.random.default_rng(4)
    system = pliant.Cholesky(laplacian(7))
    values, way = (np.array([laplacian(7, random).data for _ in range(5)]) for _ in range(2))
    b, cotangent, along = random.normal(size=(3, 5, 49, 3))
    found = system.batch(values).gradients(b, cotangent, backend=backend)

    def value(step):
        return np.sum(system.batch(values + step * way).solve(b + step * along) * cotangent, (1, 2))

    slopes = np.sum(found.values * way, 1) + np.sum(found.b * along, (1, 2))
    np.testing.assert_allclose(slopes, (value(1e-6) - value(-1e-6)) / 2e-6, 1e-5)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_bad_matrix_is_named(backend):
    matrix = laplacian(12)
    system, b = pliant.Cholesky(matrix), np.ones((7, 144, 2))

    def refused(row, column, value, message):
        changed = matrix.copy()
        changed[row, column] = value
        with pytest.raises(pliant.InputError, match=f"matrix 5: .*{message}"):
            system.batch([*[matrix.data] * 5, changed.data, matrix.data]).solve(b, backend=backend)

    refused(17, 18, -1.001, "not symmetric: row 17")
    refused(40, 40, 0.1, "not positive definite")
    refused(40, 40, np.inf, "row 40 .* infinite")
    refused(5, 6, np.nan, "row 5 .* NaN")
    with pytest.raises(pliant.InputError, match=r"matrix 0: .*needs a mass matrix"):
        system.batch([laplacian(12, mass=0).data]).solve(b[:1], backend=backend)
    b[6, 3, 1] = np.nan
    with pytest.raises(pliant.InputError, match="matrix 6: column 1 of b has a NaN"):
        system.batch([matrix.data] * 7).solve(b, backend=backend)


def test_shapes_and_types():
    matrix = laplacian(4)
    system = pliant.Cholesky(matrix)
    with pytest.raises(pliant.InputError, match=r"it must be \(matrices, 64\)"):
        system.batch(matrix.data)
    with pytest.raises(pliant.InputError, match=r"it must be \(2, 16\) or \(2, 16, k\)"):
        system.batch([matrix.data] * 2).solve(np.ones((16, 2)))
    assert system.batch(np.empty((0, 64))).solve(np.empty((0, 16, 3))).shape == (0, 16, 3)
    x = system.batch(np.float32([matrix.data])).solve(np.ones((1, 16), np.float32))
    assert x.dtype == np.float32
    np.testing.assert_allclose(x, 100, 1e-4)
