"""The Pliant tab of the 3D Viewport's sidebar."""

import textwrap
from typing import Any

import bpy

from .operators import status

#: At a scale of 1: the width of a letter, and what the margins and an icon take.
LETTER_PIXELS, MARGIN_PIXELS = 6.5, 70


def paragraph(layout: Any, context: Any, text: str, icon: str) -> None:
    """A label has one line, so the text is wrapped to the sidebar's width."""
    pixels = context.region.width / (context.preferences.system.ui_scale or 1)
    column = layout.column(align=True)
    for number, line in enumerate(
        textwrap.wrap(text, max(int((pixels - MARGIN_PIXELS) / LETTER_PIXELS), 12))
    ):
        column.label(text=line, icon="BLANK1" if number else icon, translate=False)


class Panel(bpy.types.Panel):
    bl_idname = "PLIANT_PT_jobs"
    bl_label = "Pliant"
    bl_category = "Pliant"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"

    def draw(self, context: Any) -> None:
        layout, settings, active = (
            self.layout,
            context.window_manager.pliant,
            context.view_layer.objects.active,
        )
        if active:
            layout.label(text=f"Target: {active.name}", icon="OBJECT_DATA", translate=False)
        else:
            paragraph(layout, context, "Select the source, and then the target", "INFO")

        layout.row().prop(settings, "actions", expand=True)
        transfer = layout.operator("pliant.transfer", icon="ACTION")
        transfer.actions = settings.actions
        for button in (transfer, layout.operator("pliant.transfer_shapes", icon="SHAPEKEY_DATA")):
            button.rigidity, button.strength = settings.rigidity, settings.strength
        layout.operator("pliant.rig", icon="ARMATURE_DATA")
        if active and active.type == "MESH":
            layout.prop_search(settings, "rigidity", active, "vertex_groups", results_are_suggestions=True)
        else:
            layout.prop(settings, "rigidity")
        layout.prop(settings, "strength")

        if status.job:
            layout.progress(text=status.stage, factor=status.progress, translate=False)
            layout.operator("pliant.cancel", icon="CANCEL")
        elif status.outcome:
            box = layout.box()
            paragraph(box, context, status.outcome, "CANCEL" if status.failed else "INFO")
            for warning in status.warnings:
                paragraph(box, context, warning, "ERROR")
