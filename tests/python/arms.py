"""A small rigged arm, whose poses are known in closed form."""

import numpy as np
from pliant import Asset, Binding, Blendshape, Clip, Joint, Mesh, Offsets, Skeleton, Track, Transform

#: A strip along x. The shoulder has its first pair of vertices, the elbow its last, and both the middle.
STRIP = np.array([[x, y, 0.0] for x in (0, 1.25, 2) for y in (-0.25, 0.25)])
QUADS = [[0, 2, 3, 1], [2, 4, 5, 3]]
ON_ELBOW = np.array([0, 0, 0.5, 0.5, 1, 1])


def turn(degrees, axis=(0, 0, 1)):
    half = np.radians(degrees) / 2
    return np.array([*(np.sin(half) * np.array(axis) / np.linalg.norm(axis)), np.cos(half)])


def arm():
    """In a second "bend" turns the elbow by a quarter; in half of one "flex" lifts the last vertex."""
    skeleton = Skeleton([Joint("rig:shoulder"), Joint("elbow.L", 0, Transform((1, 0, 0)))])
    binding = Binding(
        joints=[0, 1],
        inverse_binds=np.linalg.inv(skeleton.world()),
        starts=[0, 1, 2, 4, 6, 7, 8],
        binds=[0, 0, 0, 1, 0, 1, 1, 1],
        weights=[1, 1, 0.5, 0.5, 0.5, 0.5, 1, 1],
    )
    clips = [
        Clip("bend", 1, [Track(1, "rotation", [0, 1], [turn(0), turn(90)])], fps=30),
        Clip("flex", 0.5, [Track(0, "weight", [0, 0.5], [0, 1])], fps=30),
    ]
    return Asset(
        Mesh(STRIP, QUADS), skeleton, binding, [Blendshape("tip up", Offsets([5], [[0, 0, 1]]))], clips
    )


def bent(degrees):
    """The strip at each of these angles."""
    flat = STRIP[:, 0] + 1j * STRIP[:, 1]
    turned = 1 + (flat - 1) * np.exp(1j * np.radians(degrees))[..., None]
    blend = flat + ON_ELBOW * (turned - flat)
    return np.stack([blend.real, blend.imag, 0 * blend.real], axis=-1)
