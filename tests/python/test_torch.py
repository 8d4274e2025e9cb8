"""`pliant.torch` with real PyTorch on the CPU, and the researchers' manual."""

import importlib.util
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pliant
import pytest
from common import bent, torus
from support import ROOT, diagonal, run
from test_installed import examples
from test_linear import laplacian

# PyPI's brings gigabytes of CUDA, so ./dev installs Debian's. That was built for NumPy 1, and says so.
if importlib.util.find_spec("torch") is None:
    sys.path.append("/usr/lib/python3/dist-packages")
with warnings.catch_warnings(action="ignore"):
    torch = pytest.importorskip("torch")
    functions = importlib.import_module("pliant.torch")

POINTS, TRIANGLES = torus(130)
RING = pliant.Mesh(POINTS, TRIANGLES)
HANDLES = [0, 9, 40, 70, 100]


def leaf(array):
    return torch.tensor(np.asarray(array).tolist(), dtype=torch.float64, requires_grad=True)


def fit(parameter, predict, goal):
    """Returns how far the prediction is left from the goal, over its diagonal."""
    optimizer = torch.optim.LBFGS(
        [parameter], max_iter=150, line_search_fn="strong_wolfe", tolerance_change=1e-12
    )

    def loss():
        optimizer.zero_grad()
        value = (predict() - goal).square().sum()
        value.backward()
        return value

    optimizer.step(loss)
    return (predict() - goal).norm(dim=-1).max().item() / diagonal(POINTS)


def test_a_hidden_handle_offset_is_recovered():
    plan = pliant.Arap(RING, HANDLES, iterations=300)
    rest, hidden = (
        leaf(POINTS[HANDLES]).detach(),
        leaf(np.random.default_rng(1).normal(0, 0.15, (5, 3))).detach(),
    )
    offset = torch.zeros_like(hidden, requires_grad=True)
    assert (
        fit(offset, lambda: functions.arap(plan, rest + offset), functions.arap(plan, rest + hidden)) < 1e-3
    )
    assert (offset - hidden).norm(dim=1).max() < 1e-3 * diagonal(POINTS)


def test_a_hidden_lattice_is_recovered():
    random = np.random.default_rng(2)
    cloud = random.uniform(POINTS.min(0), POINTS.max(0), (2000, 3))
    tool = pliant.Tool.around(cloud, (3, 3, 3))
    tool.basis = "bezier"
    lattice, points = pliant.Lattice(tool), leaf(cloud).detach()
    hidden, deformed = leaf(tool.rest + random.normal(0, 0.2, (27, 3))).detach(), leaf(tool.rest)
    assert (
        fit(
            deformed,
            lambda: functions.lattice(lattice, points, deformed),
            functions.lattice(lattice, points, hidden),
        )
        < 1e-3
    )
    assert (deformed - hidden).norm(dim=1).max() < 1e-3 * diagonal(POINTS)


def test_every_input_passes_gradcheck():
    def check(function, *inputs):
        assert torch.autograd.gradcheck(
            function, tuple(map(leaf, inputs)), rtol=1e-2, atol=1e-4, fast_mode=True
        )

    exact = {"iterations": 3000, "tolerance": 1e-12}
    poses, weights = np.array([bent(POINTS, 0.3), bent(POINTS, -0.2)]), 1 + 0.3 * POINTS[:, 0]
    arap = pliant.Arap(RING, HANDLES, **exact)
    check(lambda x, r: functions.apply(arap, x, rigidity=r, backend="reference"), poses[:, HANDLES], weights)
    transfer = pliant.Transfer(RING, RING.with_positions(POINTS * [1, 1.3, 1]), handles=[3], **exact)
    check(
        lambda x, h, r, a: functions.apply(
            transfer, x, h, rigidity=r, animation_weight=a, backend="reference"
        ),
        *(poses, POINTS[[3]], 0.5, weights),
    )
    tool = pliant.Tool.around(POINTS, margin=0.3)
    check(
        lambda x, d: functions.apply(pliant.Lattice(tool), x, d, backend="reference"),
        poses,
        bent(tool.rest, 0.4),
    )
    matrix = laplacian(5)
    system, values = pliant.Cholesky(matrix), leaf(matrix.data).detach()
    check(lambda b, s: functions.apply(system, b, s * values, refine=True), poses[0, :25], 1.5)


def test_float32_stays_float32_and_a_second_derivative_is_refused():
    positions = leaf(POINTS[HANDLES]).float().detach().requires_grad_()
    frames = functions.arap(pliant.Arap(RING, HANDLES, iterations=300), positions)
    [gradient] = torch.autograd.grad(frames.square().sum(), positions, create_graph=True)
    assert (frames.dtype, gradient.dtype) == (torch.float32, torch.float32)
    with pytest.raises(RuntimeError, match="twice"):
        gradient.sum().backward()


def test_the_manuals_examples_run():
    run("example", "-o", ".")
    names = {}
    with warnings.catch_warnings(action="error", category=pliant.PliantWarning):
        exec("\n".join(examples("research.md", "python")), names)
    size = diagonal(names["dog"].positions)
    assert np.abs(names["fitted"].x - names["hidden"].ravel()).max() < 1e-3 * size
    assert names["miss"].item() < 1e-2 * size
    np.testing.assert_allclose(names["slopes"].flatten().tolist(), [-3, -1.5, 1.5, 3], atol=0.3)
    assert Path("convergence.png").exists()


def test_a_batch_of_matrices_and_of_weights():
    matrix = laplacian(3)
    system, random = pliant.Cholesky(matrix), np.random.default_rng(5)

    def solved(b, scales):
        return functions.solve(system, b, scales[:, None] * leaf(matrix.data).detach())

    assert torch.autograd.gradcheck(solved, (leaf(random.normal(size=(2, 9, 2))), leaf([1, 2])))
    plan, rigidity = pliant.Arap(RING, HANDLES), leaf(random.uniform(0.5, 2, (2, len(POINTS))))
    positions = np.array([bent(POINTS, amount)[HANDLES] for amount in (0.2, 0.4)])
    functions.arap(plan, leaf(positions), rigidity=rigidity).sum().backward()
    expected = plan.gradients(positions, np.ones((2, *POINTS.shape)), rigidity=rigidity.tolist()).rigidity
    np.testing.assert_allclose(rigidity.grad.tolist(), expected, atol=0.01 * np.abs(expected).max())


def test_grad_and_vmap():
    python = sys.executable if hasattr(torch, "func") else ROOT / ".venv-torch/bin/python"
    if not Path(python).exists():
        pytest.skip("needs PyTorch 2, which ./dev installs where there is micromamba")
    environment = {"PYTHONPATH": f"{ROOT / 'build/package'}:{ROOT / 'benchmarks'}"}
    checks = Path(__file__).with_name("torch_func_checks.py")
    assert subprocess.run([python, checks], env=environment).returncode == 0
