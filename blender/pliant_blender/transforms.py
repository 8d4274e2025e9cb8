"""Matrices and quaternions. Leading axes are batches, and a quaternion is x, y, z, w, as in glTF."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

#: Takes Blender's axes to glTF's.
Y_UP: Array = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]], float)
#: The 48 ways to lay axes on axes.
AXIS_MAPS: Array = np.array(
    [
        np.eye(3)[list(order)] * signs
        for order in itertools.permutations(range(3))
        for signs in itertools.product((1, -1), repeat=3)
    ]
)


def affine(linear: Array, translation: Array | float = 0) -> Array:
    matrix = np.zeros((*linear.shape[:-2], 4, 4))
    matrix[..., :3, :3], matrix[..., :3, 3], matrix[..., 3, 3] = linear, translation, 1
    return matrix


def inverse(matrix: Array) -> Array:
    """Also of an affine matrix with a scale of zero, which clips use to hide a bone."""
    linear = matrix[..., :3, :3]
    columns = linear.swapaxes(-1, -2)
    adjugate = np.cross(columns[..., [1, 2, 0], :], columns[..., [2, 0, 1], :])
    volume = (adjugate[..., 0, :] * columns[..., 0, :]).sum(-1)[..., None, None]
    linear = adjugate / volume if volume.all() else np.linalg.pinv(linear)
    return affine(linear, -(linear @ matrix[..., :3, 3:])[..., 0])


def move_points(matrix: Array, points: Array) -> Array:
    return np.asarray(move_vectors(matrix, points) + matrix[:3, 3])


def move_vectors(matrix: Array, vectors: Array) -> Array:
    return np.asarray(vectors @ matrix[:3, :3].T)


def orientation(matrix: Array) -> Array:
    """The nearest 3 × 3 matrix that only turns or mirrors."""
    left, _, right = np.linalg.svd(matrix[..., :3, :3])
    return np.asarray(left @ right)


def even_scale(matrix: Array) -> Array:
    """The one factor that changes a volume as the matrix does. It is negative for a mirror."""
    return np.asarray(np.cbrt(np.linalg.det(matrix[..., :3, :3])))


def nearest_axes(matrix: Array) -> Array:
    """The orientation, rounded to quarter turns."""
    turn = orientation(matrix)
    alike = AXIS_MAPS[np.linalg.det(AXIS_MAPS) * np.linalg.det(turn) > 0]
    return np.asarray(alike[(alike * turn).sum((1, 2)).argmax()])


def without_noise(matrix: Array) -> Array:
    """Rounds off what Blender's floats add to a turn and a scale, which would change results."""
    linear = matrix[:3, :3]
    return affine(linear.round(6 - int(np.log10(2 * np.abs(linear).max()) // 1)), matrix[:3, 3])


def compose(translation: Array, rotation: Array, scale: Array) -> Array:
    x, y, z, w = np.moveaxis(rotation / np.linalg.norm(rotation, axis=-1, keepdims=True), -1, 0)
    rows = [
        [0.5 - y * y - z * z, x * y - z * w, x * z + y * w],
        [x * y + z * w, 0.5 - x * x - z * z, y * z - x * w],
        [x * z - y * w, y * z + x * w, 0.5 - x * x - y * y],
    ]
    return affine(2 * np.moveaxis(np.array(rows), (0, 1), (-2, -1)) * scale[..., None, :], translation)


def decompose(matrix: Array) -> tuple[Array, Array, Array]:
    """The translation, rotation and scale. Shear is lost."""
    linear = matrix[..., :3, :3]
    scale = np.linalg.norm(linear, axis=-2) * np.where(np.linalg.det(linear) < 0, -1, 1)[..., None]
    turn = linear / np.where(scale == 0, 1, scale)[..., None, :]
    (a, b, c), (d, e, f), (g, h, i) = np.moveaxis(turn, (-2, -1), (0, 1))
    # Each row is the quaternion times four of one of its parts. The longest is the most exact.
    rows = [
        [1 + a - e - i, b + d, c + g, h - f],
        [b + d, 1 - a + e - i, f + h, c - g],
        [c + g, f + h, 1 - a - e + i, d - b],
        [h - f, c - g, d - b, 1 + a + e + i],
    ]
    table = np.moveaxis(np.array(rows), (0, 1), (-2, -1))
    best = np.diagonal(table, axis1=-2, axis2=-1).argmax(-1)
    rotation = np.take_along_axis(table, best[..., None, None], -2)[..., 0, :]
    rotation /= np.linalg.norm(rotation, axis=-1, keepdims=True)
    return matrix[..., :3, 3], rotation * np.where(rotation[..., 3:] < 0, -1, 1), scale


def continuous(rotations: Array) -> Array:
    """A run of quaternions, each with the sign that is nearer to the one before."""
    flips = np.where((rotations[1:] * rotations[:-1]).sum(-1) < 0, -1, 1)
    return np.asarray(rotations * np.concatenate([[1], np.cumprod(flips)])[:, None])


def slerp(start: Array, end: Array, shares: Array) -> Array:
    cosine = (start * end).sum(-1, keepdims=True)
    angle = np.arccos(np.clip(np.abs(cosine), 0, 1 - 1e-12))
    mixed = np.sin((1 - shares) * angle) * start + np.sin(shares * angle) * np.where(cosine < 0, -end, end)
    return np.asarray(mixed / np.sin(angle))
