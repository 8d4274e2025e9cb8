"""Jobs as values, keywords from the tables of options, warnings, and verification."""

import inspect
import pickle
import pydoc
import re
import sys
import warnings
from pathlib import Path

import numpy as np
import pliant
import pytest
from support import ROOT, run

FILES = ROOT / "tests/released/files"
WORM, GRUB, TWIN = (pliant.read_mesh(FILES / f"{name}.obj") for name in ("worm", "grub", "twin"))
CURL = pliant.read_animation(FILES / "curl.npy")
MAP = pliant.read_map(FILES / "worm-grub.map")


def test_a_job_gives_the_commands_bytes_and_tells_how_it_went():
    files = {"source": "worm.obj", "target": "grub.obj", "markers": "markers.txt", "poses": "curl.npy"}
    paths = {key: FILES / name for key, name in files.items()}
    job = pliant.TransferJob(**paths, output="job.npy", rigidity=0.5, local_iterations=2, verify=True)
    assert pickle.loads(pickle.dumps(job)) == job
    outcome = pliant.Session().run(job)
    flags = [word for key, path in paths.items() for word in (f"--{key}", path)]
    run("transfer", *flags, "--rigidity", 0.5, "--local-iterations", 2, "-o", "command.npy")
    assert Path("job.npy").read_bytes() == Path("command.npy").read_bytes()
    assert (outcome.backend, outcome.frames, outcome.converged) == ("cpu", len(CURL), True)
    assert (set(outcome.read), outcome.written) == (set(paths.values()), [Path("job.npy")])
    assert outcome.verification.frames[-1] == len(CURL) - 1
    assert "vertices" in pliant.Session().run(pliant.InfoJob(input=paths["source"])).printed


@pytest.mark.parametrize("kind", pliant.Job.__subclasses__())
def test_help_shows_every_flag_as_a_keyword(kind):
    flags = set(re.findall(r"^  (?:-\w,)?--([\w-]+)", run(kind.command, "--help").stdout, re.M))
    keywords = {flag.replace("-", "_") for flag in flags - {"help", "quiet", "verbose"}}
    assert len(keywords) > 10
    assert keywords <= inspect.signature(kind).parameters.keys()
    assert all(f"{keyword}: " in pydoc.render_doc(kind) for keyword in keywords)


def test_help_shows_the_options_behind_two_stars():
    assert "local_iterations: N" in pydoc.render_doc(pliant.Transfer)
    assert "weld: auto|all|none" in pydoc.render_doc(pliant.Arap)
    for function in (pliant.Transfer.apply, pliant.deform, pliant.Morph.at, pliant.Crowd, pliant.run_batch):
        assert "triangular_solve: " in pydoc.render_doc(function)


def test_the_manuals_tables_are_the_librarys():
    fresh = run(ROOT / "tools/make_options.py", program=sys.executable).stdout
    assert (ROOT / "docs/options.md").read_text() == fresh, "run ./dev format"


def test_errors_name_keywords():
    with pytest.raises(pliant.InputError, match=r"^local_iterations=-1: the least is 0$"):
        pliant.Transfer(WORM, TWIN, local_iterations=-1)
    with pytest.raises(
        pliant.InputError, match=r"have different faces, so markers are needed: pass markers or map"
    ):
        pliant.correspond(WORM, GRUB, find_markers="off")
    with pytest.raises(pliant.InputError, match=r"^rest excludes frame$"):
        pliant.Session().run(pliant.ConvertJob(input=FILES / "curl.npy", output="a.npy", rest=True, frame=1))
    with pytest.raises(TypeError, match="'iteration'"):
        pliant.ArapJob(iteration=3)


def test_a_frame_that_does_not_converge_is_a_warning_on_the_callers_line():
    with pytest.warns(
        pliant.PliantWarning, match="did not converge in 2 iterations.*raise iterations"
    ) as seen:
        pliant.Transfer(WORM, GRUB, MAP, rigidity=1, iterations=2).apply(CURL)
    assert seen[0].filename == __file__
    with pytest.warns(pliant.PliantWarning, match="did not converge"):
        pliant.Session().run(
            pliant.ArapJob(
                mesh=FILES / "grub.obj", handles=FILES / "handles.csv", output="a.npy", iterations=1
            )
        )
    with pytest.warns(pliant.PliantWarning, match="different units"):
        pliant.Transfer(WORM, TWIN).apply(100 * CURL)
    with warnings.catch_warnings(action="error"):
        pliant.Transfer(WORM, GRUB, MAP, rigidity=1, iterations=2, tolerance=0).apply(CURL)


def test_several_targets_get_what_each_would_alone():
    transfers = [pliant.Transfer(WORM, GRUB, MAP, rigidity=0.3), pliant.Transfer(WORM, TWIN, handles=[0])]
    handles = [None, TWIN.positions[:1] + 1]
    together = pliant.Transfers(transfers).apply(CURL.astype(np.float32), handles)
    for frames, transfer, positions in zip(together, transfers, handles, strict=True):
        assert frames.dtype == np.float32
        np.testing.assert_array_equal(frames, transfer.apply(CURL.astype(np.float32), positions))


def test_a_lattice_carries_normals_by_the_inverse_transpose():
    tool = pliant.Tool.around(WORM.positions, (2, 2, 2), margin=0.1)
    tool.basis = "linear"
    linear = np.array([[1, 0.4, 0], [0, 2, 0.1], [0.3, 0, 0.7]])
    tool.deformed = tool.rest @ linear.T
    points, normals = pliant.Lattice(tool).apply(WORM.positions, normals=WORM.normals, verify=1)
    expected = WORM.normals @ np.linalg.inv(linear)
    np.testing.assert_allclose(points, WORM.positions @ linear.T, atol=1e-5)
    np.testing.assert_allclose(normals, expected / np.linalg.norm(expected, axis=1, keepdims=True), atol=1e-5)


def test_deform_keeps_its_workspace():
    from pliant import _lattice

    tool = pliant.read_tool(FILES / "tool.json")
    pliant.deform(GRUB.positions, tool)
    first = _lattice._WORKSPACES._idle[0][1]
    pliant.deform(WORM.positions, pliant.read_tool(FILES / "curved.json"), 3)
    assert _lattice._WORKSPACES._idle[0][1] is first


def test_every_call_that_gives_frames_can_be_verified():
    lake = pliant.Population()
    lake.set_target(lake.add(pliant.Creature(pliant.read_drawing(FILES / "fish.csv"))), (3, 0, 0))
    goals = GRUB.positions[[0, 9]] + np.linspace(0, 0.1, 4)[:, None, None] * [[0], [1]]
    calls = [
        lambda **options: pliant.Transfer(WORM, GRUB, MAP).apply(CURL, **options),
        lambda **options: pliant.Arap(GRUB, [0, 9], iterations=500).apply(goals, **options),
        lambda **options: pliant.deform(GRUB.positions, pliant.read_tool(FILES / "tool.json"), 4, **options),
        lambda **options: pliant.read_scene(FILES / "scene.json").apply(**options),
        lambda **options: pliant.Morph.surface(WORM, TWIN).frames(4, **options),
        lambda **options: lake.apply([0.1] * 4, **options),
        lambda **options: pliant.read_graph(FILES / "graph.json").play(FILES / "script.json", **options),
    ]
    for call in calls:
        check = pliant.Verification()
        frames = call(verify=check)
        assert check.frames[::2] == [0, len(frames) - 1]
        assert 0 < check.error < 1e-4
