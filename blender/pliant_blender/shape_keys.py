"""Puts offsets into a mesh's shape keys."""

from typing import Any

import numpy as np

from .errors import JobError
from .snapshot import basis_points, require_editable
from .transforms import Array


def require_shapeable(mesh: Any) -> None:
    require_editable(mesh, mesh.data)
    if mesh.data.shape_keys and not mesh.data.shape_keys.use_relative:
        raise JobError(f"{mesh.name} has absolute shape keys, to which relative ones cannot be added")


def add_shape(mesh: Any, name: str, offsets: Array) -> Any:
    if not mesh.data.shape_keys:
        mesh.shape_key_add(name="Basis", from_mix=False)
    shape = mesh.shape_key_add(name=name, from_mix=False)
    shape.value = 0
    set_shape(mesh, shape, offsets)
    return shape


def set_shape(mesh: Any, shape: Any, offsets: Array) -> None:
    shape.relative_key, shape.vertex_group = mesh.data.shape_keys.reference_key, ""
    shape.data.foreach_set("co", (basis_points(mesh) + offsets).astype(np.float32).ravel())
    mesh.data.update()
