"""USD files, made and opened by usd-core itself."""

import shutil
from pathlib import Path

import numpy as np
import pliant
import pytest
from pxr import Gf, Sdf, Ts, Usd, UsdGeom, UsdSkel, UsdUtils
from support import SAMPLES, read_obj, run_package, statuses, write_lines

TRIANGLE = np.array([[0.0, 0, 0], [1, 0, 0], [0, 1, 0]])


def triangle(stage, path):
    mesh = UsdGeom.Mesh.Define(stage, path)
    mesh.CreatePointsAttr(TRIANGLE.tolist())
    mesh.CreateFaceVertexCountsAttr([3])
    mesh.CreateFaceVertexIndicesAttr([0, 1, 2])
    return mesh


@pytest.mark.parametrize("extension", ["usd", "usda", "usdc"])
def test_a_result_holds_the_same_points_as_the_npy(animals, extension):
    job = (
        "transfer",
        "--source",
        animals / "dog.obj",
        "--poses",
        animals / "gallop.npy",
        "--target",
        animals / "sauropod.obj",
        "--markers",
        animals / "markers.txt",
    )
    run_package(*job, "-o", "out.npy")
    run_package(
        *job,
        "-o",
        f"7 é.{extension}",
        "--fps",
        30,
        "--start-frame",
        1001,
        "--up-axis",
        "z",
        "--meters-per-unit",
        0.01,
    )
    stage = Usd.Stage.Open(f"7 é.{extension}")
    mesh = UsdGeom.Mesh(stage.GetDefaultPrim())
    expected = np.load("out.npy")
    times = list(range(1001, 1001 + len(expected)))
    assert mesh.GetPointsAttr().GetTimeSamples() == times
    np.testing.assert_array_equal([mesh.GetPointsAttr().Get(time) for time in times], expected)
    assert (
        list(mesh.GetFaceVertexIndicesAttr().Get())
        == np.ravel(read_obj(animals / "sauropod.obj")[1]).tolist()
    )
    assert (stage.GetFramesPerSecond(), stage.GetTimeCodesPerSecond()) == (30, 30)
    assert (stage.GetStartTimeCode(), stage.GetEndTimeCode()) == (times[0], times[-1])
    assert (UsdGeom.GetStageUpAxis(stage), UsdGeom.GetStageMetersPerUnit(stage)) == ("Z", 0.01)

    run_package("convert", f"7 é.{extension}", "-o", "again.usdc")
    again = pliant.read_mesh("again.usdc")
    assert (again.up_axis, again.meters_per_unit, pliant.AnimationReader("again.usdc").fps) == ("z", 0.01, 30)
    np.testing.assert_array_equal(pliant.read_animation("again.usdc"), expected)


def test_uvs_colours_and_point_clouds_come_back():
    house = pliant.read_mesh(SAMPLES / "house.obj")
    assert "textures are not written" in pliant.write_mesh("house.usda", house)[0]
    np.testing.assert_allclose(pliant.read_mesh("house.usda").uvs, np.nan_to_num(house.uvs), atol=1e-7)
    pliant.write_mesh("cloud.usdc", pliant.Mesh(TRIANGLE, colors=TRIANGLE))
    np.testing.assert_array_equal(pliant.read_mesh("cloud.usdc").positions, TRIANGLE)
    pliant.write_mesh("painted.usdc", pliant.Mesh(TRIANGLE, [[0, 1, 2]], colors=TRIANGLE))
    np.testing.assert_array_equal(pliant.read_mesh("painted.usdc").colors[:, :3], TRIANGLE)


def test_a_long_animation_is_saved_in_pieces():
    frames = np.random.default_rng(1).random((9, 1_000_000, 3), np.float32)
    pliant.write_animation("long.usdc", pliant.Mesh(frames[0]), frames)
    np.testing.assert_array_equal(pliant.read_animation("long.usdc"), frames)


def test_a_stage_is_read_as_it_is_shown():
    stage = Usd.Stage.CreateNew("stage.usda")
    stage.SetTimeCodesPerSecond(48)
    stage.SetFramesPerSecond(24)
    travel = UsdGeom.Xform.Define(stage, "/moving").AddTranslateOp()
    travel.Set((0, 0, 0), 0)
    travel.Set((4, 0, 0), 4)
    triangle(stage, "/moving/left").CreateOrientationAttr("leftHanded")
    triangle(stage, "/mirrored").AddScaleOp().Set((-1, 1, 1))
    triangle(stage, "/hidden").MakeInvisible()
    triangle(stage, "/stand_in").CreatePurposeAttr("proxy")
    stage.CreateClassPrim("/kind")
    triangle(stage, "/kind/shape")
    instance = stage.DefinePrim("/instance")
    instance.GetReferences().AddInternalReference("/kind")
    instance.SetInstanceable(True)
    stage.Save()
    UsdUtils.CreateNewUsdzPackage("stage.usda", "stage.usdz")

    for path in ("stage.usda", "stage.usdz"):
        assert pliant.read_mesh(path).faces.tolist() == [[2, 1, 0], [5, 4, 3], [6, 7, 8]]
        expected = [
            np.concatenate([TRIANGLE + np.array([x, 0, 0]), TRIANGLE * [-1, 1, 1], TRIANGLE])
            for x in (0, 2, 4)
        ]
        np.testing.assert_array_equal(pliant.read_animation(path), expected)
    assert len(pliant.read_animation("stage.usda", fps=48)) == 5


def test_skinning_is_applied_and_the_file_left_alone():
    stage = Usd.Stage.CreateNew("skinned.usda")
    UsdSkel.Root.Define(stage, "/root")
    skeleton = UsdSkel.Skeleton.Define(stage, "/root/skeleton")
    skeleton.CreateJointsAttr(["hip"])
    skeleton.CreateBindTransformsAttr([Gf.Matrix4d(1)])
    skeleton.CreateRestTransformsAttr([Gf.Matrix4d(1)])
    motion = UsdSkel.Animation.Define(stage, "/root/skeleton/motion")
    motion.CreateJointsAttr(["hip"])
    for time in (0, 1):
        motion.SetTransforms([Gf.Matrix4d().SetTranslate((0, 0, 3 * time))], time)
    UsdSkel.BindingAPI.Apply(skeleton.GetPrim()).CreateAnimationSourceRel().SetTargets([motion.GetPath()])
    binding = UsdSkel.BindingAPI.Apply(triangle(stage, "/root/skin").GetPrim())
    binding.CreateSkeletonRel().SetTargets([skeleton.GetPath()])
    binding.CreateJointIndicesPrimvar(False, 1).Set([0, 0, 0])
    binding.CreateJointWeightsPrimvar(False, 1).Set([1, 1, 1])
    stage.Save()
    saved = Path("skinned.usda").read_bytes()
    np.testing.assert_allclose(
        pliant.read_animation("skinned.usda"), [TRIANGLE, TRIANGLE + np.array([0, 0, 3])]
    )
    assert Path("skinned.usda").read_bytes() == saved
    Path("crowd.usda").write_text(
        '#usda 1.0\ndef "a" (\ninstanceable = true\nreferences = @skinned.usda@</root>\n) {}\n'
    )
    np.testing.assert_array_equal(pliant.read_animation("crowd.usda"), pliant.read_animation("skinned.usda"))


def test_other_shapes_are_left_out_with_a_note():
    stage = Usd.Stage.CreateNew("stage.usda")
    triangle(stage, "/shape")
    UsdGeom.PointInstancer.Define(stage, "/grass")
    triangle(stage, "/grass/blade")
    UsdGeom.Cube.Define(stage, "/cube")
    stage.Save()
    mesh = pliant.read_mesh("stage.usda")
    assert (mesh.vertex_count, mesh.notes) == (
        3,
        ["stage.usda: these kinds of prim are left out: Cube, PointInstancer"],
    )


def test_time_codes_are_frames_unless_a_rate_is_stated():
    stage = Usd.Stage.CreateNew("stage.usda")
    stage.SetTimeCodesPerSecond(30)
    points = triangle(stage, "/shape").GetPointsAttr()
    for time in (0, 30):
        points.Set(TRIANGLE.tolist(), time)
    stage.Save()
    reader = pliant.AnimationReader("stage.usda")
    assert (reader.frame_count, reader.fps) == (31, 30)


def test_a_file_is_read_afresh_while_others_hold_it():
    pliant.write_animation("a.usdc", pliant.Mesh(TRIANGLE), [TRIANGLE] * 2)
    Path("top.usda").write_text("#usda 1.0\n(\nsubLayers = [@a.usdc@]\n)\n")
    held = [Usd.Stage.Open("top.usda"), pliant.AnimationReader("a.usdc")]
    pliant.write_animation("a.usdc", pliant.Mesh(TRIANGLE), [TRIANGLE] * 4)
    assert [len(pliant.read_animation(name)) for name in ("a.usdc", "top.usda")] == [4, 4]
    assert len(held[1].read()) == 2


def test_a_batch_follows_references_and_value_clips():
    Path("shot.usda").write_text(
        '#usda 1.0\ndef "a" (references = @asset.usda@) {}\n'
        'def Points "b" (\nclips = {\ndictionary default = {\nasset[] assetPaths = [@clip.usda@]\n'
        'double2[] active = [(0, 0)]\nstring primPath = "/clip"\n}\n}\n) {\npoint3f[] points\n}\n'
    )
    for count in (2, 3):
        np.save("in.npy", [TRIANGLE] * count)
        pliant.write_animation("clip.usda", pliant.Mesh(TRIANGLE), [TRIANGLE] * 2)
        write_lines([["convert", "in.npy", "-o", "asset.usda"], ["convert", "shot.usda", "-o", "shot.npy"]])
        run_package("batch", "jobs.jsonl")
        assert np.load("shot.npy").shape == (count, 6, 3)
    pliant.write_animation("clip.usda", pliant.Mesh(TRIANGLE), [2 * TRIANGLE] * 2)
    run_package("batch", "jobs.jsonl")
    np.testing.assert_array_equal(np.load("shot.npy")[0, 3:], 2 * TRIANGLE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("v 0 0 0\n", "it is not a USD file, or is damaged"),
        ("#usda 1.0\n", "it holds no visible mesh"),
        ('#usda 1.0\ndef "a" (references = @lost.usda@) {}\n', "lost.usda"),
        (
            '#usda 1.0\ndef Mesh "a" {\npoint3f[] points = [(0,0,0)]\n'
            "int[] faceVertexCounts = [3]\nint[] faceVertexIndices = [0,1,2]\n}\n",
            "the faces of /a do not fit its 1 points",
        ),
        (
            '#usda 1.0\ndef Points "a" {\npoint3f[] points.timeSamples = '
            "{0: [(0,0,0)], 1: [(0,0,0), (1,1,1)]}\n}\n",
            "/a has 2 points in frame 1",
        ),
    ],
)
def test_a_bad_file_is_named_with_its_fault(text, message):
    Path("bad.usda").write_text(text)
    error = run_package("convert", "bad.usda", "-o", "out.npy", status=2).stderr
    assert "pliant: error: bad.usda: " in error
    assert message in error


def test_a_batch_sees_a_change_in_a_sublayer_and_repeats_its_bytes():
    lower = Usd.Stage.CreateNew("lower.usda")
    points = triangle(lower, "/shape").GetPointsAttr()
    lower.Save()
    upper = Sdf.Layer.CreateNew("upper.usda")
    upper.subLayerPaths.append("lower.usda")
    upper.Save()
    write_lines([["convert", "upper.usda", "-o", f"{number}.usdc"] for number in range(6)])
    run_package("batch", "jobs.jsonl")
    first = Path("3.usdc").read_bytes()
    run_package("batch", "jobs.jsonl")
    assert statuses() == ["skipped"] * 6
    shutil.rmtree("jobs.state")
    run_package("batch", "jobs.jsonl")
    assert Path("3.usdc").read_bytes() == first
    points.Set((2 * TRIANGLE).tolist())
    lower.Save()
    run_package("batch", "jobs.jsonl")
    np.testing.assert_array_equal(pliant.read_mesh("3.usdc").positions, 2 * TRIANGLE)


def test_a_spline_moves_a_mesh():
    stage = Usd.Stage.CreateNew("spline.usda")
    triangle(stage, "/turntable/leaf")
    spline = Ts.Spline("float")
    for time, degrees in ((0, 0.0), (4, 90.0)):
        spline.SetKnot(Ts.Knot(typeName="float", time=time, value=degrees, nextInterp=Ts.InterpLinear))
    UsdGeom.Xform.Define(stage, "/turntable").AddRotateZOp().GetAttr().SetSpline(spline)
    stage.Save()
    angles = np.radians(np.linspace(0, 90, 5))
    expected = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
    assert np.allclose(pliant.read_animation("spline.usda")[:, 1], expected, atol=1e-6)


@pytest.mark.parametrize("hard", [False, True])
def test_normals_follow_each_frame_and_keep_hard_edges(hard):
    faces = "vn 0 0 1\nvn 1 0 0\nf 1//1 2//1 3//1\nf 1//2 3//2 4//2\n" if hard else "f 1 2 3\nf 1 3 4\n"
    Path("fold.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\n" + faces)
    mesh = pliant.read_mesh("fold.obj")
    half = np.sqrt(0.5)
    ridge = [half, 0, half]
    normals = np.array([[0, 0, 1]] * 3 + [[1, 0, 0]] * 3 if hard else [ridge, [0, 0, 1], ridge, [1, 0, 0]])
    pliant.write_animation("a.usda", mesh, [mesh.positions, np.roll(mesh.positions, 1, axis=1)])
    run_package("convert", "a.usda", "-o", "b.usda")
    for name in "ab":
        stage = Usd.Stage.Open(f"{name}.usda")
        shape = UsdGeom.Mesh(stage.GetDefaultPrim())
        assert shape.GetNormalsInterpolation() == ("faceVarying" if hard else "vertex")
        for frame in (0, 1):
            assert np.allclose(shape.GetNormalsAttr().Get(frame), np.roll(normals, frame, axis=1))


def test_a_bind_pose_stands_where_the_skeleton_does():
    stage = Usd.Stage.CreateNew("skin.usda")
    UsdSkel.Root.Define(stage, "/figure").AddScaleOp().Set((2, 2, 2))
    skeleton = UsdSkel.Skeleton.Define(stage, "/figure/skeleton")
    skeleton.CreateJointsAttr(["hips"])
    skeleton.CreateBindTransformsAttr([Gf.Matrix4d(1)])
    skeleton.CreateRestTransformsAttr([Gf.Matrix4d(1)])
    binding = UsdSkel.BindingAPI.Apply(triangle(stage, "/figure/body").GetPrim())
    binding.CreateSkeletonRel().SetTargets([skeleton.GetPath()])
    binding.CreateJointIndicesPrimvar(False, 1).Set([0] * 3)
    binding.CreateJointWeightsPrimvar(False, 1).Set([1] * 3)
    stage.Save()
    assert pliant.read_bind_pose("skin.usda") is None
    assert np.allclose(pliant.read_mesh("skin.usda").positions, 2 * TRIANGLE)
    binding.CreateGeomBindTransformAttr(Gf.Matrix4d(1).SetTranslate((0, 5, 0)))
    skeleton.CreateRestTransformsAttr([Gf.Matrix4d(1).SetTranslate((1, 0, 0))])
    stage.Save()
    assert np.allclose(pliant.read_mesh("skin.usda").positions, 2 * (TRIANGLE + np.array([1, 5, 0])))
    assert np.allclose(pliant.read_bind_pose("skin.usda"), 2 * (TRIANGLE + np.array([0, 5, 0])))


def test_frames_can_be_turned_as_they_are_read():
    np.save("z-up.npy", np.array([[1.0, 2, 3]]))
    assert pliant.read_animation("z-up.npy", turn="x270").tolist() == [[[1, 3, -2]]]


@pytest.mark.parametrize("names", [None, ["up", "down"]])
def test_a_mesh_far_from_the_origin_is_whole(names):
    rest = TRIANGLE / 3 + np.array([4e6, 100, -3e6])
    frames = np.array([rest + np.eye(3) * amount for amount in (0.01, -0.02)])
    shapes = {"blendshape_names": names} if names else {}
    assert not pliant.write_animation("far.usdc", pliant.Mesh(rest, [[0, 1, 2]]), frames, **shapes)
    stage = Usd.Stage.Open("far.usdc")
    [mesh] = [UsdGeom.Mesh(prim) for prim in stage.Traverse() if prim.IsA(UsdGeom.Mesh)]
    placed = np.array(mesh.ComputeLocalToWorldTransform(0))[3, :3] + mesh.GetPointsAttr().Get()
    assert np.abs(placed - rest).max() < 1e-7
    assert np.abs(pliant.read_animation("far.usdc") - frames).max() < 1e-7


def test_colours_are_linear_in_the_file_and_srgb_in_a_mesh():
    Path("grey.obj").write_text("".join(f"v {x} {y} {z} 0.5 0.5 0.5\n" for x, y, z in TRIANGLE) + "f 1 2 3\n")
    run_package("convert", "grey.obj", "-o", "grey.usda")
    stage = Usd.Stage.Open("grey.usda")
    stored = UsdGeom.Mesh(stage.GetDefaultPrim()).GetDisplayColorAttr().Get()
    assert np.allclose(stored, 0.21404, atol=1e-5)
    assert np.allclose(pliant.read_mesh("grey.usda").colors[:, :3], 0.5)
