"""An asset as a stage with UsdSkel."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pxr import Sdf, Usd, UsdGeom, UsdSkel, Vt

from pliant import _core, _values
from pliant._arrays import Doubles
from pliant._asset import Asset, MeshObject
from pliant._errors import Note
from pliant._usd_blendshapes import IN_BETWEEN_OF, write_offsets
from pliant._usd_clip_writer import ClipWriter
from pliant._usd_materials import MaterialWriter
from pliant._usd_meshes import NormalLayout, describe, set_points
from pliant._usd_skeletons import Armature, Tree, used_binds
from pliant._usd_stage import AXES, Namer, Names, matrix_to_usd, new_stage, save, text


@dataclass
class _Skeleton:
    """A Skeleton prim, and the blendshapes that its animation will name."""

    schema: Any
    #: None for one that only serves blendshapes.
    armature: Armature | None = None
    shapes: dict[str, int] = field(default_factory=dict)
    taken: Names = field(default_factory=Names)


class AssetWriter:
    """The asset is in the form that `rig::regularized` gives."""

    def __init__(self, path: str, temporary: str, core: _core.Asset, start_frame: int) -> None:
        self._path, self._core = path, core
        asset = self._asset = Asset._of(core)
        self._notes: list[Note] = []
        self._clips = ClipWriter(asset, core.clips)
        self._worlds = asset.skeleton.world()
        parents = {joint.parent for joint in asset.skeleton.joints}
        #: The nodes that show an object, and have nothing below them. Such a node is the mesh's own prim.
        self._leaves = {run.joint for run in asset.objects} - parents
        skinned = {run.joint for run in asset.objects if self._is_skinned(run)} & self._leaves
        self._tree = Tree(asset, self._clips.moving.keys() - skinned)

        up = next((name for name, axes in AXES.items() if np.array_equal(axes, asset.units.axes)), None)
        self._stage = new_stage(path, temporary, up or "Y", asset.units.meters, self._clips.fps)
        self._namer = Namer(self._stage)
        is_rigged = any(self._tree.is_joint) or asset.blendshapes
        root = self._namer.define(
            UsdSkel.Root if is_rigged else UsdGeom.Xform, Sdf.Path("/"), Path(path).stem
        )
        self._stage.SetDefaultPrim(root.GetPrim())
        if up is None:
            turn = np.eye(4)
            turn[:3, :3] = asset.units.axes
            root.AddTransformOp().Set(matrix_to_usd(turn))
        self._paths: dict[int | None, Any] = {None: root.GetPath()}
        self._materials = MaterialWriter(asset.mesh._core, self._namer, root.GetPath())

        self._write_transforms()
        self._skeletons = self._define_skeletons()
        self._shape_skeletons: list[_Skeleton] = []
        self._shapes: dict[int, list[int]] = {}
        for number, shape in enumerate(asset.blendshapes):
            self._shapes.setdefault(shape.object, []).append(number)
        for number, run in enumerate(asset.objects):
            self._write_object(number, run)
        for skeleton in *self._skeletons.values(), *self._shape_skeletons:
            self._write_skeleton(skeleton)
        self._clips.write(self._stage, start_frame)

    def finish(self) -> list[Note]:
        """Returns what the file could not keep."""
        save(self._stage)
        return [*dict.fromkeys(self._notes), *self._materials.notes(self._path)]

    def _is_skinned(self, run: MeshObject) -> bool:
        influences = used_binds(self._asset, run)
        return bool(influences.stop > influences.start)

    def _world(self, node: int | None) -> Doubles:
        return np.eye(4) if node is None else self._worlds[node]

    def _write_transforms(self) -> None:
        for node, joint in enumerate(self._asset.skeleton.joints):
            if self._tree.tops[node] is None and node not in self._leaves:
                schema = self._namer.define(UsdGeom.Xform, self._paths[joint.parent], joint.name)
                self._clips.place(schema, node, joint.rest)
                self._paths[node] = schema.GetPath()

    def _holder(self, node: int) -> tuple[_Skeleton, Armature, int, Doubles]:
        """For a node at or below a joint: its skeleton, the nearest joint, and its place within that."""
        skeleton, joints, local = (
            self._skeletons[self._tree.anchor(node)],
            self._asset.skeleton.joints,
            np.eye(4),
        )
        assert skeleton.armature
        while not self._tree.is_joint[node]:
            joint = joints[node]
            assert joint.parent is not None
            local, node = joint.rest.matrix @ local, joint.parent
        return skeleton, skeleton.armature, skeleton.armature.numbers[node], local

    def _define_skeletons(self) -> dict[int | None, _Skeleton]:
        """By the node that each lies in."""
        members: dict[int | None, list[int]] = {}
        for node in np.flatnonzero(self._tree.is_joint).tolist():
            members.setdefault(self._tree.anchor(node), []).append(node)
        binds = _values.unpacked_matrices(self._core.bind_matrices())
        return {
            anchor: _Skeleton(
                self._namer.define(UsdSkel.Skeleton, self._paths[anchor], "Skeleton"),
                Armature(self._asset, nodes, self._world(anchor), binds, self._worlds),
            )
            for anchor, nodes in members.items()
        }

    def _write_skeleton(self, skeleton: _Skeleton) -> None:
        schema, armature = skeleton.schema, skeleton.armature
        if armature:
            shown = {run.joint for run in self._asset.objects}
            for node, top in enumerate(self._tree.tops):
                if top in armature.numbers and not self._tree.is_joint[node] and node not in shown:
                    armature.add_socket(self._asset.skeleton.joints[node].name, *self._holder(node)[2:])
            paths = armature.write(schema)
        else:
            for create in (
                schema.CreateJointsAttr,
                schema.CreateBindTransformsAttr,
                schema.CreateRestTransformsAttr,
            ):
                create([])
        if not skeleton.shapes and not (armature and armature.numbers.keys() & self._clips.moving.keys()):
            return
        clips = self._asset.clips
        animation = self._namer.define(
            UsdSkel.Animation, schema.GetPath(), clips[0].name if len(clips) == 1 else "clips"
        )
        UsdSkel.BindingAPI.Apply(schema.GetPrim()).CreateAnimationSourceRel().SetTargets(
            [animation.GetPath()]
        )
        if armature:
            self._clips.add_joints(animation, armature, paths)
        self._clips.add_weights(animation, skeleton.shapes)

    def _write_object(self, number: int, run: MeshObject) -> None:
        mesh, joint = self._core.mesh_of(number), self._asset.skeleton.joints[run.joint]
        points = mesh.positions
        # Floats would blur a mesh that lies far away, so it goes to the origin and doubles put it back.
        shift = np.eye(4)
        shift[:3, 3] = points.mean(axis=0) if _core.is_far(points) else 0
        kind = UsdGeom.Mesh if self._asset.mesh.face_count else UsdGeom.Points
        influences = used_binds(self._asset, run)
        skeleton = None
        if self._is_skinned(run) or self._tree.tops[run.joint] is not None:
            binding = self._asset.binding
            held_by = (
                int(binding.joints[binding.binds[influences.start]]) if self._is_skinned(run) else run.joint
            )
            skeleton, armature, holder, local = self._holder(held_by)
            shape = self._namer.define(kind, skeleton.schema.GetPath().GetParentPath(), joint.name)
            bound = UsdSkel.BindingAPI.Apply(shape.GetPrim())
            if self._is_skinned(run):
                placement, to_scene = self._write_skin(bound, run, armature, points), np.eye(4)
            else:
                bound.SetRigidJointInfluence(holder, 1)
                placement, to_scene = armature.hang(holder, local), self._worlds[run.joint]
            bound.CreateGeomBindTransformAttr(matrix_to_usd(placement @ shift))
            # A renderer turns faces over by the prim's own transform, though the skin moves its points.
            if mesh.face_count and np.linalg.det(to_scene @ self._world(self._tree.anchor(held_by))) < 0:
                shape.CreateOrientationAttr(UsdGeom.Tokens.leftHanded)
        else:
            is_leaf = run.joint in self._leaves
            shape = self._namer.define(kind, self._paths[joint.parent if is_leaf else run.joint], joint.name)
            if is_leaf:
                self._clips.place(shape, run.joint, joint.rest)
            if shift[:3, 3].any():
                shape.AddTranslateOp(UsdGeom.XformOp.PrecisionDouble, "origin").Set(tuple(shift[:3, 3]))

        if len(points):
            set_points(shape, points - shift[:3, 3], Usd.TimeCode.Default())
        describe(shape, mesh)
        self._materials.bind(shape, mesh)
        vertex_normals = self._write_normals(shape, mesh, run) if mesh.face_count else None
        if run.is_hidden:
            shape.CreateVisibilityAttr(UsdGeom.Tokens.invisible)
        if number in self._shapes and skeleton is None:
            # Only a skeleton's animation can hold weights, so the mesh gets one that has no joints.
            parent = shape.GetPath().GetParentPath()
            skeleton = _Skeleton(self._namer.define(UsdSkel.Skeleton, parent, f"{joint.name}_shapes"))
            self._shape_skeletons.append(skeleton)
        if skeleton:
            UsdSkel.BindingAPI.Apply(shape.GetPrim()).CreateSkeletonRel().SetTargets(
                [skeleton.schema.GetPath()]
            )
            self._write_shapes(shape, number, skeleton, vertex_normals)

    def _write_skin(self, bound: Any, run: MeshObject, armature: Armature, points: Doubles) -> Doubles:
        """Returns its geomBindTransform."""
        binding, influences = self._asset.binding, used_binds(self._asset, run)
        binds, weights = binding.binds[influences], binding.weights[influences]
        used = np.unique(binds)
        used = used[np.argsort(-np.bincount(binds, np.abs(weights))[used], kind="stable")]
        joints = np.zeros(len(binding.joints), np.int32)
        joints[used], placement = armature.skin(
            binding.joints[used].tolist(), binding.inverse_binds[used], points
        )

        counts = np.diff(binding.starts[run.first_vertex : run.end_vertex + 1])
        is_taken = np.arange(counts.max()) < counts[:, None]
        index_table, weight_table = np.zeros(is_taken.shape, np.int32), np.zeros(is_taken.shape, np.float32)
        index_table[is_taken], weight_table[is_taken] = joints[binds], weights
        bound.CreateJointIndicesPrimvar(False, is_taken.shape[1]).Set(
            Vt.IntArray.FromNumpy(index_table.ravel())
        )
        bound.CreateJointWeightsPrimvar(False, is_taken.shape[1]).Set(
            Vt.FloatArray.FromNumpy(weight_table.ravel())
        )

        shares = binding.dual_shares[run.first_vertex : run.end_vertex]
        if shares.any():
            is_dual = shares.mean() >= 0.5
            bound.CreateSkinningMethodAttr(
                UsdSkel.Tokens.dualQuaternion if is_dual else UsdSkel.Tokens.classicLinear
            )
            if (shares != is_dual).any():
                method = "dual quaternions" if is_dual else "linear skinning"
                name = self._asset.skeleton.joints[run.joint].name
                self._notes.append(
                    Note(f"{self._path}: USD cannot mix two ways of skinning, so {name} has only {method}")
                )
        return placement

    def _write_normals(self, shape: Any, mesh: _core.Mesh, run: MeshObject) -> NDArray[Any] | None:
        """Returns each vertex's place among the asset's normals, if it has one."""
        asset = self._asset
        if len(asset.normals):
            first, end = asset.mesh.face_offsets[[run.first_face, run.end_face]]
            normals, of_corner = asset.normals, asset.corner_normals[first:end]
        else:
            computed = _core.Normals(mesh)
            normals, of_corner = computed.compute(mesh.positions)[0], computed.of_corner.astype(np.int64)
        layout = NormalLayout(mesh, of_corner)
        shape.CreateNormalsAttr(Vt.Vec3fArray.FromNumpy(normals[layout.places].astype(np.float32)))
        shape.SetNormalsInterpolation(layout.interpolation)
        return layout.places if len(asset.normals) and layout.by_vertex else None

    def _write_shapes(
        self, shape: Any, number: int, skeleton: _Skeleton, vertex_normals: NDArray[Any] | None
    ) -> None:
        names: dict[int, str] = {}
        targets = []
        for own in self._shapes.get(number, ()):
            blendshape = self._asset.blendshapes[own]
            # Meshes of one skeleton share a name's weight, so they can share only a name that has the same.
            name, keys = text(blendshape.name), self._clips.weight_keys
            if (
                name in names.values()
                or name not in skeleton.shapes
                or keys[skeleton.shapes[name]] != keys[own]
            ):
                name = skeleton.taken.take(name)
                skeleton.shapes[name] = own
            names[own] = name
            target = self._namer.define(UsdSkel.BlendShape, shape.GetPath(), blendshape.name)
            targets.append(target.GetPath())
            if blendshape.in_between_of is not None and blendshape.in_between_of in names:
                target.GetPrim().SetCustomDataByKey(IN_BETWEEN_OF, names[blendshape.in_between_of])

            vertices = blendshape.points.indices - self._asset.objects[number].first_vertex
            offsets, turns = blendshape.points.values, None
            if vertex_normals is not None and len(blendshape.normals.indices):
                # Points and normals have one list of indices.
                turns, whole = np.zeros_like(self._asset.normals), np.zeros((len(vertex_normals), 3))
                turns[blendshape.normals.indices], whole[vertices] = blendshape.normals.values, offsets
                turns = turns[vertex_normals]
                vertices = np.flatnonzero(whole.any(axis=1) | turns.any(axis=1))
                offsets, turns = whole[vertices], turns[vertices]
            write_offsets(target, vertices, offsets, turns)
        if targets:
            bound = UsdSkel.BindingAPI(shape.GetPrim())
            bound.CreateBlendShapesAttr(list(names.values()))
            bound.CreateBlendShapeTargetsRel().SetTargets(targets)
