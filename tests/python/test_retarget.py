"""Joints onto joints: the package's front, and real rigs."""

import copy
import json
from pathlib import Path

import numpy as np
import pliant
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from support import run


def clip_of(data, name, clip):
    asset = pliant.read_asset(data / "rigs" / name)
    asset.clips = [asset.clip(clip)]
    return asset


def disguised(asset, seed):
    """The same character with other names and axes, and its mesh bound with the arms lowered by 45°."""
    asset, random = copy.deepcopy(asset), np.random.default_rng(seed)
    joints, before = asset.skeleton.joints, asset.skeleton.world()
    for side, sign in (("l", -1), ("r", 1)):
        arm = asset.skeleton.find(f"upperarm_{side}")
        lowered = before[arm].copy()
        lowered[:3, :3] = Rotation.from_euler("z", 45 * sign, degrees=True).as_matrix() @ lowered[:3, :3]
        joints[arm].rest = pliant.Transform.of(np.linalg.inv(before[joints[arm].parent]) @ lowered)
    mesh = pliant.Mesh(pliant.Playback(asset).apply(None, 0), asset.mesh.faces)
    world = asset.skeleton.world()
    for number, joint in enumerate(joints):
        if joint.is_bone:
            joint.name = f"n{random.integers(10**9)}"
            world[number, :3, :3] = world[number, :3, :3] @ Rotation.random(random_state=random).as_matrix()
        above = np.eye(4) if joint.parent is None else world[joint.parent]
        joint.rest = pliant.Transform.of(np.linalg.inv(above) @ world[number])
    asset.binding.inverse_binds = np.linalg.inv(world[asset.binding.joints])
    return pliant.Asset(mesh, asset.skeleton, asset.binding, objects=asset.objects)


def with_copied_rotations(source, target):
    """Each joint has its namesake's keys for rotation, and the pelvis its travel, scaled by their heights."""
    result = copy.deepcopy(target)
    result.clips = [pliant.Clip("copy", source.clips[0].duration, fps=24)]
    heights = [a.skeleton.world()[a.skeleton.find("pelvis"), 1, 3] for a in (source, target)]
    for track in copy.deepcopy(source.clips[0].tracks):
        name = source.skeleton.joints[track.target].name
        track.target = target.skeleton.find(name)
        if track.property == "translation" and name in ("pelvis", "root"):
            track.values *= heights[1] / heights[0]
        elif track.property != "rotation":
            continue
        if track.target is not None:
            result.clips[0].tracks.append(track)
    return result


@pytest.mark.parametrize("name", ["man", "woman"])
@pytest.mark.parametrize("clip", ["Fighting Left Jab", "Dance Charleston"])
def test_one_skeleton_gives_copied_rotations_in_any_disguise(data, name, clip):
    source, target = clip_of(data, "mannequin-clips.glb", clip), pliant.read_asset(data / f"rigs/{name}.glb")
    truth = pliant.play(with_copied_rotations(source, target), fps=8)
    height = np.ptp(target.mesh.positions[:, 1])
    for each in (target, disguised(target, 1)):
        frames = pliant.play(pliant.retarget(source, each, contact=False), fps=8)
        assert np.sqrt(((frames - truth) ** 2).sum(2).mean(1)).mean() < 0.015 * height


def test_a_stout_body_with_long_collars_gets_the_joints_of_copied_rotations(data):
    """Its belly changes when it is bound anew, and copied rotations put its wide feet under the floor."""
    source = clip_of(data, "mannequin-clips.glb", "Fighting Left Jab")
    target = pliant.read_asset(data / "rigs/stout-rabbit.glb")
    joints = [target.skeleton.find(name) for name in ("head", "lowerarm_l", "hand_r", "calf_l", "foot_r")]

    def places(asset):
        return asset.skeleton.world(asset.sample(0, [0.2, 0.6]))[..., :3, 3][:, joints]

    truth, height = places(with_copied_rotations(source, target)), np.ptp(target.mesh.positions[:, 1])
    for each in (target, disguised(target, 1)):
        assert_allclose(
            places(pliant.retarget(source, each, ground=False, contact=False)), truth, atol=0.015 * height
        )


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("bandai-punch.bvh", ["UpperArm_L", "LowerArm_L", "Hand_L", "UpperLeg_L", "LowerLeg_L", "Foot_L"]),
        ("cmu-91-48.fbx", ["lShldr", "lForeArm", "lHand", "lThigh", "lShin", "lFoot"]),
    ],
)
def test_a_capture_lays_each_limb_as_its_own(data, name, theirs):
    source = pliant.read_asset(data / "rigs" / name)
    result = pliant.retarget(source, pliant.read_asset(data / "rigs/witch.glb"), ground=False, contact=False)
    times = np.linspace(0, source.clips[0].duration, 7)

    def directions(asset, names):
        places = asset.skeleton.world(asset.sample(0, times))[..., :3, 3]
        bones = (
            np.diff(places[:, [asset.skeleton.find(n) for n in names]], axis=1)[:, [0, 1, 3, 4]]
            @ asset.units.axes.T
        )
        return bones / np.linalg.norm(bones, axis=2, keepdims=True)

    own = [f"{part}.L" for part in ("UpperArm", "LowerArm", "Hand", "UpperLeg", "LowerLeg", "Foot")]
    assert_allclose(directions(result, own), directions(source, theirs), atol=0.02)


def test_arms_that_hang_from_controls_move_as_if_they_hung_from_the_body(data):
    source, man = clip_of(data, "mannequin-clips.glb", "Bow"), pliant.read_asset(data / "rigs/man.glb")
    world, joints = man.skeleton.world(), copy.deepcopy(man.skeleton.joints)
    controls = [pliant.Joint("master")]
    for joint in joints:
        joint.parent = None if joint.parent is None else joint.parent + 3
    for side in "lr":
        joints[man.skeleton.find(f"upperarm_{side}")].parent = len(controls)
        collar = pliant.Transform.of(world[man.skeleton.find(f"clavicle_{side}")])
        controls.append(pliant.Joint(f"org_{side}", 0, collar))
    rigify = pliant.Asset(man.mesh, pliant.Skeleton(controls + joints), copy.deepcopy(man.binding))
    rigify.binding.joints = rigify.binding.joints + 3
    frames, truth = (pliant.play(pliant.retarget(source, each), fps=4) for each in (rigify, man))
    assert_allclose(frames, truth, atol=0.01)


def test_a_plan_takes_several_targets_and_a_map(data):
    source = clip_of(data, "mannequin-clips.glb", "Bow")
    targets = [pliant.read_asset(data / f"rigs/{name}.glb") for name in ("zombie", "vroid")]
    plan, check = pliant.Retarget(source, targets, backend="cpu"), pliant.Verification(2)
    each = plan.apply(source.clips, verify=check)
    assert len(check.frames) == 2 and check.error < 1e-5
    assert plan.joint_maps[1]["LeftForeArm"] == "lowerarm_l"
    keyed = {targets[1].skeleton.joints[track.target].name for track in each[1][0].tracks}
    assert "Head" in keyed and not [name for name in keyed if "J_Sec" in name or "Eye" in name]

    pliant.write_joint_map("map.json", plan.joint_maps[1])
    again = pliant.Retarget(source, targets[1], joint_map=pliant.read_joint_map("map.json"), backend="cpu")
    assert again.apply(source.clips) == each[1]


def test_the_command_needs_only_a_clip_and_a_target(data):
    job = ["transfer", "--poses", data / "rigs/freebvh.bvh", "--target", data / "rigs/t-rex.glb"]
    done = run(*job, "-o", "a.glb", "--report", "r.json", "--save-joint-map", "map.json")
    assert done.stderr.startswith("wrote a.glb: 69 frames of 29 joints")
    assert json.loads(Path("r.json").read_text())["targets"][0]["method"] == "joints"
    own = [clip.name for clip in pliant.read_asset(data / "rigs/t-rex.glb").clips]
    result = pliant.read_asset("a.glb")
    assert [clip.name for clip in result.clips] == ["freebvh", *own]
    run(*job, "-o", "b.glb", "--bones", "target", "--joint-map", "map.json")
    assert pliant.read_asset("b.glb").clips == [*result.clips[1:], result.clips[0]]

    run(*job, "-o", "a.npy")
    frames = np.load("a.npy")
    assert_allclose(frames, pliant.play(result)[: len(frames)], atol=1e-4 * np.ptp(frames[0]))
    refused = run(*job, "-o", "c.glb", "--method", "joints", "--rigidity", 1, status=2)
    assert "--rigidity is for a transfer between surfaces" in refused.stderr
