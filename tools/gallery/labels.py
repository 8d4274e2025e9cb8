"""Ways for the table to say which vertices are an eye or a hard part. They never reach the product."""

import re
from collections.abc import Callable

import numpy as np

from gallery.character import Array, Character
from gallery.geometry import pieces

#: Gives a flag for each vertex.
Label = Callable[[Character], Array]


def nothing(character: Character) -> Array:
    return np.zeros(len(character.points), bool)


def parts(pattern: str) -> Label:
    """The vertices whose "object/material" holds a match."""
    return lambda c: np.isin(c.parts, [name for name in set(c.parts) if re.search(pattern, name)])


def pieces_with(*vertices: int) -> Label:
    def label(character: Character) -> Array:
        piece = pieces(character.rest, character.triangles)
        return np.isin(piece, piece[list(vertices)])

    return label


def ovals(x: float, y: float, z: float, radii: tuple[float, float, float]) -> Label:
    """What lies in an ellipsoid, or in its mirror image."""
    return lambda c: (((np.c_[abs(c.rest[:, 0]), c.rest[:, 1:]] - (x, y, z)) / radii) ** 2).sum(1) < 1


def all_but(label: Label) -> Label:
    return lambda c: ~label(c)


def both(first: Label, second: Label) -> Label:
    return lambda c: first(c) | second(c)
