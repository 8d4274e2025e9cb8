"""Looks at a head from the front, along -z, with a grid of rays."""

import igl
import numpy as np

from gallery.character import Array


def rays_over(points: Array, side: int) -> Array:
    """The x and y of side × side rays through the box of some points."""
    low, high = points[:, :2].min(0), points[:, :2].max(0)
    return np.asarray(low + (np.indices((side, side)).reshape(2, -1).T + 0.5) / side * (high - low))


def first_hits(points: Array, triangles: Array, rays: Array) -> Array:
    """The triangle that each ray meets first, or -1."""
    corners = points[triangles][..., :2]
    near = np.flatnonzero(((corners.max(1) >= rays.min(0)) & (corners.min(1) <= rays.max(0))).all(1))
    if len(near) == 0:
        return np.full(len(rays), -1)
    tree, faces = igl.AABB(), triangles[near].astype(np.int64)
    tree.init(points, faces)
    origins = np.column_stack([rays, np.full(len(rays), points[:, 2].max() + np.ptp(points[:, 2]) + 1e-9)])
    hits = tree.intersect_ray_first(points, faces, origins, np.tile([0.0, 0, -1], (len(rays), 1)))[0]
    return np.where(hits >= 0, near[hits], -1)
