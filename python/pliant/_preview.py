"""Pictures of meshes, animations and maps, drawn without a display."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from pliant import _arrays, _core
from pliant._errors import Note
from pliant._files import File
from pliant._maps import Correspondence
from pliant._mesh import Mesh, unwrap

#: The name of an object, group or material; a vertex; or a point.
Aim = str | int | ArrayLike | None
#: A mesh alone, with its frames, or with its frames and an aim of its own.
Subject = Mesh | tuple[Mesh, ArrayLike | None] | tuple[Mesh, ArrayLike | None, Aim]


def _aim(aim: Aim) -> tuple[list[float] | None, int | None, str | None]:
    if aim is None or isinstance(aim, str):
        return None, None, aim
    value = np.asarray(aim)
    if value.shape == () and value.dtype.kind in "iu" and 0 <= value < 2**32:
        return None, int(value), None
    if value.shape == (3,) and value.dtype.kind in "iuf":
        return value.astype(float).tolist(), None, None
    raise TypeError(f"aim must be a part's name, a vertex's number or a point, not {aim!r}")


def write_preview(
    path: File,
    mesh: Mesh,
    frames: ArrayLike | None = None,
    *,
    tile_size: int = 360,
    columns: int = 0,
    azimuth: float = 35,
    elevation: float = 15,
    z_up: bool = False,
    floor: bool | None = None,
    zoom: float = 1,
    follow: bool | None = None,
    fps: float = 24,
    aim: Aim = None,
    beside: Sequence[Subject] = (),
) -> list[Note]:
    """A PNG contact sheet; or a film, to a .gif, an .mp4 or name.%04d.png. Returns what it could not show.

    `aim` is what the camera keeps in the middle: a part's name, a vertex or a point. `beside` lists what is
    drawn next to the mesh, frame for frame: each a `mesh`, `(mesh, frames)` or `(mesh, frames, aim)`.
    """
    meshes, animations, aims = [], [], []
    for subject in ((mesh, frames), *beside):
        given = subject if isinstance(subject, tuple) else (subject, None)
        meshes.append(unwrap(given[0]))
        poses = given[0].positions if given[1] is None else given[1]
        shown = _arrays.frames(poses, "frames", given[0].vertex_count)
        animations.append(_arrays.stacked(_arrays.doubles(shown)))
        aims.append(_aim(given[2] if len(given) == 3 else aim))
    return _core.write_preview(
        path,
        meshes,
        animations,
        aims,
        tile_size,
        columns,
        azimuth,
        elevation,
        z_up,
        floor,
        zoom,
        follow,
        fps,
    )


def write_map_preview(
    path: File,
    source: Mesh,
    target: Mesh,
    correspondence: Correspondence,
    *,
    tile_size: int = 360,
    columns: int = 0,
    azimuth: float = 35,
    elevation: float = 15,
    z_up: bool = False,
) -> None:
    """A PNG of both meshes, in which paired places have the same colour and those without a pair are grey."""
    if not isinstance(correspondence, Correspondence):
        raise TypeError("correspondence must be a pliant.Correspondence; see correspond and read_map")
    meshes = unwrap(source, "source"), unwrap(target, "target")
    _core.write_map_preview(path, *meshes, correspondence._core, tile_size, columns, azimuth, elevation, z_up)
