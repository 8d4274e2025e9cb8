"""Rigs through the command: what `convert` keeps, clips without a mesh, and `--bones` in any format."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import (
    BACKENDS,
    SAMPLES,
    diagonal,
    furthest,
    info,
    read_glb,
    run,
    solve,
    tube,
    warnings_of,
    write_obj,
)


def bending(frames=6, turn=1.0):
    """Saves a tube, and frames in which its upper half swings about its middle."""
    points, faces = tube(8, 12)
    upper = points[:, 1] > 1
    poses = np.repeat(points[None], frames, 0)
    for pose, angle in zip(poses, np.linspace(0, turn, frames), strict=True):
        c, s = np.cos(angle), np.sin(angle)
        pose[upper] = (points[upper] - [0, 1, 0]) @ np.array([[c, s, 0], [-s, c, 0], [0, 0, 1]]) + [0, 1, 0]
    write_obj("tube.obj", points, faces)
    np.save("bend.npy", poses)
    return poses


@pytest.fixture
def arm():
    """The frames of arm.glb, which has two bones."""
    poses = bending()
    run("convert", "bend.npy", "--mesh", "tube.obj", "--bones", 2, "-o", "arm.glb")
    played = solve("convert", "arm.glb", backend="reference")
    # The fit itself is only this near. Whatever carries the rig on has to keep it far more exactly.
    assert furthest(played, poses) < 1e-4
    return played


@pytest.mark.parametrize("name", ["a.glb", "a.fbx"])
def test_convert_keeps_the_rig_and_says_so_in_one_line(arm, name):
    done = run("convert", "arm.glb", "-o", name)
    assert done.stderr == f"wrote {name}: 104 vertices, 2 joints, 1 clip\n"
    found = info(name)
    assert (found["joints"], found["clips"]) == (["root", "bone_1"], ["bend"])
    assert furthest(solve("convert", name), arm) < 1e-5


def test_bones_none_gives_a_morph_target_for_each_frame(arm):
    run("convert", "arm.glb", "--bones", "none", "-o", "baked.glb")
    document, _ = read_glb("baked.glb")
    assert "skins" not in document
    assert len(document["meshes"][0]["primitives"][0]["targets"]) == len(arm)


def test_frames_become_blendshapes_in_an_fbx():
    poses = bending()
    run("convert", "bend.npy", "--mesh", "tube.obj", "-o", "a.fbx")
    assert furthest(solve("convert", "a.fbx"), poses) < 1e-6


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_clip_is_played_and_verified_on_each_backend(arm, backend):
    assert (
        furthest(solve("convert", "arm.glb", "--verify", 2, "--report", "r.json", backend=backend), arm)
        < 1e-5
    )
    report = json.loads(Path("r.json").read_text())
    assert (report["backend"], report["verify"]["frames"]) == (backend, [0, 5])


@pytest.mark.parametrize("source", ["glb", "fbx"])
@pytest.mark.parametrize("output", ["glb", "fbx"])
def test_bones_target_takes_and_writes_any_format(arm, source, output):
    # The rig's weights are fitted, so the frames that it can make exactly are some that it has made.
    bending(turn=-0.8)
    run("convert", "bend.npy", "--mesh", "arm.glb", "--bones", "target", "-o", "hinged.glb")
    back = solve("convert", "hinged.glb", "--clip", "bend_2")
    assert furthest(back, arm) > 1
    np.save("bend.npy", back)

    run("convert", "arm.glb", "-o", f"own.{source}")
    run("convert", "bend.npy", "--mesh", f"own.{source}", "--bones", "target", "-o", f"a.{output}")
    assert info(f"a.{output}")["clips"] == ["bend", "bend_2"]
    assert furthest(solve("convert", f"a.{output}", "--clip", "bend"), arm) < 1e-5
    assert furthest(solve("convert", f"a.{output}", "--clip", "bend_2"), back) < 1e-3


def test_a_clip_with_no_mesh_plays_on_the_character_that_it_names(arm):
    run("convert", "arm.glb", "-o", "wave.bvh")
    run("convert", "arm.glb", "--rest", "-o", "still.fbx")
    assert info("wave.bvh")["frames"] == len(arm)
    assert furthest(solve("convert", "wave.bvh", "--mesh", "still.fbx"), arm) < 1e-4
    for arguments in (
        ["wave.bvh", "--mesh", "still.fbx"],
        ["still.fbx", "wave.bvh"],
        ["wave.bvh", "still.fbx"],
    ):
        assert not warnings_of(run("convert", *arguments, "-o", "a.glb"))
        assert info("a.glb")["clips"] == ["wave"]
        assert furthest(solve("convert", "a.glb"), arm) < 1e-4
    assert (
        furthest(
            solve("transfer", "--source", "still.fbx", "--poses", "wave.bvh", "--target", "tube.obj"),
            solve("transfer", "--source", "tube.obj", "--poses", "bend.npy", "--target", "tube.obj"),
        )
        < 1e-3
    )


def test_a_clip_with_no_mesh_needs_its_character(arm):
    run("convert", "arm.glb", "-o", "wave.bvh")
    assert "only a skeleton; give the character" in run("convert", "wave.bvh", "-o", "a.npy", status=2).stderr
    assert (
        "tube.obj has no skeleton"
        in run("convert", "wave.bvh", "--mesh", "tube.obj", "-o", "a.glb", status=2).stderr
    )
    other = run("convert", "wave.bvh", "--mesh", SAMPLES / "hinge.fbx", "-o", "a.glb", status=2)
    assert "it plays on a character whose joints have its names (root, bone_1)" in other.stderr
    assert "give --bones" in run("convert", "bend.npy", "--mesh", "tube.obj", "-o", "a.bvh", status=2).stderr


def test_files_of_one_character_give_it_a_clip_each(arm):
    shutil.copy("arm.glb", "again.glb")
    run("convert", "arm.glb", "again.glb", "-o", "all.glb")
    assert info("all.glb")["clips"] == ["arm", "again"]
    assert furthest(solve("convert", "all.glb", "--clip", "again"), arm) < 1e-5
    run("convert", "arm.glb", "again.glb", "--clip", "again", "--fps", 48, "-o", "one.glb")
    found = info("one.glb")
    assert (found["clips"], found["frames"], found["fps"]) == (["again"], 11, 48)


def scene_with_a_box(hidden):
    """A tube after a box, as an FBX in text."""
    points, faces = tube(8, 12)
    box = np.array([[x, y, z] for x in (-1, 1) for y in (0, 2) for z in (-1, 1)], float)

    def mesh(number, positions, polygons, shown):
        corners = [v if k + 1 < len(face) else ~v for face in polygons for k, v in enumerate(face)]
        return f"""Geometry: {number}, "Geometry::", "Mesh" {{
            Vertices: *{positions.size} {{ a: {",".join(map(str, positions.ravel()))} }}
            PolygonVertexIndex: *{len(corners)} {{ a: {",".join(map(str, corners))} }} }}
          Model: {number + 1}, "Model::m{number}", "Mesh" {{
            Properties70: {{ P: "Visibility", "", "", "", {int(shown)} }} }}"""

    Path("scene.fbx").write_text(f"""FBXHeaderExtension: {{ FBXVersion: 7400 }}
        GlobalSettings: {{ Properties70: {{ P: "UnitScaleFactor", "", "", "", 100 }} }}
        Objects: {{ {mesh(1, box, [[0, 1, 3, 2], [4, 6, 7, 5]], not hidden)} {mesh(3, points, faces, True)} }}
        Connections: {{ C: "OO",1,2 C: "OO",3,4 }}""")


def test_hidden_meshes_take_no_part_in_a_transfer_and_stay_in_a_rig():
    bending()
    scene_with_a_box(hidden=True)
    poses = ("--poses", "bend.npy")
    expected = solve("transfer", "--source", "tube.obj", *poses, "--target", "tube.obj")
    assert np.array_equal(
        solve("transfer", "--source", "scene.fbx", *poses, "--target", "scene.fbx"), expected
    )
    assert run("convert", "scene.fbx", "-o", "again.fbx").stderr == "wrote again.fbx: 112 vertices\n"
    assert info("again.fbx")["vertices"] == 104


def test_a_map_that_has_the_hidden_meshes_still_opens():
    poses = bending()
    scene_with_a_box(hidden=False)
    run("correspond", "--source", "scene.fbx", "--target", "scene.fbx", "-o", "old.map")
    scene_with_a_box(hidden=True)
    found = solve(
        "transfer",
        "--source",
        "scene.fbx",
        "--poses",
        "bend.npy",
        "--target",
        "scene.fbx",
        "--map",
        "old.map",
    )
    assert furthest(found - found.mean(1)[:, None], poses - poses.mean(1)[:, None]) < 1e-3


def test_the_clap_plays_on_the_avatar(data):
    """The fingertips meet and part, and the feet stay on the floor."""
    rigs = data / "rigs"
    clap, avatar = rigs / "avatar-clapping-no-mesh.fbx", rigs / "avatar.fbx"
    frames = solve("convert", clap, "--mesh", avatar)
    rest = solve("convert", avatar, "--rest")[0]
    size = diagonal(rest)
    left, right = frames[:, rest[:, 0].argmax()], frames[:, rest[:, 0].argmin()]
    gaps = np.linalg.norm(left - right, axis=1)
    assert gaps.min() < 0.06 * size < gaps.max() / 2
    assert np.abs(frames[..., 1].min(1) - rest[:, 1].min()).max() < 0.01 * size
    run("convert", clap, "--mesh", avatar, "--bones", "target", "-o", "clap.fbx")
    assert info("clap.fbx")["joints"] == info(avatar)["joints"]
    assert furthest(solve("convert", "clap.fbx"), frames) < 1e-5 * size


def test_a_bvh_in_centimetres_gets_a_warning_until_its_units_are_given(arm):
    run("convert", "arm.glb", "--meters-per-unit", 100, "-o", "large.bvh")
    assert "--meters-per-unit 0.01" in warnings_of(run("convert", "large.bvh", "-o", "a.glb"))[0]
    assert not warnings_of(run("convert", "large.bvh", "--meters-per-unit", 0.01, "-o", "a.glb"))
