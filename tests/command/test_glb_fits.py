"""Fitted GLBs keep their bound, gain from more bones, and stay on their path between keys."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import diagonal, furthest, read_glb, run, write_obj
from test_engines import frames_of, write
from test_glb_elsewhere import edit_json

CUBE = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5
CUBE_FACES = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])


def tube(rings=30, around=12, radius=0.15):
    """Writes tube.obj, which is 2 long, and returns its points."""
    angle, y = np.meshgrid(np.arange(around) * 2 * np.pi / around, np.linspace(0, 2, rings))
    points = np.stack([radius * np.cos(angle), y, radius * np.sin(angle)], -1).reshape(-1, 3)
    a = np.arange((rings - 1) * around)
    b = a - a % around + (a + 1) % around
    write_obj("tube.obj", points, np.stack([a, a + around, b + around, b], 1))
    return points


def bent(points, count):
    """The tube along arcs of a circle, and twisted."""
    time = np.arange(count)[:, None] / 6
    curvature = 0.7 * np.sin(time) + 1e-4
    across = (points[:, 0] + 1j * points[:, 2]) * np.exp(0.4j * np.sin(0.6 * time) * points[:, 1])
    arc = 1 / curvature - (1 / curvature - across.real) * np.exp(-1j * curvature * points[:, 1])
    return np.stack([arc.real, arc.imag, across.imag], -1)


def played(*options):
    """The frames of a.glb to every digit, which a .npy would round."""
    run("convert", "a.glb", *options, "-o", "played.%03d.obj")
    files = sorted(Path().glob("played.*.obj"))
    rows = [[line.split()[1:4] for line in f.read_text().splitlines() if line[:2] == "v "] for f in files]
    return np.array(rows, float)


def cubes(centres, size=0.2):
    faces = np.concatenate([CUBE_FACES + 8 * n for n in range(len(centres))])
    points = np.asarray(centres)[:, None] + size * CUBE
    write_obj("cubes.obj", points.reshape(-1, 3), faces)
    return points


@pytest.mark.parametrize("form", [(), ("--compress",), ("--bones", 3), ("--bones", 3, "--compress")], ids=str)
@pytest.mark.parametrize(("travel", "place"), [(0, 0), (100, 0), (1e4, 0), (3, 15)])
def test_every_bound_is_kept_however_far_the_mesh_travels(form, travel, place):
    rest = tube(12, 6)
    frames = (
        bent(rest, 12) + np.linspace(0, 2 * travel, 12)[:, None, None] * [0.6, 0, 0.8] + [2 * place, 0, 0]
    )
    write_obj("tube.obj", np.add(rest, [2 * place, 0, 0]), [[v, v + 6, v + 7] for v in range(65)])
    np.save("run.npy", frames)
    errors = []
    for bound in (1e-2, 1e-4, 1e-6):
        reported = write("convert", "run.npy", "--mesh", "tube.obj", "--max-error", bound, *form)
        errors.append(furthest(played(), frames) / diagonal(rest))
        assert errors[-1] <= bound
        assert errors[-1] == pytest.approx(reported["max_error"], rel=1e-3, abs=2e-8)
    assert errors == sorted(errors, reverse=True)


def test_travel_is_in_the_node_and_needs_no_shape():
    rest = tube()
    travel = np.arange(8)[:, None] * [0, 0, 32.0]
    np.save("run.npy", rest + travel[:, None])
    assert write("convert", "run.npy", "--mesh", "tube.obj", "--max-error", 1e-4)["shapes"] == 0
    document, array = read_glb("a.glb")
    [clip] = document["animations"]
    assert [channel["target"]["path"] for channel in clip["channels"]] == ["translation"]
    assert np.allclose(array(clip["samplers"][0]["output"]), travel, atol=1e-6)


@pytest.mark.parametrize("form", [(), ("--compress",), ("--bones", 1)], ids=str)
def test_a_bound_that_floats_cannot_keep_fails_and_leaves_the_old_file(form):
    rest = tube()
    np.save("burst.npy", rest + np.random.default_rng(1).normal(0, 1e3, (5, *rest.shape)))
    Path("a.glb").write_text("earlier")
    job = ("convert", "burst.npy", "--mesh", "tube.obj", "--max-error", 1e-6, *form, "-o", "a.glb")
    message = run(*job, status=2).stderr
    assert "--max-error 1e-06 cannot be kept" in message and "floats" in message
    assert sorted(path.name for path in Path().iterdir()) == ["a.glb", "burst.npy", "tube.obj"]
    assert Path("a.glb").read_text() == "earlier"


def test_a_bound_fails_where_the_meshs_own_file_flattens_a_part():
    [cube] = cubes([[0, 0, 0]])
    np.save("still.npy", [cube] * 2)
    write("convert", "still.npy", "--mesh", "cubes.obj", "--bones", 1, output="rig.glb")

    def flatten(document):
        document["nodes"].append({"scale": [1, 1, 0], "mesh": len(document["meshes"])})
        [own] = document["meshes"][0]["primitives"]
        bare = {"attributes": {"POSITION": own["attributes"]["POSITION"]}, "indices": own["indices"]}
        document["meshes"].append({"primitives": [bare]})
        document["scenes"][0]["nodes"].append(len(document["nodes"]) - 1)

    edit_json("rig.glb", flatten)
    np.save("hop.npy", np.add(frames_of("convert", "rig.glb", "--rest"), [0, 0, 1]))
    job = ("convert", "hop.npy", "--mesh", "rig.glb", "--bones", "target", "--max-error", 1e-3, "-o", "a.glb")
    assert "cannot be kept" in (message := run(*job, status=2).stderr) and "flattened" in message
    assert not Path("a.glb").exists()


def test_shapes_keep_the_bound_on_a_part_that_no_joint_holds():
    [cube] = cubes([[0, 0, 0]])
    np.save("still.npy", [cube] * 2)
    write("convert", "still.npy", "--mesh", "cubes.obj", "--bones", 1, output="rig.glb")

    def add_prop(document):
        [own] = document["meshes"][0]["primitives"]
        bare = {"attributes": {"POSITION": own["attributes"]["POSITION"]}, "indices": own["indices"]}
        document["meshes"].append({"primitives": [bare]})
        document["scenes"][0]["nodes"].append(len(document["nodes"]))
        document["nodes"].append(
            {"mesh": 1, "translation": [1, 0, 0], "rotation": [0.6, 0, 0, 0.8], "scale": [2, 1, 3]}
        )

    edit_json("rig.glb", add_prop)
    rest = frames_of("convert", "rig.glb", "--rest")[0]
    np.save("hop.npy", rest + np.arange(3)[:, None, None] * [0, 0.5, 0])
    job = ("convert", "hop.npy", "--mesh", "rig.glb", "--bones", "target")
    assert "no joint holds" in run(*job, "-o", "a.glb").stderr
    write(*job, "--max-error", 1e-4)
    assert furthest(frames_of("convert", "a.glb", "--clip", "hop"), np.load("hop.npy")) < 1e-4 * diagonal(
        rest
    )


def test_noise_within_the_bound_costs_no_shapes_and_noise_past_it_is_not_searched():
    rest = tube()
    frames = bent(rest, 600)
    noise = np.random.default_rng(2).normal(size=frames.shape)
    job = ("convert", "scan.npy", "--mesh", "tube.obj", "--max-error", 1e-3)
    np.save("scan.npy", frames + 2e-4 * noise)
    assert write(*job)["shapes"] < 20
    assert furthest(frames_of("convert", "a.glb"), np.load("scan.npy")) < 1e-3 * diagonal(rest)
    np.save("scan.npy", frames + 3e-3 * noise)
    assert "each has its own morph target" in run(*job, "-o", "a.glb").stderr
    assert furthest(frames_of("convert", "a.glb"), np.load("scan.npy")) < 1e-6


def test_more_shapes_than_the_first_search_holds_are_still_the_fewest():
    rest = tube()
    random = np.random.default_rng(3)
    shapes = random.normal(0, 0.01, (150, *rest.shape))
    np.save("mix.npy", rest + np.tensordot(random.normal(size=(400, 150)), shapes, 1))
    reported = write("convert", "mix.npy", "--mesh", "tube.obj", "--max-error", 1e-4)
    assert reported["shapes"] == 151
    assert furthest(frames_of("convert", "a.glb"), np.load("mix.npy")) < 1e-4 * diagonal(rest)


@pytest.mark.parametrize(("rings", "around"), [(125, 40), (60, 50), (200, 12)])
def test_more_bones_fit_better_on_a_fine_mesh_as_on_a_coarse_one(rings, around):
    np.save("bend.npy", bent(tube(rings, around), 32))
    job = ("convert", "bend.npy", "--mesh", "tube.obj", "--bones")
    errors = np.array([write(*job, bones)["max_error"] for bones in (4, 8, 12, 24)])
    assert np.all(np.diff(errors) < 0)
    # What such a motion leaves on 41 rings of 16, which are few enough to be fitted without coarsening.
    assert np.all(errors < 2 * np.array([4.9e-3, 1.2e-3, 4.3e-4, 1.2e-4]))


@pytest.mark.parametrize(("spacing", "speed"), [(0.21, 2), (1.5, 0.1)], ids=["bursting", "drifting"])
def test_loose_pieces_are_exact_at_the_keys_and_between_them(spacing, speed):
    random = np.random.default_rng(4)
    centres = spacing * np.indices((3, 2, 2)).reshape(3, -1).T
    rest = cubes(centres)
    velocities, spins = random.normal(0, speed, (12, 3)), random.normal(0, 5, (12, 3))
    truth = np.array(
        [
            (Rotation.from_rotvec(t * spins).as_matrix() @ (0.2 * CUBE.T)).transpose(0, 2, 1)
            + (centres + t * velocities)[:, None]
            for t in np.arange(47) / 48
        ]
    ).reshape(47, -1, 3)
    np.save("fly.npy", truth[::2])
    done = run("convert", "fly.npy", "--mesh", "cubes.obj", "--bones", 16, "-o", "a.glb")
    assert "warning" not in done.stderr
    assert furthest(frames_of("convert", "a.glb", "--fps", 48), truth) < 1e-5 * diagonal(rest.reshape(-1, 3))
    document = read_glb("a.glb")[0]
    [skin] = document["skins"]
    assert set(skin["joints"]) <= set(document["nodes"][skin["skeleton"]]["children"])
    joints = np.array([document["nodes"][joint].get("translation", [0, 0, 0]) for joint in skin["joints"]])
    assert np.allclose(sorted(joints.round(5).tolist()), centres, atol=1e-5)


def test_a_loose_wheel_hangs_from_its_body_at_its_axle():
    body, wheel = cubes([[0, 0, 0], [0.5, 0.3, 0]])
    axle = np.array([0.5, 0, 0])
    truth = []
    for t in np.arange(31) / 48:
        spun = Rotation.from_rotvec([9 * t, 0, 0]).apply(wheel - axle) + axle
        truth.append(Rotation.from_rotvec([0, 4 * t, 0]).apply(np.concatenate([body, spun])))
    np.save("roll.npy", truth[::2])
    write("convert", "roll.npy", "--mesh", "cubes.obj", "--bones", 2)
    document = read_glb("a.glb")[0]
    root, child = document["skins"][0]["joints"]
    assert document["nodes"][root]["children"] == [child]
    assert furthest(frames_of("convert", "a.glb", "--fps", 48), np.array(truth)) < 1e-3


def test_bones_that_swing_off_the_path_between_keys_get_a_warning():
    """Two spinning cubes part, on a thread that keeps them one piece."""
    rest = cubes([[0, 0, 0], [0.3, 0, 0]])
    write_obj("cubes.obj", rest.reshape(-1, 3), [*CUBE_FACES, *(CUBE_FACES + 8), [6, 7, 8]])
    frames = [
        np.concatenate(
            [
                Rotation.from_rotvec([0, 0, 0.5 * f]).apply(0.2 * CUBE) - [0.4 * f, 0, 0],
                Rotation.from_rotvec([0, 0.5 * f, 0]).apply(0.2 * CUBE) - [-0.3 - 0.4 * f, 0, 0],
            ]
        )
        for f in range(10)
    ]
    np.save("part.npy", frames)
    done = run("convert", "part.npy", "--mesh", "cubes.obj", "--bones", 2, "-o", "a.glb")
    assert "warning: a.glb: between frames 7 and 8" in done.stderr
