"""What several measures need: pieces, rigid fits, mirrors, and the pairing of two copies of a mesh."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from gallery.character import Array

MIRROR = np.array([-1, 1, 1])


def length(vectors: Array) -> Array:
    return np.asarray(np.linalg.norm(vectors, axis=-1))


def rms(vectors: Array) -> Array:
    """Of the lengths of each frame's vectors."""
    return np.asarray(np.sqrt((vectors**2).sum(-1).mean(-1)))


def diagonal(points: Array) -> float:
    return float(length(np.ptp(points, axis=0)))


def degrees_between(a: Array, b: Array) -> Array:
    return np.asarray(np.degrees(np.arctan2(length(np.cross(a, b)), (a * b).sum(-1))))


def area_vectors(points: Array, triangles: Array) -> Array:
    a, b, c = (points[triangles[:, k]] for k in range(3))
    return np.asarray(np.cross(b - a, c - a) / 2)


def vertex_areas(points: Array, triangles: Array) -> Array:
    return np.bincount(triangles.ravel(), length(area_vectors(points, triangles)).repeat(3) / 3, len(points))


def welded(points: Array) -> Array:
    """A number for each vertex, which those at one place share."""
    return np.unique((points / diagonal(points)).round(6) + 0.0, axis=0, return_inverse=True)[1].ravel()


def pieces(points: Array, triangles: Array) -> Array:
    """A number for each vertex, which those that hang together share, also across seams."""
    place = welded(points)
    ends = place[triangles].ravel(), place[np.roll(triangles, 1, axis=1)].ravel()
    graph = sparse.coo_array((np.ones(triangles.size), ends), (len(points), len(points)))
    return np.asarray(connected_components(graph, directed=False)[1][place])


def rigid_fit(rest: Array, frames: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """For each frame, the rotation and then the shift that bring `rest` nearest to it."""
    weights = np.full(len(rest), 1 / len(rest)) if weights is None else weights / weights.sum()
    centre, centres = weights @ rest, weights @ frames
    u, _, vt = np.linalg.svd(np.swapaxes(frames, -1, -2) @ (weights[:, None] * (rest - centre)))
    u[..., 2] *= np.sign(np.linalg.det(u @ vt))[..., None]
    return u @ vt, centres - u @ vt @ centre


def mirror_partners(points: Array, triangles: Array, tolerance: float) -> Array:
    """Each vertex's twin across the mesh's middle in x, or -1 if none lies within the tolerance."""
    middle = np.array([np.median(points[:, 0]), 0, 0])
    centred = points - middle
    for _ in range(3):
        centred[:, 0] -= np.median(centred[:, 0] + centred[KDTree(centred).query(centred * MIRROR)[1], 0]) / 2
    keys = _keys(centred, triangles)
    twins = KDTree(keys).query(keys * np.tile(MIRROR, 2))[1]
    return np.where(length(centred[twins] * MIRROR - centred) < tolerance, twins, -1)


def _keys(points: Array, triangles: Array) -> Array:
    """Positions, and faintly the side on which each vertex's faces lie, which tells shut lips apart."""
    sums = np.zeros_like(points)
    np.add.at(sums, triangles, points[triangles].mean(1, keepdims=True) - points[triangles])
    return np.hstack(
        [points, 1e-2 * sums / np.maximum(np.bincount(triangles.ravel(), None, len(points)), 1)[:, None]]
    )


def same_vertices(
    points: Array, triangles: Array, copy: Array, copy_triangles: Array
) -> tuple[Array, float] | None:
    """For each vertex its twin in a copy that may be reordered, split or in other units, and the factor from
    the copy's units. None if it is no copy."""
    used = np.unique(triangles)
    factor = diagonal(points[used]) / diagonal(copy[np.unique(copy_triangles)])
    twins = KDTree(_keys(factor * copy, copy_triangles)).query(_keys(points, triangles))[1]
    return (
        (twins, factor)
        if length(factor * copy[twins] - points)[used].max() < 1e-3 * diagonal(points)
        else None
    )
