"""Rigs that went through each format, as Blender imports and plays them."""

import blender_check
import numpy as np
import pytest
from blender_check import check
from puppet import SECONDS, Puppet, turn
from support import run

FORMATS = ("glb", "vrm", "fbx")


def assert_same(blender, file, formats=FORMATS, frames=4):
    results = list(check(blender, file, formats, frames=frames))
    assert [result.format for result in results] == list(formats)
    assert not [str(result) for result in results if result.faults]
    return results


def test_a_puppet_plays_the_same_in_each_format(blender):
    results = assert_same(blender, Puppet().write(), frames=None)
    # In the FBX, the prop that moves on a bone is a bone too.
    assert [(result.counts, result.remarks) for result in results] == [(f"{n}/2/3", []) for n in (7, 7, 8)]


def without_armature(puppet):
    puppet.nodes["hips"].update(parent=None, scale=[0.01] * 3, translation=[0, 0.3, 0])
    puppet.clips["spin"][3] = ("hips", "translation", SECONDS[:, None] * [0.5, 0.2, 0])


def with_scaled_bones(puppet):
    puppet.nodes["stage"]["scale"] = [1] * 3
    puppet.nodes["hips"].update(scale=[0.01] * 3, translation=[0, 0.3, 0])
    puppet.nodes["spine"]["scale"] = [1.5] * 3
    puppet.clips["spin"][3] = ("hips", "translation", SECONDS[:, None] * [0.5, 0.2, 0])


def with_two_armatures(puppet):
    puppet.nodes["left"] = {"parent": "rig", "translation": [5, 0, 0]}
    puppet.nodes["right"] = {"parent": "rig", "translation": [-5, 0, 0]}
    puppet.nodes["hips"]["parent"], puppet.nodes["tail"]["parent"] = "left", "right"
    puppet.clips["spin"].append(("right", "rotation", turn("z", 90 * SECONDS[:, None]).as_quat()))


def with_bones_under_meshes(puppet):
    puppet.nodes["between"].update(mesh=1)
    puppet.nodes["hips"]["parent"] = "body"


@pytest.mark.parametrize(
    "change", [without_armature, with_scaled_bones, with_two_armatures, with_bones_under_meshes]
)
def test_odd_trees_play_the_same_as_fbx(blender, change):
    puppet = Puppet()
    change(puppet)
    assert_same(blender, puppet.write(), ["fbx"])


@pytest.mark.parametrize("name", ["robot.glb", "avatar.fbx", "avatar-clapping-no-mesh.fbx"])
def test_real_rigs_play_the_same_in_each_format(blender, data, name):
    assert_same(blender, data / "rigs" / name, (*FORMATS, "bvh"))


@pytest.mark.parametrize("fault", ["plays otherwise", "lacks 1 clips"])
def test_the_check_notices_a_wrong_output(blender, monkeypatch, fault):
    other = Puppet()
    if fault == "plays otherwise":
        other.nodes["hat"]["translation"] = np.add(other.nodes["hat"]["translation"], [0.2, 0, 0])
    else:
        del other.clips["still"]
    run("convert", other.write("other.gltf"), "-o", "other.fbx")
    monkeypatch.setattr(blender_check.Check, "converted", lambda *_: "other.fbx")
    [result] = check(blender, Puppet().write(), ["fbx"])
    assert fault in result.faults[0]
