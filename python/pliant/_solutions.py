"""What a rigidity solve is given beside its frames, and what it gives back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pliant import _arrays, _core
from pliant._arrays import Doubles
from pliant._errors import InputError
from pliant._execution import Verification, warn

#: The start, whether frames are chained, which handles hold, and each frame's rigidity.
Continued = tuple[Any, bool, list[int], Doubles]


def continued(
    start: Any, chain: bool, held: ArrayLike | None, rigidity: ArrayLike | None, shape: tuple[int, int, int]
) -> Continued:
    """`shape` is the number of frames, of handles, and of the target's vertices."""
    painted = _arrays.doubles(() if rigidity is None else rigidity, "rigidity")
    if rigidity is not None and (painted.shape[:-1] or (1,)) != shape[:1]:
        raise InputError(
            f"rigidity has shape {np.shape(rigidity)}; it must be {shape[0]} frames × vertices. "
            "For one rigidity in all frames, use repainted"
        )
    flags: list[int] = []
    if held is not None:
        try:
            flags = np.broadcast_to(np.asarray(held, bool), shape[:2]).astype(int).ravel().tolist()
        except ValueError:
            raise InputError(
                f"held has shape {np.shape(held)}; it must be {shape[:2]}, or {shape[1:2]}"
            ) from None
    return (
        None if start is None else _arrays.Input(start, "start", shape[2]).view,
        chain,
        flags,
        painted.ravel(),
    )


@dataclass(frozen=True)
class MotionQuality:
    """The share of the source's motion that arrived, and of the surface that turned over, at their worst."""

    frames: int
    arrived: float
    flipped: float


@dataclass(frozen=True)
class Solution:
    """Frames, and how the solve of each went."""

    frames: Any
    iterations: NDArray[np.int64]
    #: The furthest that the last iteration moved a vertex, over the diagonal.
    step: Doubles
    converged: NDArray[np.bool_]
    #: None unless `verify` was given.
    verification: Verification | None = None
    #: None for ARAP, for frames on a GPU, and if the source did not change shape.
    motion: MotionQuality | None = None
    #: With `history`, frames × iterations: the energy that each iteration started from, with the mesh
    #: scaled to a diagonal of 1, and its step. A frame that stopped early repeats its last values.
    energy: Doubles | None = None
    steps: Doubles | None = None


def solution(
    output: _arrays.Output, report: _core.SolveReport, verification: Verification | None
) -> Solution:
    warn(report.notes)
    frames = report.frames
    iterations = np.array([frame.iterations for frame in frames], np.int64)
    history = None
    if frames and len(frames[0].history):
        padded = [np.pad(f.history, ((0, iterations.max() - f.iterations), (0, 0)), "edge") for f in frames]
        history = np.array(padded, np.float64)
    return Solution(
        output.filled(),
        iterations,
        np.array([frame.step for frame in frames], np.float64),
        np.array([frame.converged for frame in frames], np.bool_),
        verification,
        MotionQuality(*report.quality) if report.quality[0] else None,
        None if history is None else history[..., 0],
        None if history is None else history[..., 1],
    )


@dataclass(frozen=True)
class Gradients:
    """Of the sum of a plan's frames times a cotangent. Each has the shape of what it is with respect to."""

    #: None for ARAP.
    poses: Any
    #: By the handles' positions. None for a transfer that was given none.
    handles: Any
    #: None for a weight that neither the plan nor the call was given.
    rigidity: Doubles | None
    animation_weight: Doubles | None
    #: Whether each frame's solve converged, and then that of its gradient.
    converged: NDArray[np.bool_]
    #: How many iterations each frame's gradient took, after its solve.
    iterations: NDArray[np.int64]


def gradients(
    poses: Any, handles: Any, report: _core.GradientReport, weights: dict[str, Any], painted: ArrayLike | None
) -> Gradients:
    """`weights` are the plan's own, and `painted` is the frames' rigidity."""
    weights = weights if painted is None else {**weights, "rigidity": painted}
    warn(report.notes)
    rigidity, animation_weight = (
        values.reshape(np.shape(weights[name])) if len(values) else None
        for name, values in (("rigidity", report.rigidity), ("animation_weight", report.animation_weight))
    )
    pairs = zip(report.solves, report.adjoints, strict=True)
    converged = np.array([solve.converged and adjoint.converged for solve, adjoint in pairs], np.bool_)
    iterations = np.array([adjoint.iterations for adjoint in report.adjoints], np.int64)
    return Gradients(poses, handles, rigidity, animation_weight, converged, iterations)
