"""Pliant's add-on for Blender. It writes the selection to files, runs `pliant`, and applies the result."""

import bpy

from . import operators, panel, settings

bl_info = {
    "name": "Pliant",
    "description": "Transfers actions and shape keys between characters, and rigs meshes",
    "version": (0, 3, 0),
    "blender": (5, 0, 0),
    "location": "3D Viewport > Sidebar > Pliant",
    "category": "Animation",
}

CLASSES = (
    settings.Preferences,
    settings.Settings,
    operators.Transfer,
    operators.TransferShapes,
    operators.Rig,
    operators.Cancel,
    panel.Panel,
)


def register() -> None:
    for each in CLASSES:
        bpy.utils.register_class(each)
    bpy.types.WindowManager.pliant = bpy.props.PointerProperty(type=settings.Settings)


def unregister() -> None:
    operators.status.stop()
    del bpy.types.WindowManager.pliant
    for each in reversed(CLASSES):
        bpy.utils.unregister_class(each)
