"""Opening and saving stages, and USD's forms of names, numbers and times."""

import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pxr import Gf, Sdf, Tf, Usd, UsdGeom, UsdUtils

from pliant._arrays import Doubles

EARLIEST = Usd.TimeCode.EarliestTime()
#: The rows of `Units.axes` for each up axis.
AXES = {"Y": np.eye(3), "Z": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])}
#: Time codes that come faster than this are no frames.
_FASTEST_FRAMES = 240


def _cause(error: Exception) -> str:
    """Without the place in USD's own source."""
    return re.sub(
        r"\s*Error in '.*?' at line \d+ in file \S+ : '(.*?)'\s*(\n|$)", r"\1 ", str(error), flags=re.S
    ).strip()


def named_layers(path: str) -> list[str]:
    return [name for names in UsdUtils.ExtractExternalReferences(path) for name in names]


def open_stage(path: str) -> Any:
    """The stage as it is on disk, whatever layers USD still holds for others in this process."""
    try:
        root = Sdf.Layer.FindOrOpen(path, {"reader": uuid.uuid4().hex})
        stage = Usd.Stage.Open(root)
    except Tf.ErrorException as error:
        raise ValueError(f"it is not a USD file, or is damaged: {_cause(error)}") from None
    for layer in stage.GetUsedLayers():
        if layer != root and not layer.anonymous and not layer.dirty:
            layer.Reload()
    if errors := stage.GetCompositionErrors():
        raise ValueError(str(errors[0]))
    return stage


def used_files(stage: Any) -> list[str]:
    return [layer.realPath.partition("[")[0] for layer in stage.GetUsedLayers() if layer.realPath]


def new_stage(path: str, temporary: str, up_axis: str, meters_per_unit: float, fps: float) -> Any:
    """In the file `temporary`, and in the form that `path` asks for."""
    form = Sdf.FileFormat.FindById("usda" if path.lower().endswith(".usda") else "usdc")
    stage = Usd.Stage.Open(Sdf.Layer.New(form, temporary))
    UsdGeom.SetStageUpAxis(stage, up_axis)
    UsdGeom.SetStageMetersPerUnit(stage, meters_per_unit)
    stage.SetFramesPerSecond(fps)
    stage.SetTimeCodesPerSecond(fps)
    return stage


def save(stage: Any) -> None:
    try:
        stage.GetRootLayer().Save()
    except Tf.ErrorException as error:
        raise OSError(f"cannot be written: {_cause(error)}") from None


def rendered(stage: Any) -> Iterator[Any]:
    """Its prims and its instances', but no guides or proxies. An instancer stands for all below it."""
    prims = iter(stage.Traverse(Usd.TraverseInstanceProxies()))
    for prim in prims:
        if prim.IsA(UsdGeom.PointInstancer):
            prims.PruneChildren()
        if not is_geometry(prim) or UsdGeom.Imageable(prim).ComputePurpose() in ("default", "render"):
            yield prim


def is_geometry(prim: Any) -> bool:
    return bool(prim.IsA(UsdGeom.Gprim) or prim.IsA(UsdGeom.PointInstancer))


def is_hidden(prim: Any) -> bool:
    """In the first frame."""
    stage = prim.GetStage()
    time = stage.GetStartTimeCode() if stage.HasAuthoredTimeCodeRange() else EARLIEST
    return bool(UsdGeom.Imageable(prim).ComputeVisibility(time) == UsdGeom.Tokens.invisible)


def stated_fps(stage: Any) -> float:
    """Many exporters state only the time codes' rate, and mean frames by it."""
    codes = stage.GetTimeCodesPerSecond()
    is_stated = stage.HasAuthoredMetadata("framesPerSecond") or codes > _FASTEST_FRAMES
    return float(stage.GetFramesPerSecond() if is_stated else codes)


def time_range(stage: Any, keys: Sequence[float]) -> tuple[float, float]:
    """The stage's own, or else that of these keys."""
    first, last = stage.GetStartTimeCode(), stage.GetEndTimeCode()
    return (first, last) if stage.HasAuthoredTimeCodeRange() and last >= first else (min(keys), max(keys))


def transform_keys(prim: Any) -> list[float]:
    """The times of its transform's samples, and of its splines' knots, which are no samples."""
    times: list[float] = []
    for step in UsdGeom.Xformable(prim).GetOrderedXformOps() if prim.IsA(UsdGeom.Xformable) else ():
        attribute = step.GetAttr()
        times += attribute.GetTimeSamples()
        times += attribute.GetSpline().GetKnots().keys() if attribute.HasSpline() else ()
    return times


def at_rest(attribute: Any) -> Any:
    """Its default value where there is one, and else its first sample."""
    default = attribute.Get()
    return attribute.Get(EARLIEST) if default is None else default


def array(value: Any, *shape: int, dtype: type = np.float64) -> NDArray[Any]:
    return np.array(() if value is None else value, dtype).reshape(-1, *shape)


def floats(values: NDArray[Any], what: str) -> NDArray[np.float32]:
    if np.abs(values).max(initial=0) > np.finfo(np.float32).max:
        raise ValueError(f"{what} is too large for USD's floats")
    return np.ascontiguousarray(values, np.float32)


def matrices_from_usd(value: Any) -> Doubles:
    """USD multiplies rows by a matrix, and Pliant a matrix by columns."""
    return array(value, 4, 4).swapaxes(1, 2)


def matrix_to_usd(matrix: Doubles) -> Any:
    return Gf.Matrix4d(matrix.T.tolist())


def text(name: str) -> str:
    """USD takes only UTF-8."""
    return name.encode(errors="replace").decode()


def identifier(name: str) -> str:
    """A form of the name that a path can have."""
    valid = "".join(c if Sdf.Path.IsValidIdentifier("_" + c) else "_" for c in text(name).replace("\0", "_"))
    return valid if Sdf.Path.IsValidIdentifier(valid) else "_" + valid


class Names:
    """Gives out names, no two alike."""

    def __init__(self) -> None:
        self._last_numbers: dict[str, int] = {}

    def take(self, name: str) -> str:
        """The name, numbered if it is taken."""
        free = name
        while free in self._last_numbers:
            self._last_numbers[name] += 1
            free = f"{name}_{self._last_numbers[name]}"
        self._last_numbers[free] = 1
        return free


def identifiers(names: Iterable[str]) -> list[str]:
    """All different. A name that is an identifier has the first claim to it."""
    valid = [(identifier(name), name) for name in names]
    taken, results = Names(), [""] * len(valid)
    for number in sorted(range(len(valid)), key=lambda n: valid[n][0] != valid[n][1]):
        results[number] = taken.take(valid[number][0])
    return results


class Namer:
    """Defines prims under valid names that no sibling has. The name asked for is then the display name."""

    def __init__(self, stage: Any) -> None:
        self._stage = stage
        self._taken: dict[Any, Names] = {}

    def define(self, kind: Any, parent: Any, name: str) -> Any:
        """`parent` is a path."""
        own = self._taken.setdefault(parent, Names()).take(identifier(name))
        schema = kind.Define(self._stage, parent.AppendChild(own))
        if own != name:
            schema.GetPrim().SetMetadata("displayName", text(name))
        return schema


def name_of(prim: Any) -> str:
    shown = prim.GetMetadata("displayName") if prim.HasAuthoredMetadata("displayName") else None
    return str(prim.GetName() if shown is None else shown)
