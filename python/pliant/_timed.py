"""What the jobs share that give a frame for each of some numbers, such as times."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pliant import _arrays, _core
from pliant._arrays import Doubles
from pliant._errors import InputError, Note
from pliant._execution import Execution, Verify, Workspaces, settled, verified, warn

Workspace = TypeVar("Workspace", _core.SceneWorkspace, _core.MorphWorkspace)


def fill_frames(
    numbers: ArrayLike,
    name: str,
    vertices: int,
    out: Any,
    fill: Callable[[Doubles, Any], object],
    dtype: DTypeLike = np.float64,
) -> Any:
    """Has `fill(numbers, view)` fill a frame for each number, in an array that has their shape in front."""
    shape = np.shape(numbers)
    output = _arrays.Output(out, (*shape, vertices, 3), dtype=dtype)
    if len(shape) > 1 and not isinstance(output.view, np.ndarray):
        raise InputError(f"with out on a GPU, {name} must be a number or a list")
    flat = _arrays.doubles(numbers, name).ravel()
    fill(flat, output.view.reshape(len(flat), vertices, 3) if len(shape) > 1 else output.view)
    return output.filled()


def frames_at(
    numbers: ArrayLike,
    name: str,
    plan: _core.Scene | _core.Morph,
    workspaces: Workspaces[Workspace],
    out: Any,
    verify: Verify,
    execution: Execution,
) -> Any:
    options = settled(execution, _arrays.device_of(out))

    def fill(flat: Doubles, view: Any) -> None:
        def work(workspace: Workspace) -> list[Note]:
            return verified(verify, len(flat), lambda verifier: workspace.apply(flat, view, verifier))

        warn(workspaces.run(options, plan.workload(len(flat)), work))

    return fill_frames(numbers, name, plan.mesh.vertex_count, out, fill)
