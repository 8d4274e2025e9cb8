"""A skeleton and a skin that reproduce frames. docs/engines.md explains the method."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from pliant import _arrays, _core, _options
from pliant._arrays import Doubles, Floats
from pliant._errors import InputError
from pliant._execution import Execution, Verify, to_core, verified, whole
from pliant._mesh import Mesh, unwrap


def _frames(frames: ArrayLike, vertices: int) -> Floats:
    return _arrays.native(_arrays.stacked(_arrays.frames(frames, "frames", vertices)))


class Skin:
    """What `fit_skin` returns. A pose is a bone's rigid motion from the mesh at rest, as a 3 × 4 matrix."""

    def __init__(self, core: _core.Skin) -> None:
        self._core = core
        #: Each bone's parent, which comes before it; -1 for a root.
        self.parents = np.array(core.parents, np.uint32).astype(np.int32)
        #: Where each bone meets its parent, at rest.
        self.joints = np.array(core.joints)
        #: Vertices × 4, heaviest first. A vertex's weights add up to 1.
        self.bones = np.array(core.bones)
        self.weights = np.array(core.weights)

    @_options.computes
    def pose(self, frames: ArrayLike, *, verify: Verify = 0, **execution: Unpack[Execution]) -> Doubles:
        """The poses that bring the skin nearest to each frame: frames × bones × 3 × 4."""
        values = _frames(frames, self._core.vertex_count)
        found = verified(
            verify, len(values), lambda check: _core.pose_skin(self._core, values, to_core(execution), check)
        ).reshape(len(values), len(self.parents), 4, 3)
        return np.concatenate([found[..., :3, :], found[..., 3, :, None]], axis=-1)

    def play(self, poses: ArrayLike) -> Doubles:
        """The frames that these poses give."""
        values = _arrays.doubles(poses, "poses")
        if values.shape[1:] != (len(self.parents), 3, 4):
            raise InputError(
                f"poses has shape {values.shape}; it must be (frames, {len(self.parents)}, 3, 4)"
            )
        rows = np.concatenate([values[..., :3], values[..., None, :, 3]], axis=-2)
        return self._core.play(np.ascontiguousarray(rows))


@_options.computes
def fit_skin(mesh: Mesh, frames: ArrayLike, bones: int, **execution: Unpack[Execution]) -> Skin:
    """At most this many bones in a hierarchy, and at most four weights a vertex."""
    values = _frames(frames, mesh.vertex_count)
    return Skin(_core.fit_skin(unwrap(mesh), values, whole(bones, "bones"), to_core(execution)))
