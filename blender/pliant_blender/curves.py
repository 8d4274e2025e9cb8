"""Finds the actions and curves of an object or of a mesh's shape keys."""

from typing import Any

from bpy_extras import anim_utils


def curves_of(action: Any, slot: Any) -> list[Any]:
    bag = anim_utils.action_get_channelbag_for_slot(action, slot) if action and slot else None
    return list(bag.fcurves) if bag else []


def used_actions(owner: Any) -> dict[Any, Any]:
    """Its active action and those of its NLA strips, each with the slot that it takes."""
    data = owner.animation_data if owner else None
    if not data:
        return {}
    found: dict[Any, Any] = {}
    for user in [data, *(strip for track in data.nla_tracks for strip in track.strips)]:
        if curves_of(user.action, user.action_slot):
            found.setdefault(user.action, user.action_slot)
    return found


def keyed_paths(owner: Any) -> set[str]:
    return {curve.data_path for pair in used_actions(owner).items() for curve in curves_of(*pair)}


def playing_strips(owner: Any) -> list[Any]:
    data = owner.animation_data
    if not data or not data.use_nla:
        return []
    solo = [track for track in data.nla_tracks if track.is_solo]
    tracks = solo or [track for track in data.nla_tracks if not track.mute]
    return [strip for track in tracks for strip in track.strips if not strip.mute]


def keyed_shapes(mesh: Any) -> list[str]:
    """The shape keys of an object that one of its actions moves."""
    key = mesh.data.shape_keys
    paths = keyed_paths(key)
    return [each.name for each in key.key_blocks[1:] if each.path_from_id("value") in paths] if key else []
