"""Pictures of meshes, animations and maps, drawn without a display."""

from numpy.typing import ArrayLike

from pliant import _arrays, _core
from pliant._files import File
from pliant._maps import Correspondence
from pliant._mesh import Mesh, unwrap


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
) -> list[str]:
    """A PNG contact sheet; or a film, to a .gif, an .mp4 or name.%04d.png. Returns what it could not show."""
    core = unwrap(mesh)
    shown = _arrays.frames(mesh.positions if frames is None else frames, "frames", mesh.vertex_count)
    return _core.write_preview(
        path,
        core,
        _arrays.stacked(_arrays.doubles(shown)),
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
