"""Different meshes in one call, and frames with weights of their own."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pliant
import pytest
from common import bent, torus, write_obj
from support import ROOT

EMULATED = ROOT / "build" / "emulated-package"
needs_emulator = pytest.mark.skipif(not EMULATED.exists(), reason="built without the CUDA Toolkit")


def ring(vertices, seed):
    """A mesh, its handles, and their positions."""
    random = np.random.default_rng(seed)
    points, triangles = torus(vertices)
    points = points * random.uniform(0.7, 1.3, 3)
    handles = random.choice(len(points), 12 + seed % 5, replace=False)
    return pliant.Mesh(points, triangles), handles, bent(points, random.uniform(0.1, 0.3))[handles]


def rings(count, vertices, **options):
    cases = [ring(vertices + 3 * (seed % 50), seed) for seed in range(count)]
    return [pliant.Arap(mesh, handles, **options) for mesh, handles, _ in cases], [case[2] for case in cases]


def stretches():
    """Transfers with rigidity, without, and with loose vertices and a handle; and their poses and handles."""
    plans, poses = [], []
    for seed, options in enumerate(
        [{"rigidity": 1}, {}, {"handles": [3], "rigidity": 0.5, "local_iterations": 5}]
    ):
        mesh = ring(100 + 40 * seed, seed)[0]
        points = np.vstack([mesh.positions, np.ones((seed, 3))])
        source, target = (pliant.Mesh(points * scale, mesh.triangles) for scale in (1, [1.2, 1, 0.9]))
        plans.append(pliant.Transfer(source, target, iterations=300, **options))
        poses.append(
            np.float32([bent(points, amount) + amount for amount in np.linspace(0.1, 0.4, seed + 1)])
        )
    return plans, poses, [None, None, [[1.5, 0.2, 0.1]]]


def check_own_results(**execution):
    plans, positions = rings(5, 100)
    positions[1] = np.float32([positions[1], 1.1 * positions[1]])
    positions[2] = np.empty((0, *positions[2].shape))
    for plan, given, found in zip(
        plans, positions, pliant.Araps(plans).solve(positions, **execution), strict=True
    ):
        alone = plan.solve(given, **execution)
        assert found.frames.dtype == alone.frames.dtype
        assert np.array_equal(found.frames, alone.frames)
        assert np.array_equal(found.iterations, alone.iterations)
    transfers, poses, handles = stretches()
    frames = pliant.Transfers(transfers).apply_each(poses, handles, **execution)
    for transfer, given, path, found in zip(transfers, poses, handles, frames, strict=True):
        assert np.array_equal(found, transfer.apply(given, path, **execution))
    poses[1][1, 7] = np.nan
    with pytest.raises(pliant.InputError, match="plan 1: pose 1: vertex 7 is NaN"):
        pliant.Transfers(transfers).apply_each(poses, **execution)


def solve_rings(count, path):
    plans, positions = rings(count, 950, iterations=3, tolerance=0)
    frames = (
        pliant.Araps(plans).apply(positions, backend="cuda")
        if count > 1
        else [plans[0].apply(positions[0], backend="cuda")]
    )
    np.save(path, np.concatenate(frames))


def emulated(call, folder):
    """Makes a call of this module's under the emulator, and returns its counters."""
    paths = [EMULATED, Path(__file__).parent, ROOT / "benchmarks", ROOT / "tests/command"]
    environment = {"PYTHONPATH": ":".join(map(str, paths)), "PLIANT_EMULATOR_COUNTERS": "counters.json"}
    subprocess.run(
        [sys.executable, "-c", f"from {Path(__file__).stem} import *; {call}"],
        env=environment,
        cwd=folder,
        check=True,
    )
    return json.loads((folder / "counters.json").read_text())


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_each_gets_its_own_result(backend):
    check_own_results(backend=backend)


@needs_emulator
def test_each_gets_its_own_bits_on_cuda(tmp_path):
    emulated("check_own_results(backend='cuda')", tmp_path)


@needs_emulator
def test_256_meshes_take_one_launch(tmp_path):
    one, many = (emulated(f"solve_rings({count}, '{count}.npy')", tmp_path)["launches"] for count in (1, 256))
    assert many == 1 < one
    plans, positions = rings(256, 950, iterations=3, tolerance=0)
    expected = [plan.apply(given, backend="cpu") for plan, given in zip(plans, positions, strict=True)]
    np.testing.assert_allclose(np.load(tmp_path / "256.npy"), np.concatenate(expected), atol=1e-4)


@needs_emulator
def test_a_batch_joins_jobs_on_different_meshes(tmp_path):
    jobs = []
    for seed in range(12):
        mesh, handles, positions = ring(100 + 10 * seed, seed)
        write_obj(tmp_path / f"{seed}.obj", mesh.positions, mesh.triangles)
        np.savetxt(tmp_path / f"{seed}.txt", np.c_[handles, positions], "%d %.9g %.9g %.9g")
        jobs.append({"args": ["arap", f"{seed}.obj", "--handles", f"{seed}.txt", "-o", f"{seed}.npy"]})
    (tmp_path / "jobs.jsonl").write_text("\n".join(map(json.dumps, jobs)))

    def launches(*words):
        environment = {"PLIANT_EMULATOR_COUNTERS": "counters.json"}
        subprocess.run(
            [ROOT / "build/bin/pliant-emulated", *words, "-q"], env=environment, cwd=tmp_path, check=True
        )
        return json.loads((tmp_path / "counters.json").read_text())["launches"]

    assert launches("batch", "jobs.jsonl", "--threads", "1", "--backend", "cuda") == 1
    launches("arap", "7.obj", "--handles", "7.txt", "-o", "alone.npy", "--backend", "cuda")
    assert (tmp_path / "alone.npy").read_bytes() == (tmp_path / "7.npy").read_bytes()


def test_lists_that_do_not_fit_are_named():
    plans, positions = rings(3, 60)
    with pytest.raises(pliant.InputError, match="positions has 2 entries, for 3 plans"):
        pliant.Araps(plans).apply(positions[:2])
    with pytest.raises(pliant.InputError, match=r"positions\[0\] has shape"):
        pliant.Araps(plans).apply(positions[::-1])
    assert pliant.Araps([]).apply([]) == []


def test_gradients_are_each_plans_own():
    plans, positions = rings(3, 60)
    frames = pliant.Araps(plans).apply(positions)
    for plan, given, shape, found in zip(
        plans, positions, frames, pliant.Araps(plans).gradient(positions, frames, start=frames), strict=True
    ):
        assert np.array_equal(found, plan.gradient(given, shape, start=shape))


def painted_cases(**options):
    """Each has a plan, a way to make it with a rigidity, and the arguments of nine frames."""
    mesh, handles, positions = ring(130, 1)
    amounts = np.linspace(0.8, 1.1, 9)[:, None, None]
    wide = mesh.with_positions(mesh.positions * [1.2, 1, 0.8])
    weight = 1 + 0.5 * np.sin(mesh.positions[:, 0])
    return [
        (lambda **more: pliant.Arap(mesh, handles, **options, **more), positions * amounts),
        (
            lambda **more: pliant.Transfer(mesh, wide, animation_weight=weight, **options, **more),
            bent(mesh.positions, 0.4) * amounts,
        ),
    ], np.random.default_rng(2).uniform(0.3, 3, (9, mesh.vertex_count))


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_a_frames_own_rigidity_is_as_a_plans(backend):
    cases, rigidity = painted_cases(iterations=25, tolerance=0)
    rigidity[3, :60] = 0
    for make, given in cases:
        plan = make()
        frames = plan.apply(given, rigidity=rigidity, backend=backend, verify=2)
        for f in (0, 3, 8):
            expected = make(rigidity=rigidity[f]).apply(given[f], backend=backend)
            assert np.array_equal(
                plan.repainted(rigidity=rigidity[f]).apply(given[f], backend=backend), expected
            )
            np.testing.assert_allclose(frames[f], expected, atol=1e-4)
            assert np.array_equal(plan.apply(given[f], rigidity=rigidity[f], backend=backend), frames[f])
        with pytest.raises(pliant.InputError, match="9 frames × vertices"):
            plan.apply(given, rigidity=rigidity[0])
        with pytest.raises(pliant.InputError, match="frame 0: the rigidity of vertex 0 is -"):
            plan.apply(given, rigidity=-rigidity)


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_its_gradient_agrees_with_central_differences(backend):
    (cases, rigidity), random = painted_cases(iterations=3000), np.random.default_rng(3)
    for (make, given), (exactly, _) in zip(
        cases, painted_cases(iterations=9000, tolerance=1e-11)[0], strict=True
    ):
        cotangent = np.sin(make().apply(given) + random.normal(size=(9, 1, 3)))
        found = make().gradients(given, cotangent, rigidity=rigidity, backend=backend)
        way = found.rigidity / np.abs(found.rigidity).max(1, keepdims=True) + random.normal(
            0, 0.1, rigidity.shape
        )
        ends = [
            exactly().apply(given, rigidity=rigidity + h * way, backend="reference") for h in (1e-4, -1e-4)
        ]
        np.testing.assert_allclose(
            np.sum(found.rigidity * way, 1), np.sum((ends[0] - ends[1]) * cotangent, (1, 2)) / 2e-4, 0.01
        )
    each = [make(rigidity=rigidity[f]).gradients(given[f], cotangent[f], backend=backend) for f in range(9)]
    expected = sum(own.animation_weight for own in each)
    np.testing.assert_allclose(found.animation_weight, expected, atol=0.01 * np.abs(expected).max())
