"""pliant lattice and pliant tool."""

import json
from math import comb
from pathlib import Path

import numpy as np
import pytest
from support import BACKENDS, SAMPLES, box_points, furthest, info, read_obj, run, solve, write_json, write_obj

UNIT = {"size": [2, 2, 2], "basis": "linear", "box": {"min": [0, 0, 0], "max": [1, 1, 1]}}
SQUARE = np.array([[0, 0.5, 0], [1, 0.5, 0], [1, 0.5, 1], [0, 0.5, 1]], float)


def lift(path="lift.json", **keys):
    """Raises the corner (1, 1, 1) by 1, so that a point rises by xyz."""
    return write_json(path, **{**UNIT, "moves": [[1, 1, 1, 0, 1, 0]], **keys})


def lifted(points, amount=1):
    return points + amount * points.prod(-1, keepdims=True) * [0, 1, 0]


def turn(axis, degrees):
    c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.roll([[1, 0, 0], [0, c, -s], [0, s, c]], axis, (0, 1))


@pytest.mark.parametrize("backend", BACKENDS)
def test_prm_matches_the_closed_form_on_its_faces_too(backend):
    random = np.random.default_rng(1)
    inside = np.concatenate([box_points((5, 5, 5), 0, [1, 1, 1]), random.uniform(0, 1, (50, 3))])
    outside = np.array([[1.001, 0.5, 0.5], [0.5, -0.001, 1], [3, 3, 3]])
    mu = np.zeros((2, 3, 2, 3))
    mu[1, 1, 0, 0], mu[0, 2, 1, 0], mu[0, 0, 0, 1], mu[1, 2, 1, 2], mu[1, 1, 1, 2] = 0.3, -0.2, 0.1, 0.8, 0.4
    bases = [
        [comb(n - 1, i) * t**i * (1 - t) ** (n - 1 - i) for i in range(n)]
        for n, t in zip((2, 3, 2), inside.T, strict=True)
    ]
    moved = inside + np.einsum("ip,jp,kp,ijkc->pc", *bases, mu)

    def placed(unit):
        return (np.concatenate([unit, outside]) * [2, 1.5, 0.5]) @ (
            turn(0, 20) @ turn(1, -35) @ turn(2, 50)
        ).T + [-1, 0.25, 3]

    np.save("floats.npy", placed(inside).astype("f4"))
    write_obj("decimals.obj", placed(inside).round(6), [])
    run("tool", SAMPLES / "wing.prm", "-o", "wing.json")
    for points, tool in (("floats.npy", SAMPLES / "wing.prm"), ("decimals.obj", "wing.json")):
        assert furthest(solve("lattice", points, "--tool", tool, backend=backend), placed(moved)) < 1e-5


def test_frames_run_from_rest_to_the_end_with_strength_and_weights():
    write_obj("a.obj", SQUARE, [[0, 1, 2, 3]])
    Path("w.txt").write_text("1\n1\n0,5\n1\n")
    frames = solve("lattice", "a.obj", "--tool", lift(strength=4), "--frames", 3, "--weights", "w.txt")
    assert furthest(frames, [lifted(SQUARE, amount) for amount in (0, 1, 2)]) < 1e-6
    assert (
        furthest(solve("lattice", "--tool", "lift.json", "a.obj", "--strength", -1), lifted(SQUARE, -1))
        < 1e-6
    )


def test_several_meshes_are_joined_or_written_apart():
    points = np.random.default_rng(2).uniform(0, 1, (5, 3))
    write_obj("a.obj", SQUARE, [[0, 1, 2, 3]])
    write_obj("b.obj", points, [[4, 1, 0]])
    run("lattice", "a.obj", "b.obj", "--tool", lift(), "-o", "both.obj")
    joined, faces = read_obj("both.obj")
    assert furthest(joined, lifted(np.concatenate([SQUARE, points]))) < 1e-6
    assert (faces, info("both.obj")["objects"]) == ([[0, 1, 2, 3], [8, 5, 4]], ["a", "b"])
    run(
        "lattice",
        "a.obj",
        "b.obj",
        "--tool",
        "lift.json",
        "--tool",
        lift("twice.json", strength=2),
        "-o",
        "{mesh}.npy",
    )
    assert furthest(np.load("b.npy"), lifted(points, 2)) < 1e-6


def test_fitting_a_box_to_a_mesh():
    run(
        "lattice",
        SAMPLES / "house.obj",
        "--tool",
        SAMPLES / "wing.prm",
        "--fit",
        "-o",
        "a.npy",
        "--report",
        "r.json",
    )
    assert json.loads(Path("r.json").read_text())["meshes"][0]["outside"] == 0
    points = box_points((3, 3, 3), 0, [1, 1, 1])
    np.save("far.npy", 500 + points * [10, 20, 30])
    assert "lies outside" in run("lattice", "far.npy", "--tool", lift(), "-o", "same.npy").stderr
    assert (
        furthest(
            solve("lattice", "far.npy", "--tool", "lift.json", "--fit"), 500 + lifted(points) * [10, 20, 30]
        )
        < 1e-4
    )
    run("tool", "far.npy", "--size", 2, 3, 4, "--margin", 0.1, "-o", "box.json")
    assert (
        furthest(
            json.loads(Path("box.json").read_text())["rest"],
            box_points((2, 3, 4), [499, 498, 497], [511, 522, 533]),
        )
        < 1e-9
    )


def test_poses_and_normals_in_small_chunks():
    write_obj("a.obj", SQUARE, [[0, 3, 2, 1]])
    poses = np.array([SQUARE * [1, y, 1] for y in np.linspace(0.2, 2, 7)])
    np.save("poses.npy", poses)
    frames = solve(
        "lattice", "a.obj", "--tool", lift(), "--poses", "poses.npy", "--normals", "n.npy", "--memory", "4K"
    )
    assert furthest(frames, lifted(poses)) < 1e-6
    x, y, z = np.moveaxis(poses, -1, 0)
    normals = np.stack([-y * z, np.ones_like(x), -x * y], axis=-1)
    assert furthest(np.load("n.npy"), normals / np.linalg.norm(normals, axis=-1, keepdims=True)) < 1e-5


def test_a_repeated_key_is_refused():
    Path("t.json").write_text(Path(lift()).read_text()[:-1] + ',\n"moves": []}')
    assert (
        "t.json:2: the key 'moves' is given twice"
        in run("lattice", SAMPLES / "house.obj", "--tool", "t.json", "-o", "a.obj", status=2).stderr
    )


def test_folds_are_reported():
    write_obj("a.obj", SQUARE, [[0, 1, 2, 3]])
    done = run("lattice", "a.obj", "--tool", lift(strength=-3), "-o", "b.obj", "--report", "r.json")
    assert "final lattice folds over in 1 cell, first at control point (0, 0, 0)" in done.stderr
    assert json.loads(Path("r.json").read_text())["meshes"][0]["folded_cells"] == 1


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"deformed": [[0, 0, 0]] * 7},
            "t.json: deformed: the list has 7 control points, but a size of 2 × 2 × 2 needs 8",
        ),
        ({"deformed": [[0, 0, 0]] * 7 + [[0, 0]]}, "t.json: deformed[7]: 3 numbers"),
        ({"box": {"min": [0, 0, 0], "max": [1, 0, 1]}}, "t.json: box: the initial lattice is flat"),
        (
            {"box": {"min": [0, 0, 0], "max": [1, 0, 1]}, "curved": True},
            "t.json: box: the initial lattice is flat",
        ),
        ({"strenght": 1}, "t.json: the key 'strenght' is unknown"),
        (
            {"basis": ["linear", "nurbs", "linear"]},
            "t.json: basis[1]: 'nurbs' is unknown; the choices are bezier",
        ),
        ({"basis": "piecewise-bezier"}, "needs 4, 7, 10"),
        (
            {"size": [2, 257, 2]},
            "t.json: size: the lattice is 2 × 257 × 2, and the limits on a side are 1 and 256",
        ),
        ({"size": [65, 64, 64]}, "past the limit of 262144 control points"),
        ({"size": [33, 2, 2], "basis": "bezier"}, "past the limit of 32"),
        ({"moves": [[0, 2, 0, 1, 1, 1]]}, "t.json: moves[0][1]: 2 is out of range"),
        ({"curved": True, "outside": "extend"}, "evenly spaced box"),
        ({"version": 2}, "version 2"),
    ],
)
def test_a_bad_tool_names_its_place(keys, message):
    write_obj("a.obj", SQUARE, [])
    assert (
        message in run("lattice", "a.obj", "--tool", lift("t.json", **keys), "-o", "b.obj", status=2).stderr
    )
    assert not Path("b.obj").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0 2 1 -0.2", "0 3 1 -0.2", "t.prm:18: a row is i, j, k"),
        ("box length y: 1.5", "box length y: 0", "t.prm: the initial lattice is flat"),
        ("box length y: 1.5", "box length y: 1,5", "decimal mark"),
        ("box origin x", "box centre x", "t.prm:9: the key 'box centre x' is unknown"),
    ],
)
def test_a_bad_prm_names_its_line(old, new, message):
    Path("t.prm").write_text((SAMPLES / "wing.prm").read_text().replace(old, new))
    assert message in run("tool", "t.prm", "-o", "t.json", status=2).stderr
