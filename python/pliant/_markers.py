"""Markers from points that were picked on each mesh. docs/formats.md lists the files."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pliant import _arrays, _core
from pliant._execution import warn
from pliant._files import File
from pliant._mesh import Mesh, unwrap


def markers_at(
    source_points: ArrayLike, target_points: ArrayLike, source: Mesh, target: Mesh
) -> NDArray[np.int64]:
    """Pairs the points in order, each as the nearest corner of the face that it lies on.

    A point that is over 2% of the diagonal from its mesh is a warning, and over 10% an error.
    """
    pairs, notes = _core.markers_at(
        _arrays.points(source_points, "source_points"),
        _arrays.points(target_points, "target_points"),
        unwrap(source, "source"),
        unwrap(target, "target"),
    )
    warn(notes)
    return np.array(pairs, np.int64)


def read_point_markers(source_file: File, target_file: File, source: Mesh, target: Mesh) -> NDArray[np.int64]:
    """Reads a file for each mesh: MeshLab's `.pp`, Wrap's JSON, or a list of `x y z` or of vertices.

    Points are paired by name where both files name them, and else in order. Any left out is a warning.
    """
    pairs, notes = _core.read_point_markers(
        source_file, target_file, unwrap(source, "source"), unwrap(target, "target")
    )
    warn(notes)
    return np.array(pairs, np.int64)


def write_markers(path: File, markers: ArrayLike) -> None:
    """Writes rows of a source and a target vertex, for `read_markers` and for editing."""
    _core.write_markers(path, _arrays.indices(markers, "markers", 2))
