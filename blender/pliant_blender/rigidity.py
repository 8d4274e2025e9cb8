"""A vertex group as the command's painted rigidity."""

from pathlib import Path
from typing import Any

import numpy as np

from .errors import JobError
from .selection import Character
from .settings import DEFAULT_RIGIDITY_GROUP
from .snapshot import Snapshot, group_weights

FILE = "rigidity.txt"


def find_group(mesh: Any, name: str) -> Any:
    alike = (group for group in mesh.vertex_groups if group.name.casefold() == name.casefold())
    return mesh.vertex_groups.get(name) or next(alike, None)


def write_rigidity(
    folder: Path, target: Character, snapshot: Snapshot, name: str, strength: float
) -> list[str]:
    """Returns the arguments that pass it on, which are none if nothing is painted."""
    groups = [find_group(mesh, name) for mesh in target.meshes]
    if not any(groups):
        if name not in ("", DEFAULT_RIGIDITY_GROUP):
            raise JobError(f"{snapshot.name} has no vertex group called {name}")
        return []
    weights = strength * np.concatenate(
        [
            np.tile(group_weights(mesh, group) if group else np.zeros(len(part.points)), len(part.images))
            for mesh, group, part in zip(target.meshes, groups, snapshot.parts, strict=True)
        ]
    )
    if not weights.any():
        return []
    np.savetxt(folder / FILE, weights, "%.9g")
    return ["--rigidity", FILE]
