"""The add-on, installed in Blender from its archive, against the command on the same characters."""

import functools
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from blender_session import Blender
from scipy.spatial import KDTree
from support import PLIANT, ROOT, diagonal, furthest, read_glb, read_obj, run, wait_for, write_obj

ODD_NAME = 'Ünï "試" \\ 100%s {target}+*'


class User:
    """Calls the functions of `addon_side.py`."""

    def __init__(self, blender, temporary):
        self.blender, self.temporary = blender, temporary

    def __getattr__(self, name):
        return functools.partial(self.blender.call, name)

    def load(self, file, name):
        return self.blender.call("load", str(Path(file).resolve()), name)

    def do(self, code, **values):
        return self.blender.call("do", code, values)

    def get(self, expression, **values):
        return self.do("result = " + expression, **values)

    def press(self, button, *selection, **options):
        self.select(*selection)
        return self.blender.call("press", button, options)

    def play(self, meshes, frames):
        return np.array(self.blender.call("play", meshes, list(frames)))

    def use_program(self, path):
        self.do("bpy.context.preferences.addons['pliant_blender'].preferences.command = path", path=str(path))

    def jobs_left(self):
        return list(self.temporary.glob("pliant-*"))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    subprocess.run([ROOT / "dev", "blender"], check=True, capture_output=True)
    home, temporary = tmp_path_factory.mktemp("blender"), tmp_path_factory.mktemp("jobs")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BLENDER_USER_RESOURCES", str(home))
        patch.setenv("TMPDIR", str(temporary))
        patch.setenv("PATH", str(PLIANT.parent), prepend=os.pathsep)
        blender = Blender(side=Path(__file__).with_name("addon_side.py"))
    with blender:
        assert Path(blender.call("install", str(ROOT / "build" / "pliant-blender.zip"))).is_relative_to(home)
        yield User(blender, temporary)


@pytest.fixture
def user(installed):
    installed.new_scene()
    installed.use_program("")
    yield installed
    assert not installed.jobs_left()


@pytest.fixture(scope="module")
def heads(tmp_path_factory):
    folder = tmp_path_factory.mktemp("heads")
    run("example", "heads", "-o", folder)
    return folder


@pytest.fixture(scope="module")
def rigged(people, tmp_path_factory):
    file = tmp_path_factory.mktemp("rigged") / "rigged.glb"
    run("rig", people / "person-1.obj", "-o", file)
    return file


def commanded(poses, target, *options, fps=30):
    """The frames of the command's own result."""
    run("transfer", "--poses", poses, "--target", target, "--fps", fps, *options, "-o", "own.glb")
    run("convert", "own.glb", "--fps", fps, "-o", "own.npy")
    return np.load("own.npy").astype(float)


def gap(frames, expected):
    """Over the diagonal. Importers number vertices in their own ways, so each is held to the nearest."""
    pairs = [pair for both in zip(frames, expected, strict=True) for pair in (both, both[::-1])]
    return max(KDTree(a).query(b)[0].max() for a, b in pairs) / diagonal(expected[0])


def moved(matrix, points):
    return points @ np.array(matrix)[:3, :3].T + np.array(matrix)[:3, 3]


def script(text):
    Path("program").write_text("#!/bin/sh\n" + text + "\n")
    Path("program").chmod(0o755)
    return Path("program").resolve()


@pytest.mark.parametrize(
    ("clip", "character", "first_frame", "tolerance"),
    [
        ("bandai-walk.bvh", "man.glb", 1, 1e-4),
        ("freebvh.bvh", "avatar.fbx", 1, 1e-4),
        ("bandai-punch.bvh", "chibi-knight.glb", 1, 1e-4),
        ("cmu-91-48.fbx", "witch.glb", 1, 1e-3),
        ("avatar-clapping-no-mesh.fbx", "mixamo-xbot.glb", 1, 1e-4),
        # Blender gives this one a scale of 0.01, and a rest pose that leans.
        ("mixamo-jab.glb", "man.glb", 0, 4e-3),
        ("avatar-clapping-no-mesh.fbx", "mixamo-jab.glb", 1, 4e-3),
    ],
)
def test_real_clips_arrive_as_the_command_gives_them(user, data, clip, character, first_frame, tolerance):
    user.load(data / "rigs" / clip, "source")
    meshes = user.load(data / "rigs" / character, "target")
    assert user.press("transfer", "source", "target") == "FINISHED"
    expected = commanded(data / "rigs" / clip, data / "rigs" / character)
    frames = np.array([1, 17, 33])
    assert furthest(expected[1], expected[33]) > 0.02 * diagonal(expected[0])
    assert gap(user.play(meshes, (first_frame + frames).tolist()), expected[frames]) < tolerance


def test_a_creature_that_rests_on_its_side_stays_on_its_feet(user, data):
    user.load(data / "rigs" / "horse-clips.glb", "horse")
    meshes = user.load(data / "rigs" / "triceratops.glb", "target")
    clip = user.get("objects['horse'].animation_data.action.name")
    assert user.press("transfer", "horse", "target") == "FINISHED"
    expected = commanded(data / "rigs" / "horse-clips.glb", data / "rigs" / "triceratops.glb", "--clip", clip)
    # Blender's rest pose is not the file's, so the spines are paired otherwise. On its side, the gap is 0.5.
    assert gap(user.play(meshes, [1, 20]), expected[[1, 20]]) < 0.1


def test_a_creature_moves_as_the_command_moves_blenders_own_export_of_it(user, data):
    """The importer misplaces the nodes that end its bones, so the file itself says more than the scene."""
    horse = data / "rigs" / "horse-clips.glb"
    user.load(horse, "horse")
    meshes = user.load(data / "rigs" / "stag.glb", "target")
    clip = user.get("objects['horse'].animation_data.action.name")
    user.select("target", *meshes)
    user.do(
        "bpy.ops.export_scene.gltf(filepath=path, use_selection=True, export_animations=False)",
        path=str(Path("seen.glb").resolve()),
    )
    assert user.press("transfer", "horse", "target") == "FINISHED"
    assert gap(user.play(meshes, [1, 20]), commanded(horse, "seen.glb", "--clip", clip)[[1, 20]]) < 5e-3


@pytest.mark.parametrize("scale", [(0.01,) * 3, (2, 1, 1.5)])
def test_a_clip_plays_where_its_target_stands(user, people, rigged, scale):
    user.do("scene.render.fps = 25")
    user.load(people / "dancer.glb", "dancer")
    user.do("scene.render.fps, scene.render.fps_base = 50, 2")
    meshes = user.load(rigged, "target")
    user.place("dancer", (-4, 2, 1), (0, 0, 0.5), (3, 3, 3))
    stand = user.place("target", (5, 1, 2), (0.1, 0.2, 2), scale)
    user.do(
        "for n, bone in enumerate(objects['target'].pose.bones):\n"
        "    bone.rotation_mode = ('QUATERNION', 'ZXY', 'AXIS_ANGLE')[n % 3]\n"
        "    bone.bone.use_inherit_rotation = n % 4 > 0\n"
        "    bone.location = (0.1, 0, 0)"
    )
    # A mesh stands for its armature.
    assert user.press("transfer", "dancer", meshes[0]) == "FINISHED"
    expected = commanded(people / "dancer.glb", rigged, fps=25)
    played = moved(np.linalg.inv(stand), user.play(meshes, [0, 9, 20]))
    assert gap(played, expected[[0, 9, 20]]) < 1e-4


def test_the_targets_own_animation_is_kept_and_does_not_show(user, data):
    user.load(data / "rigs" / "avatar-clapping-no-mesh.fbx", "source")
    meshes = user.load(data / "rigs" / "mannequin-clips.glb", "target")
    old = user.do(
        "data = objects['target'].animation_data\n"
        "data.nla_tracks[1].mute, data.nla_tracks[2].is_solo, data.action_blend_type = False, True, 'ADD'\n"
        "result = data.action.name, data.nla_tracks.keys()"
    )
    assert user.press("transfer", "source", "target") == "FINISHED"
    assert user.get("bpy.data.actions[name].use_fake_user", name=old[0])
    assert user.get("objects['target'].animation_data.nla_tracks.keys()") == old[1]
    expected = commanded(data / "rigs" / "avatar-clapping-no-mesh.fbx", data / "rigs" / "mannequin-clips.glb")
    assert gap(user.play(meshes, [1, 21]), expected[[0, 20]]) < 1e-4


def test_a_strip_plays_at_its_own_frames(user, people, rigged):
    user.load(people / "dancer.glb", "dancer")
    meshes = user.load(rigged, "target")
    user.do(
        "data = objects['dancer'].animation_data\n"
        "for track in data.nla_tracks: track.mute = True\n"
        "data.nla_tracks.new().strips.new('later', 100, data.action)\n"
        "data.action = None"
    )
    assert user.press("transfer", "dancer", "target") == "FINISHED"
    assert gap(user.play(meshes, [100, 115]), commanded(people / "dancer.glb", rigged)[[0, 15]]) < 1e-3


def test_all_actions_each_become_an_action(user, data):
    source, target = data / "rigs" / "mannequin-clips.glb", data / "rigs" / "man.glb"
    user.load(source, "mannequin")
    names = user.get("bpy.data.actions.keys()")
    meshes = user.load(target, "man")
    assert user.press("transfer", "mannequin", "man", actions="ALL") == "FINISHED"
    assert len(names) == 37 and set(user.get("bpy.data.actions.keys()")) >= {f"man|{name}" for name in names}
    user.do("objects['man'].animation_data.action = bpy.data.actions['man|Backflip']")
    assert gap(user.play(meshes, [5, 25]), commanded(source, target, "--clip", "Backflip")[[5, 25]]) < 5e-3


def test_travel_on_the_sources_object_arrives(user, people, rigged):
    user.load(people / "dancer.glb", "dancer")
    meshes = user.load(rigged, "target")
    user.do(
        "for frame in (0, 20):\n"
        "    objects['dancer'].location.x = frame / 10\n"
        "    objects['dancer'].keyframe_insert('location', frame=frame)"
    )
    assert user.press("transfer", "dancer", "target") == "FINISHED"
    travel = user.play(meshes, [20])[0].mean(0) - commanded(people / "dancer.glb", rigged)[20].mean(0)
    assert 1 < travel[0] < 3 and np.abs(travel[1:]).max() < 0.05


def test_connected_hips_are_set_free_from_pose_mode(user, data, rigged):
    user.load(data / "rigs" / "bandai-walk.bvh", "walk")
    meshes = user.load(rigged, "target")
    user.select("target")
    user.do(
        "bpy.ops.object.mode_set(mode='EDIT')\n"
        "bones = objects['target'].data.edit_bones\n"
        "bones['Root'].tail = bones['Hips'].head\n"
        "bones['Hips'].use_connect = True\n"
        "bpy.ops.object.mode_set(mode='POSE')"
    )
    assert user.press("transfer", "walk", "target") == "FINISHED"
    assert user.get("bpy.context.mode") == "POSE"
    assert "These bones were disconnected, so that they can move: Hips" in user.panel()
    assert gap(user.play(meshes, [41]), commanded(data / "rigs" / "bandai-walk.bvh", rigged)[[40]]) < 1e-4


def test_a_bare_person_is_rigged_for_a_capture(user, data):
    body = data / "characters" / "makehuman-body.obj"
    user.load(data / "rigs" / "bandai-walk.bvh", "walk")
    meshes = user.load(body, "body")
    stand = user.place("body", (3, 0, 1), (0, 0, 0.4), (0.1,) * 3)
    assert user.press("transfer", "walk", "body") == "FINISHED"
    expected = commanded(data / "rigs" / "bandai-walk.bvh", body)
    assert gap(moved(np.linalg.inv(stand), user.play(meshes, [1, 51])), expected[[0, 50]]) < 2e-3


def test_a_moving_mesh_arrives_as_shape_keys_with_painted_rigidity(user, animals):
    np.save("poses.npy", np.load(animals / "gallop.npy")[::8])
    run("convert", "poses.npy", "--mesh", animals / "dog.obj", "-o", "poses.pc2")
    points, _ = read_obj(animals / "sauropod.obj")
    painted = (points[:, 1] > points[:, 1].mean()).astype(float)
    np.savetxt("painted.txt", 5 * painted)
    user.load(animals / "dog.obj", "dog")
    meshes = user.load(animals / "sauropod.obj", "sauropod")
    user.paint("sauropod", "neck", painted.tolist())
    user.do(
        "cache = objects['dog'].modifiers.new('cache', 'MESH_CACHE')\n"
        "cache.cache_format, cache.filepath, scene.frame_start, scene.frame_end = 'PC2', path, 0, 2\n"
        "objects['dog'].modifiers.new('smooth', 'SUBSURF')",
        path=str(Path("poses.pc2").resolve()),
    )
    assert user.press("transfer", "dog", "sauropod", rigidity="neck", strength=5) == "FINISHED"
    options = ["--source", animals / "dog.obj", "--rigidity", "painted.txt"]
    expected = commanded("poses.npy", animals / "sauropod.obj", *options)[:, : len(points)]
    assert furthest(user.play(meshes, range(3)), expected) < 2e-3 * diagonal(points)


def as_floats(file):
    """A copy of an OBJ with the very numbers that Blender holds."""
    points, faces = read_obj(file)
    return write_obj(Path(file.name), points.astype(np.float32), faces)


def load_mask(user, folder, rest, shapes):
    user.load(folder / rest, "mask")
    for name, file in shapes.items():
        user.add_shape("mask", name, read_obj(folder / file)[0].tolist())


def commanded_shapes(rest, shapes, target, *options):
    run(
        "transfer",
        "--source",
        rest,
        "--poses",
        *shapes,
        "--target",
        target,
        "--blendshapes",
        *options,
        "-o",
        "s.npy",
    )
    return np.load("s.npy")


def test_real_shapes_land_in_the_targets_vertex_order(user, data):
    arkit, head = Path(), as_floats(data / "heads" / "koala.obj")
    files = {name: f"{name}.obj" for name in ("jawOpen", "eyeBlinkLeft", "mouthSmileLeft")}
    for file in ("Neutral.obj", *files.values()):
        as_floats(data / "heads" / "arkit" / file)
    load_mask(user, arkit, "Neutral.obj", files)
    user.load(head, "head")
    points, _ = read_obj(head)
    user.add_shape("head", "own", (points * 1.1).tolist())
    user.add_shape("head", "eyeBlink_L", (points * 0.9).tolist())
    user.place("head", (1, 2, 3), (0.1, 0, 0.5), (2, 2, 2))
    user.do("objects['head'].modifiers.new('smooth', 'SUBSURF')")
    assert user.press("transfer_shapes", "mask", "head") == "FINISHED"

    shapes = user.shapes("head")
    assert list(shapes) == ["Basis", "own", "eyeBlink_L", "jawOpen", "mouthSmileLeft"]
    assert user.get("[each.value for each in objects['head'].data.shape_keys.key_blocks[1:]]") == [0] * 4
    assert furthest(np.array(shapes["own"]), points * 1.1) < 1e-6 * diagonal(points)
    assert any("eyeBlink" in line for line in user.panel())
    expected = commanded_shapes(arkit / "Neutral.obj", [arkit / file for file in files.values()], head)
    for name, own in zip(("jawOpen", "eyeBlink_L", "mouthSmileLeft"), expected, strict=True):
        assert furthest(np.array(shapes[name]), own) < 1e-3 * furthest(own, points)


def test_shapes_reach_each_mesh_of_a_rigged_character(user, data):
    arkit, character = Path(), data / "characters" / "brunette-t.glb"
    for file in ("Neutral.obj", "jawOpen.obj"):
        as_floats(data / "heads" / "arkit" / file)
    load_mask(user, arkit, "Neutral.obj", {"gape": "jawOpen.obj"})
    meshes = user.load(character, "target")
    user.do("objects['target'].data.pose_position = 'REST'")
    before = user.play(meshes, [1])[0]
    assert user.press("transfer_shapes", "mask", "target") == "FINISHED"
    given = [mesh for mesh in meshes if "gape" in user.shapes(mesh)]
    assert 1 < len(given) < len(meshes)
    user.do("for name in names: objects[name].data.shape_keys.key_blocks['gape'].value = 1", names=given)
    travel = np.linalg.norm(user.play(meshes, [1])[0] - before, axis=1)
    rest, opened = commanded_shapes(
        arkit / "Neutral.obj", [arkit / "Neutral.obj", arkit / "jawOpen.obj"], character
    )
    expected = np.linalg.norm(opened - rest, axis=1)
    assert np.abs(np.sort(travel)[-500:] - np.sort(expected)[-500:]).max() < 0.05 * expected.max()


def test_a_vertex_group_paints_rigidity(user, heads):
    load_mask(user, heads, "head.obj", {ODD_NAME: "head-sneer.obj"})
    user.load(heads / "wolf.obj", "wolf")
    points, _ = read_obj(heads / "wolf.obj")
    painted = (points[:, 2] > np.quantile(points[:, 2], 0.6)).astype(float)
    np.savetxt("painted.txt", painted)
    user.paint("wolf", "Rigidity", painted.tolist())
    assert user.press("transfer_shapes", "mask", "wolf") == "FINISHED"
    files = (heads / "head.obj", [heads / "head-sneer.obj"], heads / "wolf.obj")
    [soft], [rigid] = commanded_shapes(*files), commanded_shapes(*files, "--rigidity", "painted.txt")
    assert furthest(np.array(user.shapes("wolf")[ODD_NAME]), rigid) < 0.05 * furthest(soft, rigid)


def test_keys_on_shapes_go_to_their_namesakes(user, people, rigged):
    [giver], [taker] = user.load(people / "dancer.glb", "dancer"), user.load(rigged, "target")
    for mesh in (giver, taker):
        user.add_shape(
            mesh, ODD_NAME, user.get("[(v.co * 1.01)[:] for v in objects[name].data.vertices]", name=mesh)
        )
    user.do(
        "shape = objects[name].data.shape_keys.key_blocks[1]\n"
        "for frame, shape.value in ((0, 0), (10, 0.8)): shape.keyframe_insert('value', frame=frame)",
        name=giver,
    )
    assert user.press("transfer", "dancer", "target") == "FINISHED"
    user.play([taker], [5])
    assert user.get("objects[name].data.shape_keys.key_blocks[1].value", name=taker) == pytest.approx(
        0.4, abs=1e-4
    )


def assert_rig(user, name, file, stand):
    """Holds a mesh's bones and vertex groups to those of the command's file."""
    document, array = read_glb(file)
    skin, [primitive] = document["skins"][0], document["meshes"][0]["primitives"]
    joints = [document["nodes"][joint]["name"] for joint in skin["joints"]]
    heads = user.do(
        "armature = objects[name].find_armature()\n"
        "result = {bone.name: (armature.matrix_world @ bone.head_local)[:] for bone in armature.data.bones}",
        name=name,
    )
    assert sorted(heads) == sorted(joints)
    places = np.linalg.inv(array(skin["inverseBindMatrices"]).reshape(-1, 4, 4))[:, 3, :3]
    found = np.array([heads[joint] for joint in joints])[:, [0, 2, 1]] * [1, 1, -1]
    assert furthest(moved(np.linalg.inv(stand), found), places) < 1e-3 * diagonal(places)

    own = np.array([[each.get(joint, 0) for joint in joints] for each in user.weights(name)])
    expected = np.zeros_like(own)
    numbers, amounts = (array(primitive["attributes"][key])[: len(own)] for key in ("JOINTS_0", "WEIGHTS_0"))
    np.add.at(expected, (np.arange(len(own))[:, None], numbers), amounts)
    assert np.abs(own - expected).sum(1).mean() < 5e-3
    np.testing.assert_allclose(own.sum(1), 1, atol=1e-5)


def test_a_real_body_gets_the_commands_rig(user, data):
    body = as_floats(data / "characters" / "makehuman-body.obj")
    user.load(data / "rigs" / "mixamo-xbot.glb", "like")
    meshes = user.load(body, "body")
    stand = user.place("body", (3, 0, 1), (0, 0, 0.4), (0.125,) * 3)
    before = user.play(meshes, [1])
    assert user.press("rig", "like", "body") == "FINISHED"
    run("rig", body, "--like", data / "rigs" / "mixamo-xbot.glb", "-o", "own.glb")
    assert_rig(user, "body", "own.glb", stand)
    assert furthest(user.play(meshes, [1]), before) < 1e-5


def test_a_rig_keeps_the_meshs_groups_and_modifiers(user, people):
    user.load(people / "person-2.obj", "body")
    user.paint("body", "own", [0.5])
    user.do("objects['body'].modifiers.new('smooth', 'SUBSURF')")
    assert user.press("rig", "body") == "FINISHED"
    run("rig", people / "person-2.obj", "-o", "own.glb")
    assert_rig(user, "body", "own.glb", np.eye(4))
    assert user.weights("body")[0]["own"] == 0.5
    assert user.get("[each.type for each in objects['body'].modifiers]") == ["ARMATURE", "SUBSURF"]


def test_half_a_body_with_a_mirror_modifier_is_rigged_whole(user, data):
    points, faces = read_obj(data / "characters" / "makehuman-body.obj")
    write_obj("half.obj", points, [face for face in faces if points[face, 0].min() > -1e-6])
    user.load("half.obj", "body")
    user.do("objects['body'].modifiers.new('mirror', 'MIRROR')")
    assert user.press("rig", "body") == "FINISHED"
    rest = user.play(["body"], [1])[0]
    user.do("objects['body Rig'].pose.bones['RightArm'].rotation_quaternion = (0.9, 0.4, 0, 0)")
    moves = np.linalg.norm(user.play(["body"], [1])[0] - rest, axis=1) > 1e-3
    assert moves.sum() > 500 and rest[moves, 0].max() < 0


def test_a_bare_character_of_several_meshes_gets_one_armature(user, data):
    meshes = user.load(data / "rigs" / "avatar.glb", "old")
    user.do(
        "for name in names:\n"
        "    objects[name].modifiers.clear()\n"
        "    objects[name].vertex_groups.clear()\n"
        "objects.remove(objects['old'])",
        names=meshes,
    )
    assert user.press("rig", *meshes) == "FINISHED"
    assert user.get("len({objects[name].find_armature() for name in names} - {None})", names=meshes) == 1
    assert user.weights("Wolf3D_Teeth")[0] == {"Head": pytest.approx(1)}
    assert all(
        sum(each.values()) == pytest.approx(1, abs=1e-5) for mesh in meshes for each in user.weights(mesh)
    )


def test_names_stay_text(user, people, rigged):
    user.load(people / "dancer.glb", ODD_NAME)
    meshes = user.load(rigged, "-o ../" + ODD_NAME)
    user.do(
        "objects[name].animation_data.action.name = name\n"
        "objects['-o ../' + name].data.bones['LeftArm'].name = 'LeftArm ' + name",
        name=ODD_NAME,
    )
    assert user.press("transfer", ODD_NAME, "-o ../" + ODD_NAME) == "FINISHED"
    assert f"Added the action -o ../{ODD_NAME}|{ODD_NAME}" in user.panel()
    assert gap(user.play(meshes, [15]), commanded(people / "dancer.glb", rigged)[[15]]) < 1e-3


@pytest.mark.parametrize("button", ["transfer", "transfer_shapes", "rig"])
def test_a_result_is_one_step_of_undo(user, people, heads, button):
    if button == "transfer_shapes":
        load_mask(user, heads, "capture.obj", {"open": "capture-open.obj"})
        user.load(heads / "head.obj", "target")
    else:
        user.load(people / "dancer.glb", "mask")
        user.load(people / "person-1.obj", "target")
    user.select("mask", "target")
    user.do("scene.frame_set(1)\nbpy.ops.ed.undo_push()\nbpy.ops.ed.undo_push()")
    before = user.state()
    assert user.press(button, "mask", "target") == "FINISHED"
    assert user.state() != before
    user.do("bpy.ops.ed.undo()")
    assert user.state() == before


def test_a_refused_job_names_the_object_and_changes_nothing(user, people):
    [mesh] = user.load(people / "dancer.glb", "dancer")
    user.add_shape(
        mesh, "grow", user.get("[(v.co * 1.01)[:] for v in objects[name].data.vertices]", name=mesh)
    )
    user.do(
        "objects[mesh].data.shape_keys.key_blocks[1].keyframe_insert('value')\n"
        "bpy.ops.mesh.primitive_uv_sphere_add()\n"
        "bpy.context.object.name = name\n"
        "scene.frame_set(7)\n"
        "objects['dancer'].pose.bones[3].rotation_quaternion = (0.8, 0.6, 0, 0)",
        name=ODD_NAME,
        mesh=mesh,
    )
    user.select("dancer", ODD_NAME)
    before = user.state()
    for button in ("transfer", "rig"):
        error = user.press(button, "dancer", ODD_NAME)
        assert error.startswith("Error: ") and ODD_NAME in error and ".glb" not in error
        assert error.removeprefix("Error: ") in user.panel()
        assert user.state() == before


def test_a_selection_that_cannot_work_says_why(user, people):
    user.load(people / "dancer.glb", "dancer")
    user.load(people / "person-1.obj", "body")
    assert "Select the source" in user.press("transfer", "body")
    assert "body has no animation" in user.press("transfer", "body", "dancer")
    assert "dancer has no shape keys" in user.press("transfer_shapes", "dancer", "body")
    assert "no vertex group called nose" in user.press("transfer", "dancer", "body", rigidity="nose")


@pytest.mark.parametrize(
    ("program", "message"),
    [(None, "is no program"), ("kill -9 $$", "was ended by signal 9"), ("exit 0", "left no result")],
)
def test_a_broken_command_changes_nothing(user, people, program, message):
    user.load(people / "person-1.obj", "body")
    user.use_program(script(program) if program else Path("missing").resolve())
    before = user.state()
    assert message in user.press("rig", "body")
    assert user.state() == before


def test_the_commands_warnings_show_in_the_panel(user, people):
    user.load(people / "person-1.obj", "body")
    Path("report.json").write_text(json.dumps({"warnings": ["target.glb: look at this"]}))
    user.use_program(script(f"pliant \"$@\" && cp '{Path('report.json').resolve()}' ."))
    assert user.press("rig", "body") == "FINISHED"
    assert user.panel()[-2:] == ["Added body Rig, with 66 bones", "body: look at this"]


@pytest.mark.parametrize("way", ["button", "escape"])
def test_a_click_shows_progress_and_can_be_cancelled(user, people, way):
    user.load(people / "person-1.obj", "body")
    user.use_program(
        script(f"echo $$ >'{Path('pid').resolve()}'; printf '\\r[#  ] 3 of 9 frames' >&2; exec sleep 600")
    )
    before = user.state()
    assert user.click_rig() == "RUNNING_MODAL"
    wait_for(lambda: user.send("TIMER") == ("PASS_THROUGH", 1) and "3 of 9 frames" in user.panel())
    assert user.send("MOUSEMOVE") == ("PASS_THROUGH", 1)
    assert "pliant.cancel" in user.panel() and not user.get("bpy.ops.pliant.rig.poll()")
    if way == "button":
        user.do("bpy.ops.pliant.cancel()")
    assert user.send("ESC" if way == "escape" else "TIMER") == ("CANCELLED", 0)
    assert user.panel()[-1] == "Cancelled"
    assert user.state() == before
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid").read_text()), 0)


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_click_ends_by_itself_while_the_user_works_on(user, people, is_edited):
    user.load(people / "person-1.obj", "body")
    assert user.click_rig() == "RUNNING_MODAL"
    user.do(
        "objects['body'].name = 'hero'\nobjects['hero'].location.x = 5\nbpy.ops.object.mode_set(mode='EDIT')"
    )
    wait_for(lambda: user.send("TIMER") and "Done; waiting for Object Mode" in user.panel())
    if is_edited:
        user.do("bpy.ops.mesh.primitive_cube_add()")
    user.do("bpy.ops.object.mode_set(mode='OBJECT')")
    assert user.send("TIMER") == ("CANCELLED" if is_edited else "FINISHED", 0)
    if is_edited:
        assert "was changed while the job ran" in user.panel()[-1]
        assert user.get("objects.keys()") == ["hero"]
    else:
        assert user.get("objects['hero Rig'].matrix_world.translation[:]") == pytest.approx((5, 0, 0))
