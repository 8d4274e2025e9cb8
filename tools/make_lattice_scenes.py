"""Writes data/lattices: the four examples of Coquillart and Jancène (1991), as scenes."""

import json
import re
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

FOLDER = Path(__file__).resolve().parent.parent / "data" / "lattices"

Json = dict[str, object]
# Control points as w × v × u × 3, so that u varies fastest.
Points = NDArray[np.float64]


def box(size: tuple[int, int, int], low: ArrayLike, high: ArrayLike) -> Points:
    fractions = np.meshgrid(*(np.linspace(0, 1, n) for n in reversed(size)), indexing="ij")
    return np.asarray(
        np.stack(fractions[::-1], axis=-1) * np.subtract(high, low) + np.asarray(low), dtype=float
    )


def lattice(points: Points) -> Json:
    listed = (points.reshape(-1, 3).round(5) + 0.0).tolist()
    return {"type": "lattice", "size": list(points.shape[2::-1]), "points": listed}


def keys(name: str, *pairs: tuple[float, object]) -> Json:
    return {"keys": [{"time": time, name: value} for time, value in pairs]}


def along_x(start: float, end: float, seconds: float) -> Json:
    return keys("value", (0, [start, 0, 0]), (seconds, [end, 0, 0]))


def swelling_lattice(growth: float) -> Json:
    """A box whose middle is widened. Its ends stay, so that the swelling blends into the cylinder."""
    points = box((7, 2, 2), (-0.9, -0.4, -0.4), (0.9, 0.4, 0.4))
    points[:, :, 3, 1:] *= growth
    return lattice(points)


def swelling_tool(final: Json, travel: Json) -> Json:
    basis = ["bspline", "linear", "linear"]
    return {
        "type": "tool",
        "basis": basis,
        "initial": swelling_lattice(1),
        "final": final,
        "translation": travel,
    }


def swelling() -> Json:
    cylinder = {"type": "mesh", "cylinder": {"radius": 0.25, "length": 6, "segments": [32, 120]}}
    tool = swelling_tool(swelling_lattice(3.6), along_x(-2, 2, seconds=2))
    return {"fps": 20, "root": {"type": "affd", "object": cylinder, "tool": tool}}


def copier() -> Json:
    """A sheet slides along a straight lattice, whose final shape is its way around two rollers."""
    length, count = 12.0, 61
    initial = box((count, 2, 2), (0, -0.1, -1.2), (length, 0.1, 1.2))
    # The heading turns back over the first roller, and forwards again under the second.
    distance = np.linspace(0, length, 1201)
    heading = np.interp(distance, [3.4, 5.2, 6.8, 8.6], [0, np.pi, np.pi, 0])
    direction = np.exp(1j * heading)
    path = (np.cumsum(direction) - direction / 2 - 0.5) * distance[1]
    placed = path[::20] + 1j * direction[::20] * initial[..., 1]
    final = np.stack([placed.real, placed.imag, initial[..., 2]], axis=-1)

    sheet = {
        "type": "mesh",
        "plane": {"size": [3, 2], "segments": [90, 4]},
        "color": [0.95, 0.75, 0.45],
        "translation": along_x(1.8, 10.2, 3),
    }
    tool = {
        "type": "tool",
        "basis": ["bspline", "linear", "linear"],
        "initial": lattice(initial),
        "final": lattice(final),
    }
    radius = 1.8 / np.pi
    rollers = [
        {
            "type": "mesh",
            "name": "roller",
            "color": [0.45, 0.52, 0.6],
            "cylinder": {"radius": round(radius - 0.08, 3), "length": 2.2, "segments": [32, 1]},
            "rotation": [0, 90, 0],
            "translation": [x, round(turns * radius, 3), 0],
        }
        for x, turns in ((3.4, 1), (1.8, 3))
    ]
    children = [{"type": "affd", "name": "sheet", "object": sheet, "tool": tool}, *rollers]
    return {"root": {"type": "group", "children": children}}


def spring() -> Json:
    """A cylinder with a growing swelling slides into a second tool, which coils it."""
    length, count = 13.0, 81
    initial = box((count, 2, 2), (0, -0.24, -0.24), (length, 0.24, 0.24))
    # The way in is straight; the coil then opens over its first turn.
    step = np.linspace(0, 1, 4001)
    opened = np.clip((step - 0.02) / 0.5, 0, 1)
    radius = 0.66 * opened**2 * (3 - 2 * opened)
    angle = 2 * np.pi * 4.5 * step
    path = np.stack([5.5 * step, radius * np.cos(angle), radius * np.sin(angle)], axis=-1)
    arc = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1))])
    centres = np.stack([np.interp(np.linspace(0, length, count), arc, path[:, a]) for a in range(3)], axis=-1)
    tangents = np.gradient(centres, axis=0)
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True)
    ups = [np.array([0.0, 1.0, 0.0])]
    for tangent in tangents[1:]:
        carried = ups[-1] - (ups[-1] @ tangent) * tangent
        ups.append(carried / np.linalg.norm(carried))
    final = centres + initial[..., 1:2] * ups + initial[..., 2:3] * np.cross(tangents, ups)

    growing = {"type": "metamorphic", **keys("shape", (0, swelling_lattice(2)), (3, swelling_lattice(3.4)))}
    cylinder = {"type": "mesh", "cylinder": {"radius": 0.09, "length": 11, "segments": [16, 400]}}
    swollen = {
        "type": "affd",
        "object": cylinder,
        "tool": swelling_tool(growing, along_x(4, 0, 3)),
        "translation": along_x(-0.5, 7.2, 3),
    }
    coil = {
        "type": "tool",
        "basis": ["bspline", "linear", "linear"],
        "initial": lattice(initial),
        "final": lattice(final),
    }
    return {"root": {"type": "affd", "object": swollen, "tool": coil}}


def hand_outline() -> tuple[Points, Points]:
    """The angle and radius of each control point around a hand, seen from its palm."""
    # Degrees, length and half width in degrees: the little finger to the thumb.
    fingers = [(38, 1.45, 7.0), (64, 1.75, 6.2), (89, 1.9, 6.0), (114, 1.75, 6.2), (165, 1.35, 10.0)]
    outline = []
    for (angle, length, width), valley in zip(
        fingers, [(51, 0.85), (76.5, 0.9), (101.5, 0.9), (140, 0.62), (195, 0.66)], strict=True
    ):
        side = [(1.5 * width, 0.62 * length), (1.05 * width, 0.86 * length), (0.6 * width, length)]
        outline += [(angle - a, r) for a, r in side] + [(angle + a, r) for a, r in reversed(side)] + [valley]
    outline += [
        (220, 0.68),
        (240, 0.8),
        (248, 1.1),
        (270, 1.05),
        (292, 1.1),
        (303, 0.78),
        (335, 0.68),
        (370, 0.78),
    ]
    degrees, radii = np.array(outline).T
    return np.radians(degrees), radii


def stamp(angles: Points, radii: Points) -> Json:
    """A cylindrical lattice in this outline, and the same with its inner rings raised."""
    rings = np.array([0, 0.45, 0.75, 0.88, 0.94, 1])
    flat = (radii * np.exp(1j * angles))[:, None] * rings
    initial = np.stack(
        [np.stack([flat.real, np.full(flat.shape, y), -flat.imag], axis=-1) for y in (-0.1, 0.1)]
    )
    final = initial.copy()
    final[..., 1] += [0.2, 0.2, 0.17, 0.1, 0, 0]
    return {
        "type": "tool",
        "basis": ["bspline", "bspline", "linear"],
        "closed": [False, True, False],
        "initial": lattice(initial),
        "final": lattice(final),
    }


def hand() -> Json:
    angles, radii = hand_outline()
    tool = {
        "type": "metamorphic",
        **keys("shape", (0, stamp(angles, np.ones_like(radii))), (2, stamp(angles, radii))),
    }
    plane = {
        "type": "mesh",
        "plane": {"size": [3.4, 3.4], "segments": [160, 160]},
        "translation": [0, 0, -0.4],
    }
    return {"fps": 12, "root": {"type": "affd", "object": plane, "tool": tool}}


def main() -> None:
    for scene in (swelling, copier, spring, hand):
        text = json.dumps({"version": 1, **scene()}, indent=1)
        # A list of numbers or names goes on one line.
        text = re.sub(r"\[[^][{}]*\]", lambda found: json.dumps(json.loads(found[0])), text)
        (FOLDER / f"{scene.__name__}.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
