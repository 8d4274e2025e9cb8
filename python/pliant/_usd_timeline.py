"""A stage has one timeline. Pliant lays clips on it one after another, and lists them in the layer's data."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pxr import Vt

from pliant import _core
from pliant._arrays import Doubles
from pliant._usd_stage import text

#: Every asset that Pliant writes has it, even with no clips.
_TABLE = "pliant:clips"


class Span(NamedTuple):
    """A clip's place on the timeline, in time codes."""

    name: str
    first: float
    last: float
    fps: float

    @property
    def last_frame(self) -> int:
        """The first whole time code that the clip does not go past. Files round their times to floats."""
        return math.ceil(self.last - 1e-3)


def has_table(stage: Any) -> bool:
    return _TABLE in stage.GetRootLayer().customLayerData


def read_table(stage: Any) -> list[Span]:
    table = stage.GetRootLayer().customLayerData[_TABLE]
    try:
        rows = zip(table["names"], table["ranges"], table["rates"], strict=True)
        spans = [Span(str(name), float(first), float(last), float(fps)) for name, (first, last), fps in rows]
        if all(math.isfinite(span.last - span.first) and span.first <= span.last for span in spans):
            return spans
    except (KeyError, TypeError, ValueError):
        pass
    raise ValueError(
        f"its {_TABLE} needs names, and for each one of the rates and one of the ranges, which rise"
    )


def write_table(stage: Any, spans: Sequence[Span]) -> None:
    stage.GetRootLayer().customLayerData = {
        _TABLE: {
            "names": Vt.StringArray([text(span.name) for span in spans]),
            "ranges": Vt.Vec2dArray([(span.first, span.last) for span in spans]),
            "rates": Vt.DoubleArray([span.fps for span in spans]),
        }
    }
    if spans:
        stage.SetStartTimeCode(spans[0].first)
        stage.SetEndTimeCode(spans[-1].last_frame)


def lay_out(clip: _core.Clip, first: int, rate: float) -> tuple[Span, Doubles, Doubles]:
    """A clip from the time code `first` on. Also the times that need a sample, and their time codes."""
    own = clip.frame_rate()
    times = np.concatenate([clip.key_times(fps) for fps in dict.fromkeys([rate, own])])
    # Rounding puts a frame's time code on its whole number.
    codes, kept = np.unique((times * rate).round(6), return_index=True)
    return Span(clip.name, first, first + float(codes[-1]), own), times[kept], first + codes


def changing(keys: NDArray[Any]) -> NDArray[np.bool_]:
    """Which keys linear interpolation needs: all but those within a run of equal ones."""
    differs = (keys[1:] != keys[:-1]).any(axis=tuple(range(1, keys.ndim)))
    return np.concatenate([[True], differs[:-1] | differs[1:], [True]])[: len(keys)]


def leaves(keys: Doubles, rest: Any, is_rotation: bool) -> bool:
    """Whether some key differs from the value at rest by more than a float's rounding."""
    rounding = 2e-7 * np.abs(rest).max()
    return all(np.abs(keys - sign * rest).max() > rounding for sign in ((1, -1) if is_rotation else (1,)))
