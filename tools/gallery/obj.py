"""Reads and writes the points, faces and names of an OBJ."""

from pathlib import Path

import numpy as np

from gallery.character import Array, Character


def read_obj(path: Path) -> Character:
    points, triangles, owners = [], [], []
    names = {"o": "", "usemtl": ""}
    for line in path.read_text(errors="replace").splitlines():
        kind, *words = line.split() or [""]
        if kind == "v":
            points.append(words[:3])
        elif kind == "f":
            face = [int(word.partition("/")[0]) for word in words]
            face = [v - 1 if v > 0 else v + len(points) for v in face]
            triangles += [(face[0], face[k - 1], face[k]) for k in range(2, len(face))]
            owners += ["/".join(names.values())] * (len(face) - 2)
        elif kind in names:
            names[kind] = " ".join(words)
    corners, labels = np.array(triangles), np.array(owners)
    parts = np.zeros(len(points), labels.dtype)
    parts[corners] = labels[:, None]
    return Character.bare(np.array(points, float), corners, parts)


def write_obj(path: Path, points: Array, groups: dict[str, Array], colors: Array | None = None) -> None:
    """`groups` has the triangles under each name."""
    rows = points if colors is None else np.hstack([points, colors])
    with path.open("w") as file:
        file.write(("v" + " %.9g" * rows.shape[1] + "\n") * len(rows) % tuple(rows.ravel().tolist()))
        for name, triangles in groups.items():
            file.write(
                f"g {name}\n" + "f %d %d %d\n" * len(triangles) % tuple((triangles + 1).ravel().tolist())
            )
