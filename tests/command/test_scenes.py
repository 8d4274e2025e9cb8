"""pliant animate: the paper's examples, keyframes, the tree, and its errors."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import (
    BACKENDS,
    ROOT,
    SAMPLES,
    diagonal,
    edges_of,
    furthest,
    info,
    lengths,
    read_obj,
    run,
    solve,
    write_json,
    write_obj,
)

SCENES = ROOT / "data" / "lattices"
POINT = {"type": "mesh", "file": "point.obj"}
BOX = {"type": "lattice", "size": [2, 2, 2], "box": {"min": [-4, -4, -4], "max": [4, 4, 4]}}


@pytest.fixture(autouse=True)
def point(in_scratch_folder):
    write_obj("point.obj", np.array([[1.0, 0, 0]]), [])


def keys(*pairs, payload="value", **more):
    return {"keys": [{"time": time, payload: value} for time, value in pairs], **more}


def shapes(*pairs, **more):
    return {"type": "metamorphic", **keys(*pairs, payload="shape", **more)}


def tool(initial=BOX, **motion):
    """A tool whose final lattice is its initial one with this motion."""
    return {
        "type": "tool",
        "basis": "linear",
        "initial": initial,
        "final": {"type": "group", "children": [initial], **motion},
    }


def affd(subject, by, **more):
    return {"type": "affd", "object": subject, "tool": by, **more}


def play(root, *options, **top):
    return solve("animate", write_json("s.json", root=root, **top), *options)


def as_key_shapes(frames, count):
    """The animation again, from this many of its frames as key shapes."""
    picked = np.linspace(0, len(frames) - 1, count).astype(int).tolist()
    for f in picked:
        np.save(f"key{f}.npy", frames[f])
    return play(shapes(*((f, {"type": "mesh", "file": f"key{f}.npy"}) for f in picked)), fps=1)


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_swelling_keeps_its_shape_where_key_shapes_do_not(backend):
    frames = solve("animate", SCENES / "swelling.json", backend=backend)

    def drift(animation):
        # The tool travels two rings of vertices a frame.
        radii = np.hypot(animation[:, ::32, 1], animation[:, ::32, 2])
        return max(abs(np.roll(profile, -2 * f) - radii[0]).max() for f, profile in enumerate(radii))

    assert np.hypot(frames[0, :, 1], frames[0, :, 2]).max() == pytest.approx(0.25 * (1 + 2.6 * 2 / 3))
    assert drift(frames) < 1e-6
    assert drift(as_key_shapes(frames, 3)) > 0.2


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_sheet_stays_on_its_path_where_key_shapes_do_not(backend):
    frames = solve("animate", SCENES / "copier.json", backend=backend)[:, : 91 * 5]
    radius = 1.8 / np.pi

    def off_path(points):
        """From three straight runs, and a half turn around each roller."""
        x, y = points[..., 0], points[..., 1]
        first, second = (
            abs(np.hypot(x - 3.4, y - radius) - radius),
            abs(np.hypot(x - 1.8, y - 3 * radius) - radius),
        )
        pieces = [
            (x <= 3.4, abs(y)),
            (x >= 3.4, first),
            (abs(x - 2.6) <= 0.8, abs(y - 2 * radius)),
            (x <= 1.8, second),
            (x >= 1.8, abs(y - 4 * radius)),
        ]
        return np.min([np.where(on, distance, np.inf) for on, distance in pieces], axis=0).max()

    # A B-spline cuts a curve's corners by spacing² / (6 · radius).
    assert off_path(frames) < 1.05 * 0.2**2 / (6 * radius)
    assert off_path(as_key_shapes(frames, 3)) > 0.3
    assert np.allclose(lengths(frames, edges_of([[v, v + 1] for v in range(90)])).sum(-1), 3, rtol=0.02)


@pytest.mark.parametrize("name", ["spring", "hand"])
def test_the_backends_agree_on_the_other_examples(name):
    assert "warning" not in run("animate", SCENES / f"{name}.json", "-o", "all.npy").stderr
    expected, *others = (
        solve("animate", SCENES / f"{name}.json", "--frames", 2, backend=b) for b in BACKENDS
    )
    assert furthest(expected[0], expected[1]) > 0.1
    assert max(furthest(found, expected) for found in others) < 1e-5 * diagonal(expected[0])


@pytest.mark.parametrize(
    ("interpolation", "expected"),
    [
        ("step", [0, 0, 0, 0, 4, 4, 0]),
        ("linear", [0, 1, 2, 3, 4, 2, 0]),
        ("smooth", [0, 0.625, 2, 3.375, 4, 2, 0]),
    ],
)
def test_keyframes_and_key_shapes(interpolation, expected):
    places = [(0, [0, 0, 0]), (2, [0, 4, 0]), (3, [0, 0, 0])]
    moving = {**POINT, "translation": keys(*places, interpolation=interpolation)}
    blended = shapes(
        *((time, {**POINT, "translation": place}) for time, place in places), interpolation=interpolation
    )
    for root in (moving, blended):
        assert play(root, fps=2)[:, 0, 1] == pytest.approx(expected)


def test_smooth_keys_pass_through_at_speed_and_never_overshoot():
    heights = keys(*((t, [0, y, 0]) for t, y in enumerate([0, 1, 2, 2.01, 9])), interpolation="smooth")
    speeds = np.diff(play({**POINT, "translation": heights}, fps=100)[:, 0, 1]) * 100
    assert speeds.min() >= 0
    assert speeds[99:101] == pytest.approx(1, abs=0.02)


def test_rotations_turn_evenly_and_apply_after_scale_x_first():
    circle = np.array([[np.cos(a), np.sin(a), 0] for a in np.radians([0, 40, 80, 120])])[:, None]
    for start, end in (([0, 0, 0], [0, 0, 120]), ([0, 0, 0, 1], [0, 0, -np.sqrt(0.75), -0.5])):
        assert furthest(play({**POINT, "rotation": keys((0, start), (3, end))}, fps=1), circle) < 1e-6
    placed = {
        "type": "group",
        "children": [{**POINT, "translation": [0, 1, 0]}],
        "scale": [2, 3, 1],
        "rotation": [90, 90, 0],
        "translation": [0, 0, 10],
    }
    assert furthest(play(placed), [3, 0, 8]) < 1e-6


def test_deformations_stack_in_order():
    doubled, shifted = tool(scale=2), tool(translation=[1, 0, 0])
    assert furthest(play(affd(affd(POINT, doubled), shifted)), [3, 0, 0]) < 1e-6
    assert furthest(play(affd(affd(POINT, shifted), doubled)), [4, 0, 0]) < 1e-6


def test_key_shapes_apply_to_either_lattice_and_strength_is_keyed():
    growing = shapes((0, BOX), (2, {**BOX, "scale": 2}))
    assert play(affd(POINT, {**tool(), "final": growing}), fps=1)[:, 0, 0] == pytest.approx([1, 1.5, 2])
    assert play(affd(POINT, {**tool(), "initial": growing}), fps=1)[:, 0, 0] == pytest.approx(
        [1, 1 / 1.5, 0.5]
    )
    assert play(affd(POINT, {**tool(scale=3), "strength": keys((0, 0), (2, 1))}), fps=1)[
        :, 0, 0
    ] == pytest.approx([1, 2, 3])


def test_a_tool_is_deformed_by_a_tool():
    # The push along x is turned onto y, and doubled.
    outer = tool({**BOX, "scale": 3}, rotation=[0, 0, 90], scale=2)
    assert furthest(play(affd(POINT, affd(tool(translation=[1, 0, 0]), outer))), [1, 2, 0]) < 1e-5


def test_an_object_can_grow_from_nothing_and_play_its_own_animation():
    np.save("own.npy", np.array([[[1.0, 0, 0]], [[2, 0, 0]]]))
    growing = {**POINT, "scale": keys((0, 0), (2, 2))}
    assert play(affd(growing, tool(translation=[1, 0, 0])), fps=1)[:, 0, 0] == pytest.approx([1, 2, 3])
    looping = affd({**POINT, "animation": "own.npy", "loop": True}, tool(scale=2))
    assert play(looping, "--fps", 2, fps=1, duration=2)[:, 0, 0] == pytest.approx([2, 3, 4, 3, 2])


@pytest.mark.parametrize("scene", [SCENES / "spring.json", SAMPLES / "scene.json"])
def test_chunks_and_threads_change_no_bit(scene):
    assert np.array_equal(solve("animate", scene, "--memory", "1K", "--threads", 1), solve("animate", scene))


def test_a_group_keeps_its_meshes_attributes_and_inputs_are_protected():
    house = {"type": "mesh", "file": str(SAMPLES / "house.obj")}
    write_json(
        "s.json",
        root={"type": "group", "children": [{**house, "name": "left"}, POINT, {**house, "name": "right"}]},
    )
    run("animate", "s.json", "-o", "a.obj")
    one, both = info(SAMPLES / "house.obj"), info("a.obj")
    assert (both["faces"], both["materials"], both["objects"]) == (
        2 * one["faces"],
        one["materials"],
        ["left", "right"],
    )
    assert "also an input" in run("animate", "s.json", "-o", "point.obj", status=2).stderr


def test_a_mirrored_mesh_still_faces_out():
    floor = {"type": "mesh", "plane": {"size": [1, 1], "segments": [1, 1]}, "scale": [-1, 1, 1]}
    twice = {"type": "group", "children": [floor], "scale": [1, 1, -1]}
    run("animate", write_json("s.json", root={"type": "group", "children": [floor, twice]}), "-o", "a.obj")
    points, faces = read_obj("a.obj")
    assert [np.cross(b - a, c - a)[1] for a, b, c, _ in points[faces]] == [1, 1]


def nested(depth):
    return POINT if depth == 1 else {"type": "group", "children": [nested(depth - 1)]}


def test_the_deepest_tree_plays():
    assert furthest(play(nested(32)), [1, 0, 0]) == 0


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        (
            {"root": affd(POINT, tool({"type": "lattice", "size": [2, 2, 2], "points": [[0, 0, 0]]}))},
            "root.tool.initial.points: the list has 1 control point, but a size of 2 × 2 × 2 needs 8",
        ),
        (
            {"root": affd(POINT, tool({**BOX, "box": {"min": [0, 0, 0], "max": [1, 1, 0]}}))},
            'root.tool: "initial": the initial lattice is flat',
        ),
        (
            {"root": affd(POINT, tool({**BOX, "scale": keys((0, 1), (1, [1, 0, 1]))}))},
            "root.tool: at 1 s: the initial lattice is flat",
        ),
        (
            {"root": "a", "nodes": {"a": affd("b", tool()), "b": {"type": "group", "children": ["a"]}}},
            "nodes.b.children[0]: this is a cycle: a → b → a",
        ),
        ({"root": POINT, "nodes": {"unused": "unused"}}, "nodes.unused: this is a cycle"),
        ({"root": "b"}, "root: no node is named 'b'"),
        (
            {"root": affd({**POINT, "position": [0, 0, 0]}, tool())},
            "root.object: the key 'position' is unknown",
        ),
        (
            {"root": {**POINT, "scale": keys((1, 1), (0.5, 2))}},
            "root.scale.keys[1].time: 0.5 does not come after 1",
        ),
        ({"root": shapes((1, POINT), (1, POINT))}, "root.keys[1].time: 1 does not come after 1"),
        (
            {"root": shapes((0, POINT), (1, BOX))},
            "root: key 0 is a mesh of 1 vertex, but key 1 is a lattice of 2 × 2 × 2",
        ),
        (
            {"root": affd(POINT, {**tool(), "final": {**BOX, "size": [2, 3, 2]}})},
            'root.tool: "initial" is a lattice of 2 × 2 × 2, but',
        ),
        ({"root": affd(POINT, BOX)}, 'root: "tool" must be a tool'),
        ({"root": {"type": "mesh", "file": "missing.obj"}}, "root.file: missing.obj"),
        ({"root": BOX}, "root: the root must be a mesh"),
        ({"root": nested(33)}, "deeper than the limit of 32"),
        ({"root": POINT, "duration": 1e9}, "past the limit of 10000000 frames"),
    ],
)
def test_a_bad_scene_names_its_place(scene, message):
    stderr = run("animate", write_json("s.json", **scene), "-o", "out.npy", status=2).stderr
    assert message in stderr and "s.json: " in stderr
    assert not Path("out.npy").exists()


def test_the_report_names_the_backend():
    run("animate", SAMPLES / "scene.json", "-o", "a.npy", "--backend", "cpu", "--report", "r.json")
    assert (
        json.loads(Path("r.json").read_text()).items()
        >= {"backend": "cpu", "frames": 9, "outputs": ["a.npy"]}.items()
    )
