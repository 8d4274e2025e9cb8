"""--subdivide, against surfaces that are known in closed form."""

from pathlib import Path

import numpy as np
import pytest
from support import BACKENDS, EMULATED, PLIANT, ROOT, SAMPLES, info, read_obj, run, write_json, write_obj

PLANE = np.array([[-10, 0, -10], [10, 0, -10], [10, 0, 10], [-10, 0, 10]], float)
# A bump 0.4 wide, which no corner or middle of the plane's two triangles comes near.
BUMP = {"size": [5, 1, 5], "box": {"min": [3, 0, 1], "max": [3.4, 0, 1.4]}, "moves": [[2, 0, 2, 0, 0.3, 0]]}


def bump_height(x, z):
    def bspline(t):
        return (np.maximum(2 - abs(t), 0) ** 3 - 4 * np.maximum(1 - abs(t), 0) ** 3) / 6

    return 0.3 * bspline((x - 3.2) / 0.1) * bspline((z - 1.2) / 0.1)


def within_triangles(path):
    points, faces = read_obj(path)
    return np.random.default_rng(1).dirichlet([1, 1, 1], 60) @ points[faces]


def open_length(path):
    """Of the edges that one face alone has, once vertices at the very same place are joined."""
    points, faces = read_obj(path)
    places, joined = np.unique(points, axis=0, return_inverse=True)
    edges, uses = np.unique(
        np.sort(joined[np.stack([faces, np.roll(faces, 1, 1)], -1).reshape(-1, 2)]),
        axis=0,
        return_counts=True,
    )
    return np.linalg.norm(np.subtract(*places[edges[uses == 1].T]), axis=1).sum()


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_small_bump_in_a_large_face_meets_the_error_without_cracks(backend):
    write_obj("plane.obj", PLANE, [[0, 3, 2, 1]])
    counts = []
    for error in (4e-3, 1e-3):
        run(
            "lattice",
            "plane.obj",
            "--tool",
            write_json("t.json", **BUMP),
            "--subdivide",
            error,
            "-o",
            "out.obj",
            "--backend",
            backend,
            program=EMULATED if backend == "cuda" else PLIANT,
        )
        x, y, z = np.moveaxis(within_triangles("out.obj"), -1, 0)
        assert error / 4 < abs(y - bump_height(x, z)).max() <= error
        assert y.max() > 0.12
        assert open_length("out.obj") == pytest.approx(80)
        counts.append(info("out.obj")["faces"])
    assert counts[0] < counts[1] < 5 * counts[0] < 10_000


def test_a_seam_through_the_bump_stays_shut_and_uvs_follow():
    corners = np.array([[2, 0, 0], [5, 0, 3], [5, 0, 0], [2, 0, 0], [2.5, 0, 7], [5, 0, 3]], float)
    lines = [f"v {x} {y} {z}\nvt {x} {z}" for x, y, z in corners]
    Path("soup.obj").write_text(
        "\n".join([*lines, "usemtl a", "f 1/1 2/2 3/3", "usemtl b", "f 4/4 5/5 6/6", ""])
    )
    run("lattice", "soup.obj", "--tool", write_json("t.json", **BUMP), "--subdivide", 0.002, "-o", "out.obj")
    assert open_length("out.obj") == pytest.approx(open_length("soup.obj"))
    assert info("out.obj")["materials"] == ["a", "b"]
    rows = [line.split() for line in Path("out.obj").read_text().splitlines()]
    uvs = np.array([row[1:] for row in rows if row[0] == "vt"], float)
    vertex, uv = (
        np.array([corner.split("/") for row in rows if row[0] == "f" for corner in row[1:]], int).T - 1
    )
    assert abs(read_obj("out.obj")[0][vertex][:, ::2] - uvs[uv]).max() < 1e-6


def test_each_frame_of_a_scene_is_split_where_its_tool_is():
    plane = {"type": "mesh", "plane": {"size": [20, 20], "segments": [1, 1]}}
    travel = {"keys": [{"time": 0, "value": [0, 0, 0]}, {"time": 1, "value": [-8, 0, 0]}]}
    bumped = {
        "type": "affd",
        "object": plane,
        "tool": {"type": "tool", "file": write_json("t.json", **BUMP), "translation": travel},
    }
    half = {
        "type": "metamorphic",
        "keys": [{"time": -1e6, "shape": plane}, {"time": 1e6, "shape": bumped}],
        "scale": [1, 2, 1],
    }
    write_json(
        "s.json",
        fps=2,
        duration=1,
        root={"type": "group", "children": [{**plane, "translation": [0, 0, 50]}, half]},
    )
    assert "warning" not in run("animate", "s.json", "--subdivide", 0.002, "-o", "a.%d.obj").stderr
    for frame in range(3):
        x, y, z = np.moveaxis(within_triangles(f"a.{frame}.obj"), -1, 0)
        assert abs(y - bump_height(x + 4 * frame, z)).max() <= 0.002 < y.max()
        assert open_length(f"a.{frame}.obj") == pytest.approx(160)


def test_an_affine_deformation_splits_nothing():
    run("animate", SAMPLES / "scene.json", "--time", 1.5, "--subdivide", 1e-4, "-o", "a.glb")
    assert info("a.glb")["faces"] == 24


def test_a_tear_ends_and_is_reported():
    write_obj("plane.obj", PLANE, [[0, 3, 2, 1]])
    torn = write_json("t.json", **{**BUMP, "moves": [[0, 0, 2, 0, 1, 0]]})
    assert (
        "the surface tears"
        in run("lattice", "plane.obj", "--tool", torn, "--subdivide", 0.01, "-o", "a.obj").stderr
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [((0.01, "-o", "a.glb"), "a.%04d.obj"), ((0, "-o", "a.%d.obj"), "must be at least")],
)
def test_what_cannot_be_subdivided_leaves_nothing(options, message):
    assert (
        message
        in run("animate", ROOT / "data/lattices/swelling.json", "--subdivide", *options, status=2).stderr
    )
    assert not list(Path().iterdir())
