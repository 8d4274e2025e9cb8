"""Assets to and from UsdSkel. USD's own skinning is the peer."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pliant
import pytest
from arms import QUADS, STRIP, arm, bent, turn
from numpy.testing import assert_allclose
from pliant import Asset, Blendshape, Clip, Joint, Mesh, MeshObject, Offsets, Skeleton, Track, Transform
from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade, UsdSkel, Vt
from support import SAMPLES, diagonal, furthest


def baked(path, codes):
    """The visible meshes' points at these time codes as USD has them, by the meshes' names."""
    stage = Usd.Stage.Open(Sdf.Layer.OpenAsAnonymous(str(Path(path).absolute())))
    for prim in stage.Traverse():
        # USD bakes only where there are samples, and would blend points between those.
        for attribute in prim.GetAuthoredAttributes():
            if attribute.GetNumTimeSamples():
                for code, value in [(code, attribute.Get(code)) for code in map(float, codes)]:
                    attribute.Set(value, code)
    assert UsdSkel.BakeSkinning(stage.Traverse())
    frames = {}
    for mesh in (UsdGeom.Mesh(prim) for prim in stage.Traverse() if prim.IsA(UsdGeom.Mesh)):
        if mesh.ComputeVisibility() != "invisible":
            points = np.array([mesh.GetPointsAttr().Get(float(code)) for code in codes])
            places = np.array([mesh.ComputeLocalToWorldTransform(float(code)) for code in codes])
            frames[mesh.GetPrim().GetName()] = points @ places[:, :3, :3] + places[:, None, 3, :3]
    return frames


def by_object(asset, frames):
    shown = [run for run in asset.objects if not run.is_hidden]
    ends = np.cumsum([run.end_vertex - run.first_vertex for run in shown])
    return dict(
        zip([asset.skeleton.joints[r.joint].name for r in shown], np.split(frames, ends[:-1], 1), strict=True)
    )


def agree(found, expected, tolerance=1e-5):
    assert found.keys() == expected.keys()
    size = diagonal(np.concatenate([frames[0] for frames in expected.values()]))
    for name, frames in expected.items():
        assert furthest(found[name], frames) < tolerance * size, name


def bones(asset):
    return sorted(joint.name for joint in asset.skeleton.joints if joint.is_bone)


def check_written(asset, path="a.usda"):
    """USD and Pliant both play the file as Pliant plays the asset. Returns what Pliant reads."""
    assert pliant.write_asset(path, asset, start_frame=101) == []
    back, first = pliant.read_asset(path), 101
    assert back.notes == []
    assert [(c.name, pytest.approx(c.duration), c.fps) for c in asset.clips] == [
        (c.name, c.duration, c.fps) for c in back.clips
    ]
    for clip in asset.clips:
        expected = by_object(asset, pliant.play(asset, clip.name))
        count = round(clip.duration * 30) + 1
        agree(baked(path, first + np.arange(count)), expected)
        agree(by_object(back, pliant.play(back, clip.name)), expected)
        first += count
    return back


def add_object(asset, name, parent, rest=None, binds=None, **more):
    """Appends a strip. It is skinned like the arm's if `binds` has two joints with inverse binds."""
    joints, mesh, skin = asset.skeleton.joints, asset.mesh, asset.binding
    joints.append(Joint(name, parent, rest or Transform(), is_bone=False))
    first, place = mesh.vertex_count, np.eye(4) if binds else asset.skeleton.world()[-1]
    faces = np.array(QUADS) if np.linalg.det(place) > 0 else np.array(QUADS)[:, ::-1]
    asset.mesh = Mesh(
        [*mesh.positions, *(STRIP @ place[:3, :3].T + place[:3, 3])], [*mesh.faces, *(faces + first)]
    )
    runs = first, first + 6, mesh.face_count, mesh.face_count + 2
    asset.objects.append(MeshObject(len(joints) - 1, *runs, np.linalg.inv(place), **more))
    own = arm().binding
    skin.starts = [*(skin.starts if first else [0]), *(len(skin.binds) + own.starts[1:] * bool(binds))]
    if binds:
        skin.binds, skin.weights = (
            [*skin.binds, *(own.binds + len(skin.joints))],
            [*skin.weights, *own.weights],
        )
        skin.joints, skin.inverse_binds = [*skin.joints, *binds], [*skin.inverse_binds, *binds.values()]
    return len(joints) - 1


def rigged(joints, skinned_to, bending):
    """A body on two of these joints, and a clip that turns one."""
    asset = Asset(skeleton=Skeleton(list(joints)))
    inverses = np.linalg.inv(asset.skeleton.world())
    add_object(asset, "body", None, binds={joint: inverses[joint] for joint in skinned_to})
    keys = [joints[bending].rest.rotation, turn(70, (1, 2, 3))]
    asset.clips.append(Clip("bend", 0.2, [Track(bending, "rotation", [0, 0.2], keys)], 30))
    return asset


def plain():
    return rigged([Joint("upper"), Joint("lower", 0, Transform((1, 0, 0)))], (0, 1), 1)


@pytest.mark.parametrize("path", ["2 arms.usda", "é.usdc", "a.usd"])
def test_an_arm_is_written_with_its_names_and_clips(path):
    assert pliant.write_asset(path, arm(), start_frame=1001) == []
    stage = Usd.Stage.Open(path)
    assert stage.GetDefaultPrim().IsA(UsdSkel.Root)
    assert (stage.GetStartTimeCode(), stage.GetEndTimeCode(), stage.GetTimeCodesPerSecond()) == (
        1001,
        1047,
        30,
    )
    (skeleton,) = (UsdSkel.Skeleton(prim) for prim in stage.Traverse() if prim.IsA(UsdSkel.Skeleton))
    assert list(skeleton.GetJointsAttr().Get()) == ["rig_shoulder", "rig_shoulder/elbow_L"]
    assert list(skeleton.GetJointNamesAttr().Get()) == ["rig:shoulder", "elbow.L"]
    frames = baked(path, range(1001, 1048))["mesh"]
    assert_allclose(frames[:31], bent(np.linspace(0, 90, 31)), atol=1e-6)
    assert_allclose(frames[31:, 5], [[2, 0.25, z] for z in np.linspace(0, 1, 16)], atol=1e-6)

    back = pliant.read_asset(path)
    assert back.skeleton.joints[:2] == arm().skeleton.joints
    assert [(s.name, s.points) for s in back.blendshapes] == [("tip up", arm().blendshapes[0].points)]
    assert [(clip.name, clip.duration, len(clip.tracks)) for clip in back.clips] == [
        ("bend", 1, 1),
        ("flex", 0.5, 1),
    ]
    assert_allclose(pliant.read_animation(path, clip="flex"), frames[31:], atol=1e-6)
    pliant.write_asset("again.usda", back)
    assert pliant.read_asset("again.usda").skeleton == back.skeleton


def test_names_that_become_alike_stay_apart():
    names = ["a.b", "a_b", "a b", "1", "", "腕", "a/b", "a_b"]
    asset = Asset(skeleton=Skeleton([Joint(name, 0 if j else None) for j, name in enumerate(names)]))
    asset.clips = [
        Clip(n, 1, [Track(j, "translation", [0, 1], [[0, 0, 0], [j, 1, 0]])]) for j, n in enumerate(names[:4])
    ]
    pliant.write_asset("a.usda", asset)
    back = pliant.read_asset("a.usda")
    assert (back.skeleton, back.mesh.vertex_count) == (asset.skeleton, 0)
    for number in range(4):
        assert back.clips[number].name == names[number]
        assert_allclose(
            back.sample(number, 0.5).translations, asset.sample(number, 0.5).translations, atol=1e-7
        )


def test_clips_keep_their_own_rates_and_lengths():
    asset = arm()
    asset.clips[0].fps = 24
    asset.clips[0].tracks[0] = Track(1, "translation", [0, 1], np.arange(18).reshape(2, 3, 3) % 5, "cubic")
    asset.clips[1].duration = 0.31
    asset.clips.append(Clip("still", 0, fps=30))
    pliant.write_asset("a.usdc", asset)
    back = pliant.read_asset("a.usdc")
    assert [(clip.fps, clip.duration) for clip in back.clips] == [(24, 1), (30, pytest.approx(0.31)), (30, 0)]
    assert_allclose(pliant.play(back, 0), pliant.play(asset, 0), atol=1e-6)
    assert_allclose(back.sample(1, 0.31).weights, [0.62], atol=1e-6)
    assert_allclose(pliant.play(back, 2), [STRIP], atol=1e-6)


@pytest.mark.parametrize("size", [0.013, -3.7])
def test_scales_above_and_within_a_skeleton_lose_nothing_to_16_bits(size):
    joints = [
        Joint("armature", None, Transform((1, 2, 3), turn(90, (1, 0, 0)), (0.7, 0.3, size)), False),
        Joint("hips", 0, Transform((0, 1, 0), turn(20), [size] * 3)),
        Joint("offset", 1, Transform((0.5, 0, 0), scale=[1.2345] * 3), False),
        Joint("leg", 2, Transform((1, 0, 0))),
    ]
    asset = rigged(joints, (1, 3), 3)
    asset.clips[0].tracks += [Track(j, "translation", [0, 0.2], [[1, 0, 0], [0, 2, 1]]) for j in (0, 1, 2)]
    back = check_written(asset)
    assert bones(back) == ["hips", "leg"]
    assert np.array_equal(np.sort(back.mesh.faces), np.sort(QUADS))
    assert_allclose(back.mesh.normals, asset.mesh.normals, atol=1e-6)
    assert_allclose(back.mesh.positions, asset.mesh.positions, atol=1e-6)


def test_props_sockets_and_loose_objects():
    asset = plain()
    joints = asset.skeleton.joints
    joints.append(Joint("socket", 1, Transform((1, 0, 0), turn(30), (1, 2, 3)), False))
    add_object(asset, "sword", len(joints) - 1, Transform((0, 1, 0), turn(45), (-1, 1, 1)))
    wheel = add_object(asset, "wheel", 1, Transform((0, 0, 1)))
    cart = add_object(asset, "cart", None, Transform((5, 0, 0), scale=(1, -2, 1)))
    add_object(asset, "load", cart, Transform((0, 1, 0)))
    add_object(asset, "spare", 1, is_hidden=True)
    asset.clips[0].tracks += [Track(j, "rotation", [0, 0.2], [turn(0), turn(100)]) for j in (wheel, cart)]
    back = check_written(asset)
    assert bones(back) == ["lower", "upper"]
    assert [back.skeleton.joints[run.joint].name for run in back.objects if run.is_hidden] == ["spare"]
    assert len(back.binding.weights) == 8
    socket = back.skeleton.world(back.sample(0, 0.2))[back.skeleton.find("socket")]
    assert_allclose(socket, asset.skeleton.world(asset.sample(0, 0.2))[3], atol=1e-6)
    assert_allclose(back.mesh.normals, np.tile([0, 0, 1], (36, 1)), atol=1e-6)


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_few_sockets_are_a_list_and_no_vector(count):
    asset = plain()
    asset.skeleton.joints += [Joint(f"socket{i}", 1, Transform((i, 0, 0)), False) for i in range(count)]
    assert bones(check_written(asset)) == ["lower", "upper"]


def test_skins_across_armatures_and_bind_poses():
    joints = [
        Joint("left", None, Transform((0, 1, 0)), False),
        Joint("upper", 0),
        Joint("right", None, Transform((1, 0, 0), turn(10)), False),
        Joint("lower", 2),
        Joint("other", None, Transform((0, 0, 4)), False),
        Joint("upper", 4),
    ]
    asset = rigged(joints, (1, 3), 2)
    assert bones(check_written(asset)) == ["lower", "upper", "upper"]
    assert Path("a.usda").read_text().count("def Skeleton") == 2
    asset = rigged(joints, (2, 3), 3)
    add_object(asset, "far", None, binds={4: np.eye(4), 5: Transform((1, 2, 3)).matrix})
    add_object(
        asset, "coat", None, binds={2: Transform((0, 0, 1)).matrix, 3: Transform(rotation=turn(25)).matrix}
    )
    assert {"lower", "upper"} < set(bones(check_written(asset)))


def test_blendshapes_of_one_name_keep_their_own_weights():
    asset = plain()
    add_object(asset, "teeth", None, binds=dict(enumerate(asset.binding.inverse_binds)))
    add_object(asset, "hat", 1, Transform((1, 1, 0), turn(40, (1, 0, 0))))
    add_object(asset, "ball", None, Transform(scale=(2, 2, 2)))
    for name in "open", "smile":
        asset.blendshapes += [Blendshape(name, Offsets([6 * o + 4], [[0, 1, 2]]), o, 0.25) for o in range(4)]
    asset.blendshapes.append(Blendshape("half", Offsets([1], [[1, 0, 0]]), in_between_of=0))
    asset.blendshapes.append(Blendshape("nothing"))
    asset.clips[0].tracks += [Track(s, "weight", [0, 0.2], [0, 1 if s < 4 else s / 8]) for s in range(9)]
    back = check_written(asset)
    found = [
        (back.skeleton.joints[back.objects[s.object].joint].name, s.name, s.weight) for s in back.blendshapes
    ]
    assert sorted(found) == sorted(
        (["body", "teeth", "hat", "ball"][s.object], s.name, s.weight) for s in asset.blendshapes
    )
    assert [back.blendshapes[s.in_between_of].name for s in back.blendshapes if s.name == "half"] == ["open"]
    assert (
        Path("a.usda")
        .read_text()
        .count('blendShapes = ["open", "smile", "half", "nothing", "smile_2", "smile_3"]')
        == 1
    )


def test_dual_quaternions():
    asset = plain()
    linear = pliant.play(asset)
    asset.binding.dual_shares = np.ones(6)
    assert furthest(pliant.play(asset), linear) > 0.01
    check_written(asset)
    asset.binding.dual_shares[0] = 0.5
    assert "body has only dual quaternions" in pliant.write_asset("a.usda", asset)[0]


def test_normals_follow_their_vertices_and_shapes():
    asset = plain()
    asset.normals, asset.corner_normals = np.eye(3)[[0, 1, 2, 2, 1, 0]], 5 - asset.mesh.corners
    asset.blendshapes = [Blendshape("a", Offsets([0], [[0, 0, 1]]), normals=Offsets([1], [[0, 0.5, 0]]))]
    back = check_written(asset)
    assert_allclose(back.normals[back.corner_normals], asset.normals[asset.corner_normals])
    assert (back.blendshapes[0].points, back.blendshapes[0].normals) == (
        asset.blendshapes[0].points,
        Offsets([4], [[0, 0.5, 0]]),
    )
    asset.corner_normals = np.arange(8) // 4
    back = check_written(asset)
    assert_allclose(back.normals[back.corner_normals], asset.normals[asset.corner_normals])


@pytest.mark.parametrize(
    ("axes", "up"), [([[1, 0, 0], [0, 0, 1], [0, -1, 0]], "Z"), ([[0, 0, 1], [1, 0, 0], [0, 1, 0]], "Y")]
)
def test_units_and_axes_are_stated(axes, up):
    asset = replace(arm(), units=pliant.Units(0.01, axes))
    pliant.write_asset("a.usda", asset)
    stage, back = Usd.Stage.Open("a.usda"), pliant.read_asset("a.usda")
    assert (UsdGeom.GetStageUpAxis(stage), UsdGeom.GetStageMetersPerUnit(stage), back.units.meters) == (
        up,
        0.01,
        0.01,
    )
    assert_allclose(pliant.play(back) @ back.units.axes.T, pliant.play(asset) @ np.transpose(axes), atol=1e-6)


def test_an_object_far_from_the_origin_is_whole():
    rest = STRIP / 3 + np.array([4e6, 100, -3e6])
    pliant.write_asset("far.usdc", Asset(Mesh(rest, QUADS)))
    assert_allclose(pliant.read_asset("far.usdc").mesh.positions, rest, atol=1e-6, rtol=0)


def test_materials_are_preview_surfaces():
    Path("two.mtl").write_text("newmtl red paint\nKd 1 0 0\nnewmtl glass\nKd 0 0 1\nd 0.25\n")
    Path("two.obj").write_text(
        "mtllib two.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\n"
        "usemtl red paint\nf 1 2 3\nusemtl glass\nf 1 3 4\nusemtl red paint\nf 1 4 2\n"
    )
    assert pliant.write_asset("a.usda", pliant.read_asset("two.obj")) == []
    assert pliant.write_mesh("b.usda", pliant.read_mesh("a.usda")) == []
    for path in "a.usda", "b.usda":
        stage, found = Usd.Stage.Open(path), {}
        for subset in (UsdGeom.Subset(prim) for prim in stage.Traverse() if prim.IsA(UsdGeom.Subset)):
            shader = UsdShade.MaterialBindingAPI(subset).ComputeBoundMaterial()[0].ComputeSurfaceSource()[0]
            opacity = shader.GetInput("opacity").Get() if shader.GetInput("opacity") else 1
            found[tuple(subset.GetIndicesAttr().Get())] = (*shader.GetInput("diffuseColor").Get(), opacity)
        assert found == {(0, 2): (1, 0, 0, 1), (1,): (0, 0, 1, 0.25)}
    assert (
        "textures are not written"
        in pliant.write_asset("c.usda", pliant.read_asset(SAMPLES / "house.obj"))[0]
    )


def matrix(*transform):
    return Gf.Matrix4d(Transform(*transform).matrix.T.tolist())


def strip(stage, path):
    mesh = UsdGeom.Mesh.Define(stage, path)
    mesh.CreatePointsAttr(STRIP.tolist())
    mesh.CreateFaceVertexCountsAttr([4, 4])
    mesh.CreateFaceVertexIndicesAttr(np.ravel(QUADS).tolist())
    return UsdSkel.BindingAPI.Apply(mesh.GetPrim())


@pytest.fixture
def foreign():
    """A stage with what other exporters use, and Pliant's writer does not."""
    stage, random = Usd.Stage.CreateNew("foreign.usda"), np.random.default_rng(3)
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    stage.SetStartTimeCode(10)
    stage.SetEndTimeCode(16)
    root = UsdSkel.Root.Define(stage, "/figure")
    root.AddScaleOp().Set((1, 2, 1))
    spin = root.AddRotateXYZOp()
    spin.Set((0, 0, 0), 10)
    spin.Set((40, 80, 200), 16)
    skeleton = UsdSkel.Skeleton.Define(stage, "/figure/rig/bones")
    skeleton.AddTranslateOp().Set((0, 3, 0))
    skeleton.CreateJointsAttr(["hips", "hips/gap/arm", "hips/gap/arm/hand", "tail"])
    slanted = Gf.Matrix4d(1, 0.5, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 1, 0, 0, 1)
    skeleton.CreateRestTransformsAttr([matrix((0, 1, 0)), slanted, slanted, matrix()])
    skeleton.CreateBindTransformsAttr([matrix(random.random(3), turn(20 * j, (1, j, 0))) for j in range(4)])

    motion = UsdSkel.Animation.Define(stage, "/figure/wave")
    motion.CreateJointsAttr(["hips/gap/arm", "unknown", "hips"])
    motion.CreateScalesAttr([(1, 1, 1), (1, 1, 1), (1.5, 1, 1)])
    for code in 8, 13, 20:
        motion.CreateTranslationsAttr().Set(random.random((3, 3)).tolist(), code)
        turns = np.array([turn(9 * code, axis) for axis in random.random((3, 3))], np.float32)
        motion.CreateRotationsAttr().Set(Vt.QuatfArray.FromNumpy(turns), code + 1.5)
    motion.CreateBlendShapesAttr(["other", "open"])
    motion.CreateBlendShapeWeightsAttr().Set([0, -0.4], 10)
    motion.CreateBlendShapeWeightsAttr().Set([1, 1.3], 16)
    inherited = UsdSkel.BindingAPI.Apply(root.GetPrim())
    inherited.CreateSkeletonRel().SetTargets([skeleton.GetPath()])
    inherited.CreateAnimationSourceRel().SetTargets([motion.GetPath()])

    body = strip(stage, "/figure/body")
    UsdGeom.Xformable(body).AddTranslateOp().Set((9, 9, 9))
    body.CreateJointsAttr(["tail", "hips/gap/arm/hand", "hips", "hips/gap/arm"])
    body.CreateJointIndicesPrimvar(False, 5).Set(random.integers(4, size=30).tolist())
    body.CreateJointWeightsPrimvar(False, 5).Set(random.dirichlet([1] * 5, 6).ravel().tolist())
    body.CreateGeomBindTransformAttr(matrix((0, 0, 2), turn(30), (2, 2, 2)))
    shape = UsdSkel.BlendShape.Define(stage, "/figure/body/key")
    shape.CreatePointIndicesAttr([4, 1])
    shape.CreateOffsetsAttr([(0, 0, 1), (1, 0, 0)])
    for name, weight in ("most", 0.7), ("some", 0.25):
        step = shape.CreateInbetween(name)
        step.SetWeight(weight)
        step.SetOffsets(random.random((2, 3)).tolist())
    body.CreateBlendShapesAttr(["open"])
    body.CreateBlendShapeTargetsRel().SetTargets([shape.GetPath()])

    prop = strip(stage, "/figure/prop")
    prop.SetRigidJointInfluence(2)
    prop.CreateGeomBindTransformAttr(matrix((1, 0, 0)))
    cape = strip(stage, "/figure/cape")
    cape.CreateJointIndicesPrimvar(True, 2).Set([0, 1])
    cape.CreateJointWeightsPrimvar(True, 2).Set([0.25, 0.75])
    strip(stage, "/figure/rigid")
    UsdGeom.Imageable(strip(stage, "/figure/unseen")).MakeInvisible()
    stage.Save()
    return stage


def test_another_programs_stage_plays_as_usd_plays_it(foreign):
    asset = pliant.read_asset("foreign.usda")
    assert bones(asset) == ["arm", "hand", "hips", "tail"]
    assert [(clip.name, clip.duration, clip.fps) for clip in asset.clips] == [("wave", 0.25, 24)]
    assert [(s.name, s.in_between_of) for s in asset.blendshapes] == [
        ("open", None),
        ("open_most", 0),
        ("open_some", 0),
    ]
    assert ([run.is_hidden for run in asset.objects], asset.notes) == ([False] * 4 + [True], [])
    agree(by_object(asset, pliant.play(asset)), baked("foreign.usda", range(10, 17)))
    agree(
        by_object(asset, pliant.read_animation("foreign.usda", fps=60)),
        baked("foreign.usda", np.linspace(10, 16, 16)),
    )

    with pytest.warns(pliant.PliantWarning, match="hidden"):
        pliant.Session().run(pliant.ConvertJob(input="foreign.usda", output="foreign.glb"))
    pliant.Session().run(pliant.ConvertJob(input="foreign.glb", output="again.usdc"))
    again = pliant.read_asset("again.usdc")
    assert set(bones(asset)) <= set(bones(again))
    agree(by_object(again, pliant.play(again)), baked("foreign.usda", range(10, 17)))


def test_an_animation_without_samples_is_the_rest_pose(foreign):
    for prim in foreign.Traverse():
        for attribute in prim.GetAuthoredAttributes():
            if attribute.GetNumTimeSamples():
                value = attribute.Get(12)
                attribute.Clear()
                attribute.Set(value)
    foreign.Save()
    asset = pliant.read_asset("foreign.usda")
    assert asset.clips == []
    agree(by_object(asset, pliant.Playback(asset).apply(None, [0])), baked("foreign.usda", [10]))


def test_an_unbound_animation_is_another_clip(foreign):
    nod = UsdSkel.Animation.Define(foreign, "/figure/nod")
    nod.CreateJointsAttr(["tail"])
    for code in 100, 112:
        nod.SetTransforms([matrix((code, 0, 0))], code)
    foreign.Save()
    asset = pliant.read_asset("foreign.usda")
    assert [(clip.name, clip.duration) for clip in asset.clips] == [("wave", 0.25), ("nod", 0.5)]
    assert asset.sample("nod", 0.25).translations[asset.skeleton.find("tail")].tolist() == [106, 0, 0]


def test_a_cache_beside_a_skeleton_is_read_as_frames(foreign):
    for code in 10, 16:
        foreign.GetAttributeAtPath("/figure/rigid.points").Set((code * STRIP).tolist(), code)
    foreign.Save()
    assert "its skeleton is applied and not kept" in pliant.read_mesh("foreign.usda").notes[0]
    expected = np.concatenate(list(baked("foreign.usda", [10, 16]).values()), axis=1)
    assert_allclose(pliant.read_animation("foreign.usda")[[0, -1]], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("attribute", "value", "message"),
    [
        ("rig/bones.joints", ["a/b", "a", "c", "d"], "have to come after their parents"),
        (
            "rig/bones.restTransforms",
            [Gf.Matrix4d(1)],
            "a rest and a bind transform for each of its 4 joints",
        ),
        ("rig/bones.bindTransforms", [Gf.Matrix4d(0)] * 4, "has no inverse"),
        ("body.primvars:skel:jointIndices", [4] * 30, "weights for a joint that its skeleton lacks"),
        ("body.primvars:skel:jointIndices", [0] * 25, "do not fit its 6 points"),
        ("body/key.pointIndices", [1, 6], "the offsets of /figure/body/key do not fit"),
        ("wave.scales", [(1, 1, 1)], "/figure/wave.scales has 1 values, and needs 3"),
        ("wave.scales", [(1, np.nan, 1)] * 3, "is not finite"),
    ],
)
def test_a_bad_rig_is_named_with_its_fault(foreign, attribute, value, message):
    foreign.GetAttributeAtPath(f"/figure/{attribute}").Set(value)
    foreign.Save()
    with pytest.raises(pliant.InputError, match=f"foreign.usda: .*{message}"):
        pliant.read_asset("foreign.usda")


def test_what_usd_cannot_hold_leaves_no_file():
    asset = arm()
    asset.clips[0].tracks.append(Track(0, "scale", [0], [[1e5] * 3]))
    with pytest.raises(pliant.InputError, match=r"a\.usdc: a joint's scale is too large"):
        pliant.write_asset("a.usdc", asset)
    assert not list(Path().iterdir())
