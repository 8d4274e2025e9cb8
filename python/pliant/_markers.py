"""Markers that are found, or come from points that were picked on each mesh."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pliant import _arrays, _core
from pliant._errors import Note
from pliant._execution import warn
from pliant._files import File
from pliant._mesh import Mesh, unwrap


@dataclass(frozen=True)
class FoundMarkers:
    #: Rows of a source and a target vertex. Those that were given come first.
    markers: NDArray[np.int64]
    #: From 0 to 1. Below a half, the notes say what is in doubt.
    confidence: float
    notes: list[Note]


def find_markers(source: Mesh, target: Mesh, given: ArrayLike = ()) -> FoundMarkers:
    """Finds markers between two bodies, or from a mask or a head to a face. Any that are given guide it.

    Each doubt is a warning too. Shapes that are too unlike raise `InputError`.
    """
    pairs, confidence, notes = _core.find_markers(
        unwrap(source, "source"), unwrap(target, "target"), _arrays.indices(given, "given", 2)
    )
    warn(notes)
    return FoundMarkers(np.array(pairs, np.int64), confidence, notes)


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
