"""A stage's time samples as clips."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pxr import UsdGeom

from pliant import _core, _values
from pliant._arrays import Doubles
from pliant._rig import Clip, Joint, Property, Track, Transform
from pliant._usd_stage import array, matrices_from_usd, transform_keys
from pliant._usd_timeline import Span, changing, leaves

_PROPERTIES: tuple[Property, ...] = ("translation", "rotation", "scale")


def factors_of(matrices: Doubles) -> Doubles:
    """For each, two packed transforms whose product it is. Without shear, the second is the identity."""
    return _core.factors_of(_values.packed_matrices(matrices)).reshape(-1, 2, 10)


def local_matrices(prim: Any, times: Sequence[Any]) -> Doubles:
    movable = UsdGeom.Xformable(prim)
    steps = movable.GetOrderedXformOps()
    return matrices_from_usd([movable.GetLocalTransformation(steps, time) for time in times])


def joint_attributes(animation: Any) -> tuple[Any, ...]:
    return animation.GetTranslationsAttr(), animation.GetRotationsAttr(), animation.GetScalesAttr()


def samples(attribute: Any, times: Sequence[Any], count: int, *width: int) -> Doubles:
    """An animation's values at these times, for the `count` things that it names."""
    values = [array(attribute.Get(time), *width) for time in times]
    if wrong := [len(value) for value in values if len(value) != count]:
        raise ValueError(f"{attribute.GetPath()} has {wrong[0]} values, and needs {count}")
    return np.array(values)


@dataclass
class Channel:
    """A weight, which drives a blendshape and its in-betweens."""

    shapes: list[int]
    #: The weight at which each of them is whole.
    peaks: list[float]

    def shares(self, weights: Doubles) -> Doubles:
        """For each weight, that of each shape. Past either end, the nearest two go on as they did."""
        knots = np.array(sorted([0, *self.peaks]))
        below = (np.searchsorted(knots, weights, side="right") - 1).clip(0, len(knots) - 2)
        along = (weights - knots[below]) / np.diff(knots)[below]
        shares, rows = np.zeros((len(weights), len(knots))), np.arange(len(weights))
        shares[rows, below], shares[rows, below + 1] = 1 - along, along
        return shares.take(np.searchsorted(knots, self.peaks), axis=1)

    def keys(self, times: Doubles, weights: Doubles) -> tuple[Doubles, Doubles]:
        """Those of the shapes, which bend wherever the weight passes a peak."""
        passes = [times]
        for peak in [0, *self.peaks] if len(self.peaks) > 1 else ():
            before, after = weights[:-1] - peak, weights[1:] - peak
            spans = np.flatnonzero(before * after < 0)
            passes.append(times[spans] + np.diff(times)[spans] * before[spans] / (before - after)[spans])
        every = np.unique(np.concatenate(passes))
        return every, self.shares(np.interp(every, times, weights))


@dataclass
class Targets:
    """What the animations of one skeleton can move."""

    #: By path: the joint, and before it any that takes its shear.
    joints: dict[str, list[int]] = field(default_factory=dict)
    channels: dict[str, list[Channel]] = field(default_factory=dict)


@dataclass
class Take:
    """All that makes one clip."""

    span: Span
    animations: Sequence[tuple[Any, Targets]]
    #: Prims whose transforms move, with their joints as in `Targets`.
    movers: Sequence[tuple[Any, list[int]]] = ()


def animation_keys(animation: Any) -> list[float]:
    attributes = *joint_attributes(animation), animation.GetBlendShapeWeightsAttr()
    return [time for attribute in attributes for time in attribute.GetTimeSamples()]


class ClipReader:
    """`rate` is that of the stage's time codes, and `weights` are the blendshapes' at rest."""

    def __init__(self, take: Take, rate: float, joints: Sequence[Joint], weights: Sequence[float]) -> None:
        self._take, self._rate, self._joints, self._weights = take, rate, joints, weights

    def read(self, fps: float | None) -> Clip:
        span = self._take.span
        clip = Clip(span.name, (span.last - span.first) / self._rate, fps=span.fps)
        for animation, targets in self._take.animations:
            clip.tracks += [*self._joint_tracks(animation, targets), *self._weight_tracks(animation, targets)]
        for prim, joints in self._take.movers:
            # A stack of operations is no track, so it gets a key at each frame too.
            step = self._rate / (fps or span.fps)
            frames = span.first + step * np.arange(_core.frames_in(clip.duration, fps or span.fps))
            codes = self._codes([*transform_keys(prim), *frames.round(6)])
            factors = factors_of(local_matrices(prim, codes.tolist()))
            for joint, rows in zip(joints, factors.swapaxes(0, 1), strict=False):
                for name, values in zip(_PROPERTIES, _values.unpacked_transforms(rows), strict=True):
                    clip.tracks += self._track(joint, name, codes, values)
        return clip

    def _codes(self, keys: Sequence[float]) -> Doubles:
        first, last = self._take.span.first, self._take.span.last
        return np.unique(np.array([first, last, *keys]).clip(first, last))

    def _track(self, target: int, name: Property, codes: Doubles, values: Doubles) -> Iterator[Track]:
        """None if it never leaves its value at rest."""
        rest = self._weights[target] if name == "weight" else getattr(self._joints[target].rest, name)
        if not np.isfinite(values).all() or leaves(values, rest, name == "rotation"):
            kept = changing(values)
            yield Track(target, name, (codes[kept] - self._take.span.first) / self._rate, values[kept])

    def _joint_tracks(self, animation: Any, targets: Targets) -> Iterator[Track]:
        paths = animation.GetJointsAttr().Get() or ()
        if not any(attribute.GetNumTimeSamples() for attribute in joint_attributes(animation)):
            return
        for name, attribute in zip(_PROPERTIES, joint_attributes(animation), strict=True):
            if not attribute.HasAuthoredValue():
                continue
            codes, still = self._codes(attribute.GetTimeSamples()), getattr(Transform(), name)
            values = samples(attribute, codes.tolist(), len(paths), len(still))
            for number, path in enumerate(paths):
                own = [values[:, number], np.broadcast_to(still, (len(codes), len(still)))]
                for joint, keys in zip(targets.joints.get(path, ()), own, strict=False):
                    yield from self._track(joint, name, codes, keys)

    def _weight_tracks(self, animation: Any, targets: Targets) -> Iterator[Track]:
        names, attribute = animation.GetBlendShapesAttr().Get() or (), animation.GetBlendShapeWeightsAttr()
        if not names or not attribute.GetNumTimeSamples():
            return
        codes = self._codes(attribute.GetTimeSamples())
        for name, weights in zip(names, samples(attribute, codes.tolist(), len(names)).T, strict=True):
            for channel in targets.channels.get(name, ()):
                times, shares = channel.keys(codes, weights)
                for shape, values in zip(channel.shapes, shares.T, strict=True):
                    yield from self._track(shape, "weight", times, values)
