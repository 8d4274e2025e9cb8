"""An asset's clips as time samples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pxr import Gf, UsdGeom, Vt

from pliant import _core, _values
from pliant._arrays import Doubles
from pliant._asset import Asset
from pliant._rig import Pose, Transform
from pliant._usd_skeletons import Armature
from pliant._usd_stage import floats
from pliant._usd_timeline import Span, changing, lay_out, leaves, write_table

#: Joints times frames that are sampled at once.
_POSED_AT_ONCE = 2**20


@dataclass
class _Channel:
    attribute: Any
    #: Its value in each of some poses.
    pick: Callable[[Pose], NDArray[Any]]
    to_usd: Callable[[NDArray[Any]], Any]


def _quaternion(key: NDArray[Any]) -> Any:
    x, y, z, w = key.tolist()
    return Gf.Quatd(w, x, y, z)


def _vector(key: NDArray[Any]) -> Any:
    return Gf.Vec3d(*key.tolist())


def _halves(scales: Doubles) -> NDArray[np.float16]:
    if np.abs(scales).max() > np.finfo(np.float16).max:
        raise ValueError("a joint's scale is too large for UsdSkel's 16 bits")
    return scales.astype(np.float16)


class ClipWriter:
    """Learns which attribute each moving thing has, and then gives them all their samples."""

    def __init__(self, asset: Asset, clips: Sequence[_core.Clip]) -> None:
        self._clips, self._rest = clips, asset.rest_pose()
        self._channels: list[_Channel] = []
        #: The stage's rate.
        self.fps = max((clip.frame_rate() for clip in clips), default=_core.default_fps)
        #: For each node that some clip moves, in which properties.
        self.moving: dict[int, set[str]] = {}
        #: For each blendshape, all that its weight follows from.
        self.weight_keys: list[list[Any]] = [[shape.weight] for shape in asset.blendshapes]
        for number, clip in enumerate(asset.clips):
            for track in clip.tracks:
                if track.property == "weight":
                    keys = number, track.interpolation, track.times.tobytes(), track.values.tobytes()
                    self.weight_keys[track.target].append(keys)
                    continue
                rest = getattr(asset.skeleton.joints[track.target].rest, track.property)
                if track.interpolation == "cubic" or leaves(track.values, rest, track.property == "rotation"):
                    self.moving.setdefault(track.target, set()).add(track.property)

    def place(self, schema: Any, node: int, rest: Transform) -> None:
        """Gives a prim the transform of a node."""
        still, double = Transform(), UsdGeom.XformOp.PrecisionDouble
        unit = Transform(rest.translation, rest.rotation / (np.linalg.norm(rest.rotation) or 1), rest.scale)
        for name, add, to_usd in (
            ("translation", schema.AddTranslateOp, _vector),
            ("rotation", schema.AddOrientOp, _quaternion),
            ("scale", schema.AddScaleOp, _vector),
        ):
            moves = name in self.moving.get(node, ())
            if moves or (getattr(unit, name) != getattr(still, name)).any():
                attribute = add(double).GetAttr()
                attribute.Set(to_usd(getattr(unit, name)))
                if moves:
                    self._channels.append(_Channel(attribute, self._column(f"{name}s", node), to_usd))

    @staticmethod
    def _column(field: str, node: int) -> Callable[[Pose], NDArray[Any]]:
        return lambda pose: getattr(pose, field)[:, node]

    def add_joints(self, animation: Any, armature: Armature, paths: Sequence[str]) -> None:
        nodes = [node for node in armature.numbers if node in self.moving]
        if not nodes:
            return
        joints = [armature.numbers[node] for node in nodes]
        animation.CreateJointsAttr([paths[joint] for joint in joints])
        lengths, sizes = (factors[:, None] for factors in armature.sizes(joints))
        channels = [
            _Channel(
                animation.CreateTranslationsAttr(),
                lambda pose: floats(lengths * pose.translations[..., nodes, :], "a joint's translation"),
                Vt.Vec3fArray.FromNumpy,
            ),
            _Channel(
                animation.CreateRotationsAttr(),
                lambda pose: pose.rotations[..., nodes, :].astype(np.float32),
                Vt.QuatfArray.FromNumpy,
            ),
            _Channel(
                animation.CreateScalesAttr(),
                lambda pose: _halves(sizes * pose.scales[..., nodes, :]),
                Vt.Vec3hArray.FromNumpy,
            ),
        ]
        for channel in channels:
            self._add(channel)

    def add_weights(self, animation: Any, shapes: dict[str, int]) -> None:
        """`shapes` has a blendshape for each of the animation's names."""
        if not shapes:
            return
        animation.CreateBlendShapesAttr(list(shapes))
        numbers = list(shapes.values())
        channel = _Channel(
            animation.CreateBlendShapeWeightsAttr(),
            lambda pose: floats(pose.weights[..., numbers], "a weight"),
            Vt.FloatArray.FromNumpy,
        )
        self._add(channel, moves=any(len(self.weight_keys[number]) > 1 for number in numbers))

    def _add(self, channel: _Channel, *, moves: bool = True) -> None:
        channel.attribute.Set(channel.to_usd(np.ascontiguousarray(channel.pick(self._rest))))
        if moves:
            self._channels.append(channel)

    def write(self, stage: Any, start_frame: int) -> None:
        rest = self._rest
        joints = _values.packed_transforms(rest.translations, rest.rotations, rest.scales)
        step = _POSED_AT_ONCE // (len(joints) + len(rest.weights) + 1) + 1
        spans: list[Span] = []
        for clip in self._clips:
            span, times, codes = lay_out(clip, spans[-1].last_frame + 1 if spans else start_frame, self.fps)
            spans.append(span)
            for first in range(0, len(times), step):
                some = times[first : first + step]
                posed, weights = clip.sample(some, joints, rest.weights)
                transforms = _values.unpacked_transforms(posed.reshape(len(some), *joints.shape))
                self._write(Pose(*transforms, weights.reshape(len(some), len(rest.weights))), codes[first:])
        write_table(stage, spans)

    def _write(self, poses: Pose, codes: Doubles) -> None:
        for channel in self._channels:
            keys = np.ascontiguousarray(channel.pick(poses))
            for number in np.flatnonzero(changing(keys)):
                channel.attribute.Set(channel.to_usd(keys[number]), float(codes[number]))
