"""Measures of a face's shapes. The head looks along z, with y up and its left towards x."""

import numpy as np

from gallery.character import Array, Character
from gallery.geometry import MIRROR, area_vectors, degrees_between, length, mirror_partners, welded
from gallery.sight import first_hits, rays_over

#: Along each side of the grid over an eye.
RAYS = 64
#: An edge is a new crease if the angle between its faces grows by this many degrees.
CREASE = 35
#: Of the distance between the eyes: twins lie this near to each other's mirror image.
TWINS = 0.005


def eye_showing(head: Character, shape: Array, eye: Array, clear: Array) -> float:
    """The area of an eye that is seen from the front in a shape, over that at rest. Rays pass through what is
    `clear`."""
    triangles = head.triangles[~clear[head.triangles].all(1)]
    is_eye = np.append(eye[triangles].all(1), False)
    rays = rays_over(np.vstack([head.rest[eye], shape[eye]]), RAYS)
    at_rest, in_shape = (is_eye[first_hits(points, triangles, rays)].sum() for points in (head.rest, shape))
    return float(in_shape / at_rest)


def mirror_error(head: Character, pairs: list[tuple[Array, Array]], eye_distance: float) -> float | None:
    """The most that a shape differs from the mirror image of its opposite, over their motion. None on a head
    that is not symmetric."""
    twins = mirror_partners(head.rest, head.triangles, TWINS * eye_distance)
    paired, errors = twins >= 0, []
    for left, right in pairs:
        own, other = left - head.rest, right - head.rest
        if length(own[paired]).sum() > 0.5 * length(own).sum():
            own, other = own[paired], other[twins[paired]] * MIRROR
            errors.append(
                float(np.linalg.norm(own - other) / max(np.linalg.norm(own), np.linalg.norm(other)))
            )
    return max(errors, default=None)


def new_creases(head: Character, shape: Array, skin: Array) -> float:
    """The length of the edges of `skin`, a mask of triangles, that fold in a shape."""
    triangles = head.triangles[skin]
    ends = np.stack([triangles, np.roll(triangles, 1, axis=1)], -1).reshape(-1, 2)
    places = np.sort(welded(head.rest)[ends])
    order = np.lexsort(places.T)
    shared = (places[order[1:]] == places[order[:-1]]).all(1)
    first, second = order[:-1][shared], order[1:][shared]
    normals = (area_vectors(points, triangles) for points in (head.rest, shape))
    before, after = (degrees_between(n[first // 3], n[second // 3]) for n in normals)
    folded = ends[first[after - before > CREASE]]
    return float(length(shape[folded[:, 0]] - shape[folded[:, 1]]).sum())


def reach(rest: Array, shape: Array) -> float:
    """How far a shape goes: the mean of its vertices' moves, each weighted by its square, so that still skin
    does not count."""
    moves = length(shape - rest)
    return float((moves**3).sum() / max((moves**2).sum(), 1e-30))
