"""Skins and compact GLBs from Python."""

import numpy as np
import pliant
import pytest
from support import ROOT, SAMPLES, diagonal, furthest


@pytest.fixture
def dog(animals):
    return pliant.read_mesh(animals / "dog.obj"), np.load(animals / "gallop.npy")


def test_a_skins_arrays_give_its_frames_by_the_usual_formula(dog):
    mesh, frames = dog
    skin = pliant.fit_skin(mesh, frames, 16)
    poses = skin.pose(frames, verify=2)
    assert (poses.shape, skin.parents[0], skin.joints.shape) == ((24, 16, 3, 4), -1, (16, 3))
    points = np.c_[mesh.positions, np.ones(mesh.vertex_count)]
    blended = np.einsum("vk,fvkij,vj->fvi", skin.weights, poses[:, skin.bones], points)
    assert furthest(blended, skin.play(poses)) < 1e-12
    assert furthest(blended, frames) < 0.03 * diagonal(mesh.positions)
    with pytest.raises(pliant.InputError, match=r"must be \(frames, 16, 3, 4\)"):
        skin.play(poses[:, 1:])


def test_the_writer_takes_clips_and_reports_its_error(dog):
    mesh, frames = dog
    with pliant.AnimationWriter(
        "a.glb", mesh, 24, clips={"a": 10, "b": 14}, bones=6, max_error=0.01
    ) as writer:
        writer.write(frames)
    reader = pliant.AnimationReader("a.glb", clip=["b", 0])
    assert reader.clips == [("b", 14), ("a", 10)]
    found = furthest(np.roll(reader.read(), 10, 0), frames) / diagonal(mesh.positions)
    assert found == pytest.approx(writer.compaction.max_error, abs=2e-6)
    assert found <= 0.01
    with pytest.raises(pliant.InputError, match="the clips have 10 frames"):
        pliant.write_animation("b.glb", mesh, frames, clips={"a": 10})
    outcome = pliant.Session().run(pliant.ConvertJob(input="a.glb", clip="all", output="b.glb", bones=6))
    assert [compaction.bones for compaction in outcome.compactions] == [6]


def test_lakes_and_crowds_are_written_as_instances():
    lake = pliant.Population()
    lake.stock([pliant.read_drawing(SAMPLES / "eel.svg")], 3)
    start = lake.mesh, lake.instances
    crowd = pliant.read_graph(ROOT / "data/states/character.json").play_crowd(["run"], 3)
    for mesh, frames, instances in ((start[0], lake.apply([0.1] * 4), start[1]), crowd):
        pliant.write_animation("a.glb", mesh, frames, bones=4, max_error=0.01, instances=instances)
        played = pliant.read_animation("a.glb")
        assert furthest(played.min(1), frames.min(1)) < 0.01 * diagonal(frames[0])
        assert instances.member_count == 3
