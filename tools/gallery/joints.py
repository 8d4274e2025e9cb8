"""Finds a humanoid's joints by the names that the rigs of the table give them."""

import re
from itertools import product

from gallery.character import Character, Unscorable

SIDES = ("l", "r")
FINGERS = ("index", "middle", "ring", "pinky")
#: Each role's names, the most telling first.
NAMES = {
    "hips": ("hips", "hip", "pelvis"),
    "head": ("head",),
    "arm": ("upperarm", "arm", "shldr"),
    "forearm": ("lowerarm", "forearm"),
    "hand": ("wrist", "palm2", "hand", "palm"),
    "prop": ("handslot",),
    "thigh": ("thigh", "upleg", "upperleg"),
    "shin": ("calf", "shin", "lowerleg", "leg"),
    "foot": ("foot",),
    **{
        f"{finger}{k}": (f"{finger}{k}", f"{finger}0{k}", f"hand{finger}{k}", f"{finger[:3]}{k}")
        for finger in FINGERS
        for k in (1, 2, 3, 4)
    },
}
SIDED = re.compile(r"(Left|Right|[lr](?=[A-Z]))(.+)|(.+?)([._][lrLR]|[LR])")


def _side_and_stem(name: str) -> tuple[str, str]:
    name = re.sub(r"^mixamorig:?|_\d+$", "", name)
    side = ""
    if found := SIDED.fullmatch(name):
        side, name = (found[1][0], found[2]) if found[1] else (found[4][-1], found[3])
    return side.lower(), name.lower().replace("_", "")


class Joints(dict[str, int]):
    def __missing__(self, role: str) -> int:
        raise Unscorable(f"the rig has no joint that is known as {role}; add its name to joints.py")


def find_joints(character: Character) -> Joints:
    """The node for each role that the rig has, such as "hips" and "forearm.l"."""
    nodes = {_side_and_stem(name): node for node, name in reversed(list(enumerate(character.names)))}
    joints = Joints(
        (f"{role}.{side}" if side else role, nodes[side, name])
        for role, names in NAMES.items()
        for side in ("", *SIDES)
        for name in reversed(names)
        if (side, name) in nodes
    )
    # Some rigs count a bone of the palm as a finger's first, and then leave it out.
    for finger, side in product(FINGERS, SIDES):
        roles = [f"{finger}{k}.{side}" for k in (1, 2, 3, 4)]
        if roles[0] not in joints and all(role in joints for role in roles[1:]):
            joints.update(zip(roles, [joints.pop(role) for role in roles[1:]], strict=False))
    return joints
