"""Bare meshes: the package's front, and real characters that were stripped of their rigs."""

import json
from pathlib import Path

import numpy as np
import pliant
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from support import run, write_json

LIMBS = {
    "Arm": "upperarm",
    "ForeArm": "lowerarm",
    "Hand": "hand",
    "UpLeg": "thigh",
    "Leg": "calf",
    "Foot": "foot",
}


def stripped(data, name):
    mesh = pliant.read_mesh(data / f"rigs/{name}.glb")
    pliant.write_mesh(f"{name}.obj", pliant.Mesh(mesh.positions, mesh.faces))
    return mesh


def place(asset, name):
    return asset.skeleton.world()[asset.skeleton.find(name), :3, 3]


def report():
    return json.loads(Path("r.json").read_text())["targets"][0]


@pytest.mark.parametrize("name", ["man", "woman", "zombie"])
def test_another_skeleton_lies_where_the_artist_put_the_joints(data, name):
    mesh, truth = stripped(data, name), pliant.read_asset(data / f"rigs/{name}.glb")
    rigged = pliant.add_rig(pliant.read_mesh(f"{name}.obj"), pliant.read_asset(data / "rigs/mixamo-xbot.glb"))
    gaps = [
        place(rigged, f"mixamorig:Left{own}") - place(truth, f"{theirs}_l") for own, theirs in LIMBS.items()
    ]
    errors = np.linalg.norm(gaps, axis=1) / np.ptp(mesh.positions[:, 1])
    assert np.median(errors) < 0.03 and errors.max() < 0.06


@pytest.mark.parametrize("name", ["woman", "robot", "witch", "stag"])
def test_a_body_with_z_up_gets_the_same_rig(data, name):
    mesh = stripped(data, name)
    turn = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    upright, turned = (
        pliant.add_rig(pliant.Mesh(mesh.positions @ axes, mesh.faces)) for axes in (np.eye(3), turn)
    )
    for joint in ("Head", "LeftHand", "RightFoot"):
        assert_allclose(
            place(turned, joint), place(upright, joint) @ turn, atol=0.02 * np.ptp(mesh.positions[:, 1])
        )


def test_the_command_and_the_package_give_one_rig(data):
    stripped(data, "zombie")
    assert run("rig", "zombie.obj", "-o", "a.fbx").stderr.count("\n") == 1
    written, made = pliant.read_asset("a.fbx"), pliant.add_rig(pliant.read_mesh("zombie.obj"))
    for joint in ("Hips", "Head", "RightHandThumb2", "LeftToeBase"):
        assert_allclose(written.units.meters * place(written, joint), place(made, joint), atol=1e-5)
    assert "cannot hold a rig" in run("rig", "zombie.obj", "-o", "a.obj", status=2).stderr


def test_corrections_reach_every_front_and_the_cache(people):
    mesh, elbow = people / "person-1.obj", [0.4, 1.3, 0]
    job = [
        "transfer",
        "--poses",
        people / "dancer.glb",
        "--target",
        mesh,
        "--cache-folder",
        "cache",
        "-o",
        "c.glb",
    ]
    write_json("moved.json", joints={"LeftForeArm": elbow})
    run("rig", mesh, "--rig-corrections", "moved.json", "-o", "a.glb")
    for rigged in (
        pliant.read_asset("a.glb"),
        pliant.add_rig(pliant.read_mesh(mesh), rig_corrections="moved.json"),
    ):
        assert_allclose(place(rigged, "LeftForeArm"), elbow, atol=1e-6)
    run(*job)
    joints = pliant.read_asset("c.glb").skeleton.joints
    name = min(
        (j.name for j in joints),
        key=lambda name: np.linalg.norm(place(pliant.read_asset("c.glb"), name) - elbow),
    )
    for depth in (0, 0.01):
        write_json("moved.json", joints={name: [*elbow[:2], depth]})
        run(*job, "--rig-corrections", "moved.json")
        assert_allclose(place(pliant.read_asset("c.glb"), name), [*elbow[:2], depth], atol=1e-6)
    job[4] = "a.glb"
    assert "a skeleton of its own" in run(*job, "--rig-corrections", "moved.json", status=2).stderr


def test_pairs_that_were_saved_from_a_new_rig_fit_it_again(data):
    stripped(data, "man")
    for poses in ("bandai-walk.bvh", "robot.glb", "cmu-91-48.fbx"):
        job = ["transfer", "--poses", data / "rigs" / poses, "--target", "man.obj"]
        run(*job, "--save-joint-map", "pairs.json", "-o", "a.npy")
        run(*job, "--joint-map", "pairs.json", "-o", "b.npy")
        assert_allclose(np.load("b.npy"), np.load("a.npy"), atol=1e-5)


def test_a_clip_with_no_mesh_plays_on_a_bare_mesh(data):
    mesh = stripped(data, "man")
    job = ["transfer", "--poses", data / "rigs/bandai-walk.bvh", "--target"]
    assert run(*job, "man.obj", "-o", "bare.npy", "--report", "r.json").stderr.count("\n") == 1
    assert report()["rigged"] and report()["quality"]["floor"]["amount"] < 0.005
    run(*job, data / "rigs/man.glb", "-o", "own.npy")
    bare, own = (frames - frames.mean(1, keepdims=True) for frames in map(np.load, ("bare.npy", "own.npy")))
    assert np.sqrt(((bare - own) ** 2).sum(2).mean()) < 0.03 * np.ptp(mesh.positions[:, 1])


def test_buried_arms_are_reported(data):
    stripped(data, "stout-rabbit")
    job = ["--poses", data / "rigs/mannequin-clips.glb", "--clip", "Dance Charleston", "--no-contact"]
    done = run("transfer", *job, "--target", "stout-rabbit.obj", "-o", "a.glb", "--report", "r.json")
    assert report()["quality"]["inside"]["amount"] > 0.07 and "inside its body" in done.stderr


@pytest.mark.parametrize("has_skeleton", [True, False])
def test_a_chibis_gear_keeps_its_shape_and_does_not_count_as_its_arms(data, has_skeleton):
    stripped(data, "chibi-knight")
    poses = ["--poses", data / "rigs/mannequin-clips.glb", "--clip", "Fighting Left Jab"]
    if not has_skeleton:
        stripped(data, "mannequin-clips")
        run("convert", *poses[1:], "-o", "jab.npy")
        poses = ["--source", "mannequin-clips.obj", "--poses", "jab.npy"]
    done = run("transfer", *poses, "--target", "chibi-knight.obj", "-o", "a.npy", "--report", "r.json")
    assert report()["traced"] != has_skeleton and report()["quality"]["inside"]["amount"] < 0.03
    assert "warning:" not in done.stderr
    knight, frames = pliant.read_asset(data / "rigs/chibi-knight.glb"), np.load("a.npy")
    gear = [
        o
        for o in knight.objects
        if knight.skeleton.joints[o.joint].name.endswith(("Sword", "Shield", "Helmet"))
    ]
    assert len(gear) == 7
    for part in gear:
        own = slice(part.first_vertex, part.end_vertex, 10)
        spans = pdist(knight.mesh.positions[own])
        assert abs(pdist(frames[10, own]) - spans).max() < 0.02 * spans.max()


def test_named_parts_are_carried_by_a_surface_transfer(data):
    pliant.write_mesh("stag.obj", pliant.read_mesh(data / "rigs/stag.glb"))
    job = ["transfer", "--poses", data / "rigs/horse-clips.glb", "--clip", "Rear", "--target", "stag.obj"]
    assert "Tusks" in run(*job, "--rigid-parts", "Tusks", "-o", "a.npy", status=2).stderr
    run(*job, "-o", "soft.npy")
    run(*job, "--rigid-parts", "Material.010", "-o", "hard.npy")
    assert not np.allclose(np.load("soft.npy"), np.load("hard.npy"), atol=1e-3)
