"""Assets as plain values, and playing them."""

import copy
import json
import pickle
import struct
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pliant
import pytest
from arms import STRIP, arm, bent, turn
from numpy.testing import assert_allclose
from pliant import Clip, Joint, Track, Transform
from support import SAMPLES


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_a_clip_plays_as_its_closed_form(backend):
    assert_allclose(pliant.play(arm(), backend=backend), bent(np.linspace(0, 90, 31)), atol=1e-12)
    lifted = pliant.play(arm(), "flex", fps=4, backend=backend) - STRIP
    assert_allclose(lifted[:, 5, 2], [0, 0.5, 1])
    assert np.count_nonzero(lifted.round(12)) == 2

    playback, check = pliant.Playback(arm(), backend=backend, threads=1), pliant.Verification(2)
    times = np.array([[0.5, -1], [7, 0.25]])
    frames = playback.apply("bend", times, dtype=np.float32, verify=check)
    assert (frames.dtype, frames.shape) == (np.float32, (2, 2, 6, 3))
    assert_allclose(frames, bent(90 * times.clip(0, 1)), atol=1e-6)
    assert check.error < 1e-6
    assert len(check.frames) == 2 or backend == "reference"
    assert_allclose(playback.apply(None, 0.5), STRIP)


def test_frames_are_written_straight_into_out():
    playback, times = pliant.Playback(arm(), backend="cpu"), np.linspace(0, 1, 20_000)
    out = np.empty((len(times), 6, 3), np.float32)
    tracemalloc.start()
    assert playback.apply(0, times, out=out) is out
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < times.nbytes
    assert_allclose(out, bent(90 * times), atol=1e-6)


def test_a_clip_is_sampled_to_poses_and_matrices():
    asset = arm()
    pose = asset.sample("bend", [0, 1 / 3])
    assert_allclose(pose.rotations[:, 1], [turn(0), turn(30)], atol=1e-15)
    assert_allclose(asset.skeleton.world(pose)[1, 1] @ [2, 0, 0, 1], [1 + np.sqrt(3), 1, 0, 1])
    assert asset.sample(-1, 0.125).weights.tolist() == [0.25]
    assert asset.sample(Clip(), 3) == asset.rest_pose()
    assert (asset.skeleton.find("elbow.L"), asset.skeleton.find("knee")) == (1, None)

    # Flat at both ends, a cubic from 0 to 1 is 3t² − 2t³.
    eased = Clip(tracks=[Track(0, "weight", [0, 1], [[0, 0, 0], [0, 1, 0]], "cubic")])
    assert_allclose(asset.sample(eased, 0.25).weights, [5 / 32])
    stepped = Clip(tracks=[Track(0, "scale", [0, 0.04], [[1, 1, 1], [2, 3, 4]], "step")])
    assert asset.sample(stepped, [0.039, 0.04]).scales[:, 0].tolist() == [[1, 1, 1], [2, 3, 4]]
    assert (pliant.frame_rate(stepped), pliant.frame_rate(asset.clips[0])) == (25, 30)


def test_a_transform_and_its_matrix():
    transform = Transform((1, 2, 3), turn(90), (2, 3, 4))
    matrix = [[0, -3, 0, 1], [2, 0, 0, 2], [0, 0, 4, 3], [0, 0, 0, 1]]
    assert_allclose(transform.matrix, matrix, atol=1e-15)
    assert_allclose(Transform.of(matrix).rotation, transform.rotation, atol=1e-15)
    with pytest.raises(pliant.InputError, match="translation is its last column"):
        Transform.of(np.transpose(matrix))


def test_edits_in_place_reach_files_but_no_copy_or_plan():
    pliant.write_asset("arm.glb", arm())
    asset = pliant.read_asset("arm.glb")
    before, plan = copy.deepcopy(asset), pliant.Playback(asset)
    asset.clips[1].tracks[0].values *= 2
    asset.clips.pop(0)
    elbow = asset.skeleton.joints[asset.skeleton.find("elbow.L")]
    elbow.name, elbow.rest.translation = "forearm", (1, 0, 0)
    elbow.rest.translation[1] += 0.5
    assert before == pliant.read_asset("arm.glb") != asset
    assert_allclose(plan.apply(0, 1), bent(90), atol=1e-6)

    assert not any(note.is_warning for note in pliant.write_asset("edited.glb", asset))
    edited = pliant.read_asset("edited.glb")
    assert [clip.name for clip in edited.clips] == ["flex"]
    assert edited.skeleton.find("forearm") is not None
    assert_allclose(pliant.play(edited)[-1, 5], [2, 0.75, 2], atol=1e-6)
    with pytest.raises(AttributeError):
        elbow.nmae = "a slip"


def test_values_can_be_shown_and_pickled():
    asset = arm()
    assert repr(asset) == "<pliant.Asset '': 6 vertices, 2 joints, 1 blendshapes, 2 clips>"
    assert repr(asset.clips[0]) == "Clip(name='bend', duration=1, tracks=<1 items>, fps=30)"
    assert "times=[0.0, 0.5], values=[0.0, 1.0]" in repr(asset.clips[1].tracks[0])
    assert "inverse_binds=<2 × 4 × 4 array>" in repr(asset.binding)
    for value in asset, pliant.Asset(skeleton=asset.skeleton), pliant.read_asset(SAMPLES / "house.obj"):
        assert pickle.loads(pickle.dumps(value)) == value


def test_a_pickled_mesh_is_written_as_its_original_is():
    house = pliant.read_mesh(SAMPLES / "house.obj")
    pliant.write_mesh("house.glb", house)
    for mesh in house, pliant.read_mesh("house.glb"):
        pliant.write_mesh("a.glb", mesh)
        first = Path("a.glb").read_bytes()
        pliant.write_mesh("a.glb", pickle.loads(pickle.dumps(mesh)))
        assert Path("a.glb").read_bytes() == first
        assert b"materials" in first


def document_of(path):
    content = Path(path).read_bytes()
    return json.loads(content[20 : 20 + struct.unpack_from("<I", content, 12)[0]])


@pytest.mark.parametrize(
    "carry", [lambda a: a, copy.copy, copy.deepcopy, lambda a: pickle.loads(pickle.dumps(a))]
)
def test_a_vrm_keeps_its_extensions(carry):
    pliant.write_asset("arm.glb", arm())
    content, document = Path("arm.glb").read_bytes(), document_of("arm.glb")
    extension = {"specVersion": "1.0", "meta": {"name": "Arm"}, "humanoid": {"humanBones": {}}}
    document |= {"extensions": {"VRMC_vrm": extension}, "extensionsUsed": ["VRMC_vrm"]}
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = (
        struct.pack("<I", len(text))
        + b"JSON"
        + text
        + content[20 + struct.unpack_from("<I", content, 12)[0] :]
    )
    Path("arm.vrm").write_bytes(b"glTF" + struct.pack("<II", 2, 12 + len(chunks)) + chunks)

    asset = carry(pliant.read_asset("arm.vrm"))
    asset.clips.pop()
    assert not any(note.is_warning for note in pliant.write_asset("again.vrm", asset))
    assert document_of("again.vrm")["extensions"] == {"VRMC_vrm": extension}


def test_clips_are_added_by_their_joints_names():
    character, motion = replace(arm(), clips=[]), arm()
    in_centimetres = pliant.Asset(skeleton=motion.skeleton, clips=motion.clips[:1], units=pliant.Units(0.01))
    in_centimetres.skeleton.joints[1].rest.translation *= 100
    clips = character.clips
    pliant.add_clips(character, in_centimetres)
    assert character.clips is clips
    assert_allclose(pliant.play(character, "bend")[-1], bent(90), atol=1e-9)
    assert any("bend_2" in note for note in pliant.add_clips(character, in_centimetres))
    for joint in in_centimetres.skeleton.joints:
        joint.name = joint.name[::-1]
    with pytest.raises(pliant.InputError):
        pliant.add_clips(character, in_centimetres)
    assert [clip.name for clip in character.clips] == ["bend", "bend_2"]


@pytest.mark.parametrize("carry", [copy.copy, copy.deepcopy, lambda m: m.with_positions(m.positions)])
@pytest.mark.parametrize("extension", ["glb", "usdc"])
def test_a_mesh_carries_its_rig_to_a_writer(carry, extension):
    pliant.write_asset(f"arm.{extension}", arm())
    mesh, frames = carry(pliant.read_mesh(f"arm.{extension}")), bent(np.array([0, -20, -40]))
    pliant.write_animation(f"posed.{extension}", mesh, frames, bones="target", clips={"down": 3})
    posed = pliant.read_asset(f"posed.{extension}")
    assert posed.skeleton.find("elbow.L") is not None
    assert_allclose(pliant.play(posed, "down"), frames, atol=1e-3)


def test_no_bones_and_the_readers_backend():
    pliant.write_asset("arm.glb", arm())
    pliant.Session().run(pliant.ConvertJob(input="arm.glb", clip="bend", output="baked.glb", bones="none"))
    assert "skins" not in document_of("baked.glb")
    pliant.write_animation("frames.glb", pliant.read_mesh("arm.glb"), bent(np.array([0, 9])), bones="none")
    assert "skins" not in document_of("frames.glb")
    with pytest.raises(pliant.InputError, match="'target' or 'none'"):
        pliant.write_mesh("a.glb", arm().mesh, bones="own")

    for backend in "reference", "cpu":
        reader, check = pliant.AnimationReader("arm.glb", clip="bend", backend=backend), pliant.Verification()
        assert reader.backend == backend
        assert_allclose(reader.read(verify=check), bent(np.linspace(0, 90, 31)), atol=1e-6)
    assert check.frames
    assert pliant.AnimationReader(SAMPLES / "house.obj").backend is None


def assign(path, value):
    def edit(asset):
        *owners, last = path
        for key in owners:
            asset = asset[key] if isinstance(key, int) else getattr(asset, key)
        setattr(asset, last, value)

    return edit


TRACK = ("clips", 0, "tracks", 0)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            assign((*TRACK, "values"), np.zeros((4, 2))),
            r"clips\[0\]: tracks\[0\]: values has shape \(4, 2\).* 2 × 4",
        ),
        (assign((*TRACK, "property"), "turn"), "property is 'turn'; the choices are translation, rotation"),
        (assign((*TRACK, "target"), 2), "a track is for joint 2 of 2"),
        (assign((*TRACK, "target"), "elbow.L"), "target is 'elbow.L'; it must be a whole number"),
        (assign((*TRACK, "times"), [1, 0]), "times must be finite, and rise"),
        (assign((*TRACK, "times"), ["a", "b"]), "times must be an array of real numbers"),
        (assign(("skeleton", "joints", 0, "parent"), 1), "has to come after its parent"),
        (
            assign(("skeleton", "joints", 1, "rest", "rotation"), [0, 0, 0]),
            r"joints\[1\]: rotation has shape",
        ),
        (assign(("binding", "weights"), [1] * 8), "the weights of vertex 2 add up to 2"),
        (assign(("binding", "weights"), [1] * 7), r"binding.weights has shape \(7,\); it must be 8"),
        (assign(("binding", "binds"), [0.5] * 8), "binds must be whole numbers"),
        (assign(("binding", "joints"), []), "inverse_binds has shape"),
        (assign(("blendshapes", 0, "points", "indices"), [6]), r"blendshape 0 \(tip up\)"),
        (assign(("units", "meters"), 0), "a unit cannot be 0 metres"),
    ],
)
def test_a_bad_value_is_named(edit, message):
    for use in pliant.Asset.validate, pliant.Playback, lambda asset: pliant.write_asset("a.glb", asset):
        with pytest.raises(pliant.InputError, match=message):
            edit(asset := arm())
            use(asset)
    assert not list(Path().iterdir())


def test_a_bad_call_is_explained():
    asset = arm()
    with pytest.raises(pliant.InputError, match=r"no clip 'walk'; .* are 'bend', 'flex'"):
        pliant.play(asset, "walk")
    with pytest.raises(pliant.InputError, match="no clip 2"):
        pliant.Playback(asset).apply(2, [0])
    with pytest.raises(pliant.InputError, match="a time is not finite"):
        asset.sample(0, np.nan)
    with pytest.raises(pliant.InputError, match="no mesh to play"):
        pliant.Playback(pliant.Asset(skeleton=asset.skeleton))
    with pytest.raises(TypeError, match=r"asset must be a pliant\.Asset, not str"):
        pliant.play("arm.glb")
    pose = asset.rest_pose()
    asset.skeleton.joints.append(Joint("wrist", 1))
    with pytest.raises(pliant.InputError, match=r"translations has shape \(2, 3\); it must be 3 × 3"):
        asset.skeleton.world(pose)
    asset.skeleton.joints.append("hand")
    with pytest.raises(TypeError, match=r"joints\[3\]: it must be a pliant\.Joint, not str"):
        asset.validate()
