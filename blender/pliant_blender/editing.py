"""Steps that applying any result may need."""

import contextlib
from collections.abc import Iterator
from typing import Any

import bpy


@contextlib.contextmanager
def edit_bones(context: Any, armature: Any) -> Iterator[Any]:
    """The selection and the mode are put back afterwards."""
    objects = context.view_layer.objects
    active, selected = objects.active, list(objects.selected)
    mode = active.mode if active else "OBJECT"
    hidden, disabled = armature.hide_get(), armature.hide_viewport
    if mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    # Other selected armatures would enter Edit Mode too.
    for item in selected:
        item.select_set(False)
    armature.hide_viewport = False
    armature.hide_set(False)
    objects.active = armature
    try:
        with context.temp_override(active_object=armature, object=armature):
            bpy.ops.object.mode_set(mode="EDIT")
            try:
                yield armature.data.edit_bones
            finally:
                bpy.ops.object.mode_set(mode="OBJECT")
    finally:
        armature.select_set(False)
        armature.hide_set(hidden)
        armature.hide_viewport = disabled
        for item in selected:
            item.select_set(True)
        objects.active = active
        if mode != "OBJECT":
            bpy.ops.object.mode_set(mode=mode)


def make_single_user(mesh: Any, warnings: list[str]) -> None:
    """Shape keys and weights belong to the mesh's data, so they would reach every object that shares it."""
    if mesh.data.users - mesh.data.use_fake_user > 1:
        mesh.data = mesh.data.copy()
        warnings.append(f"{mesh.name} shared its mesh with another object, and now has a copy of its own")


def listed(names: list[str], most: int = 4) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
