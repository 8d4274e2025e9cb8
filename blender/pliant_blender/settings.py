"""The add-on's preferences, and the options that the panel shares with the operators."""

import shutil
from pathlib import Path
from typing import Any

import bpy

from .errors import JobError

DEFAULT_RIGIDITY_GROUP = "rigidity"


def actions_property() -> Any:
    return bpy.props.EnumProperty(
        name="Actions",
        items=[
            ("CURRENT", "Current", "What the source plays now"),
            ("ALL", "All", "Each action of the source"),
        ],
        options={"SKIP_SAVE"},
    )


def rigidity_property() -> Any:
    return bpy.props.StringProperty(
        name="Rigidity",
        description="The target's vertex group that says where it keeps its shape",
        default=DEFAULT_RIGIDITY_GROUP,
        options={"SKIP_SAVE"},
    )


def strength_property() -> Any:
    return bpy.props.FloatProperty(
        name="Strength",
        description="The rigidity that a weight of 1 stands for",
        default=1,
        min=0,
        max=1e6,
        soft_max=50,
        options={"SKIP_SAVE"},
    )


class Settings(bpy.types.PropertyGroup):
    actions: actions_property()  # type: ignore[valid-type]
    rigidity: rigidity_property()  # type: ignore[valid-type]
    strength: strength_property()  # type: ignore[valid-type]


class Preferences(bpy.types.AddonPreferences):
    bl_idname = __package__

    command: bpy.props.StringProperty(  # type: ignore[valid-type]
        name="Command", description="The pliant program, if it is not on the PATH", subtype="FILE_PATH"
    )

    def draw(self, _context: Any) -> None:
        self.layout.prop(self, "command")


def find_program(context: Any) -> Path:
    entry = context.preferences.addons.get(__package__)
    chosen = entry.preferences.command if entry else ""
    if found := shutil.which(bpy.path.abspath(chosen) if chosen else "pliant"):
        return Path(found).absolute()
    if chosen:
        raise JobError(f"{chosen} is no program; correct the command in the add-on's preferences")
    raise JobError("pliant is not on the PATH; install it, or name it in the add-on's preferences")
