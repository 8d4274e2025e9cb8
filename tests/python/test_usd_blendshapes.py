"""Blendshapes in USD, evaluated by USD's own skeleton binding."""

import json
from pathlib import Path

import numpy as np
import pliant
import pytest
from pxr import Usd, UsdGeom, UsdSkel
from support import run_package, write_obj

REST = np.array([[0.1, 0, 0], [1.1, 0, 0], [1.1, 1, 0], [0.1, 1, 0], [2.1, 0, 0.3], [2.1, 1, 0.3]])
QUADS = [[0, 1, 2, 3], [1, 4, 5, 2]]
MESH = pliant.Mesh(REST, QUADS)


def lifted(*vertices):
    frames = np.repeat(REST[None], len(vertices), axis=0)
    frames[np.arange(len(vertices)), vertices, 2] += 0.5
    return frames


def only(stage, kind):
    (prim,) = [prim for prim in stage.Traverse() if prim.IsA(kind)]
    return kind(prim)


def evaluated(path, weights):
    """The points once USD has applied these weights, by name."""
    stage = Usd.Stage.Open(path)
    stage.SetEditTarget(stage.GetSessionLayer())
    animation = only(stage, UsdSkel.Animation)
    animation.GetBlendShapeWeightsAttr().Set(
        [weights.get(n, 0) for n in animation.GetBlendShapesAttr().Get()], 1
    )
    assert UsdSkel.BakeSkinning(stage.Traverse())
    return np.array(only(stage, UsdGeom.Mesh).GetPointsAttr().Get(1))


@pytest.mark.parametrize("extension", ["usd", "usda", "usdc"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_usd_evaluates_sparse_shapes_under_their_own_names(extension, dtype):
    path, names = f"1 head.{extension}", ["jaw open", "jaw_open", "2/é", "still"]
    frames = np.concatenate([lifted(0, 2, 5), REST[None]])
    assert pliant.write_animation(path, MESH, frames.astype(dtype), blendshape_names=names) == []
    for name, frame in zip(names, frames, strict=True):
        np.testing.assert_allclose(evaluated(path, {name: 1}), frame, atol=1e-6)
    np.testing.assert_allclose(
        evaluated(path, {"jaw open": 0.5, "2/é": 0.5}), frames[[0, 2]].mean(0), atol=1e-6
    )

    stage = Usd.Stage.Open(path)
    assert stage.GetDefaultPrim().IsA(UsdSkel.Root)
    assert list(only(stage, UsdGeom.Mesh).GetFaceVertexIndicesAttr().Get()) == np.ravel(QUADS).tolist()
    targets = [UsdSkel.BlendShape(prim) for prim in stage.Traverse() if prim.IsA(UsdSkel.BlendShape)]
    assert [list(target.GetPointIndicesAttr().Get()) for target in targets] == [[0], [2], [5], [0]]
    for blendshapes in (False, True):
        reader = pliant.AnimationReader(path, blendshapes=blendshapes)
        assert reader.frame_names == names
        np.testing.assert_allclose(reader.read(), frames, atol=1e-6)


def test_two_shapes_of_one_name_stay_two():
    (note,) = pliant.write_animation("a.usda", MESH, lifted(0, 1), blendshape_names=["a", "a"])
    assert "'a_2'" in note
    assert pliant.AnimationReader("a.usda").frame_names == ["a", "a_2"]


@pytest.mark.parametrize("old", ["old.glb", "old.usdc"])
@pytest.mark.parametrize("new", ["new.glb", "new.usda"])
def test_a_writer_keeps_a_files_shapes(old, new):
    pliant.write_animation(old, MESH, lifted(0, 1), blendshape_names=["a", "b"])
    notes = pliant.write_animation(
        new, MESH, lifted(2, 3), blendshape_names=["c", "a"], keep_blendshapes_of=old
    )
    assert f"replaced 1 blendshape of {old}: a" in notes[-1]
    assert pliant.AnimationReader(new).frame_names == ["a", "b", "c"]
    np.testing.assert_allclose(pliant.read_animation(new), lifted(3, 1, 2), atol=1e-6)
    assert "left out the 2" in pliant.write_animation(new, MESH, lifted(2, 3), keep_blendshapes_of=old)[-1]
    with pytest.raises(pliant.InputError, match="cannot be kept"):
        pliant.write_mesh(
            new, pliant.Mesh(REST[:4], QUADS[:1]), blendshape_names=["d"], keep_blendshapes_of=old
        )


def foreign_rig(path, indices):
    """Two meshes, one of them scaled, that share a shape."""
    stage = Usd.Stage.CreateNew(path)
    UsdSkel.Root.Define(stage, "/rig")
    for name, scale in [("face", 1), ("teeth", 2)]:
        mesh = UsdGeom.Mesh.Define(stage, f"/rig/{name}")
        mesh.CreatePointsAttr(REST[:4].tolist())
        mesh.CreateFaceVertexCountsAttr([4])
        mesh.CreateFaceVertexIndicesAttr(QUADS[0])
        mesh.AddScaleOp().Set((scale,) * 3)
        shape = UsdSkel.BlendShape.Define(stage, f"/rig/{name}/key")
        shape.CreateOffsetsAttr([(0, 0, 1)] * (4 if name == "face" else 1))
        if name == "teeth":
            shape.CreatePointIndicesAttr(indices)
        binding = UsdSkel.BindingAPI.Apply(mesh.GetPrim())
        binding.CreateBlendShapesAttr(["open"])
        binding.CreateBlendShapeTargetsRel().SetTargets([shape.GetPath()])
    stage.Save()


def test_another_programs_shapes_are_read_when_asked_for():
    foreign_rig("rig.usda", [1])
    rest = pliant.read_mesh("rig.usda").positions
    np.testing.assert_array_equal(pliant.read_animation("rig.usda"), [rest])
    offsets = pliant.read_animation("rig.usda", blendshapes=True) - rest
    assert offsets[..., 2].tolist() == [[1, 1, 1, 1, 0, 2, 0, 0]]
    foreign_rig("bad.usda", [4])
    with pytest.raises(pliant.InputError, match="do not fit"):
        pliant.read_animation("bad.usda", blendshapes=True)


def test_the_command_adds_shapes_to_a_usd_target():
    pliant.write_animation("head.usdc", MESH, lifted(0), blendshape_names=["old"])
    write_obj("rest.obj", REST, QUADS)
    write_obj("jawOpen.obj", lifted(5)[0], QUADS)
    job = [
        "transfer",
        "--source",
        "rest.obj",
        "--target",
        "head.usdc",
        "--poses",
        "jawOpen.obj",
        "--blendshapes",
    ]
    run_package(*job, "-o", "new.usda")
    run_package(*job, "-o", "new.npy")
    np.testing.assert_allclose(evaluated("new.usda", {"old": 1}), lifted(0)[0], atol=1e-6)
    np.testing.assert_allclose(evaluated("new.usda", {"jawOpen": 1}), np.load("new.npy")[0], atol=1e-6)
    assert json.loads(run_package("info", "new.usda", "--json").stdout)["blendshapes"] == ["old", "jawOpen"]
    run_package("convert", "new.usda", "-o", "again-{shape}.obj")
    assert sorted(path.name for path in Path().glob("again-*")) == ["again-jawOpen.obj", "again-old.obj"]
