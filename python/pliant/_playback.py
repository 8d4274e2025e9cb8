"""An asset's clips as frames of vertices. See docs/rigs.md."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pliant import _arrays, _core, _options
from pliant._arrays import Doubles
from pliant._asset import Asset
from pliant._execution import Execution, Verify, Workspaces, settled, to_core, verified, warn
from pliant._rig import clip_number
from pliant._timed import fill_frames
from pliant._values import expect


class Playback:
    """A plan for an asset as it is now. Hidden objects are left out. Threads may share it."""

    @_options.computes
    def __init__(self, asset: Asset, **execution: Unpack[Execution]) -> None:
        """The keywords are the defaults of `apply`."""
        to_core(execution)
        self._execution = execution
        core = self._core = _core.Playback(expect(asset, Asset, "asset")._to_core())
        self._workspaces = Workspaces(lambda chosen: _core.PlaybackWorkspace(core, chosen))
        self.vertex_count = core.vertex_count
        self.clip_names = [clip.name for clip in asset.clips]

    def __repr__(self) -> str:
        return f"<pliant.Playback: {self.vertex_count} vertices, {len(self.clip_names)} clips>"

    @_options.computes
    def apply(
        self,
        clip: int | str | None,
        times: ArrayLike,
        *,
        dtype: DTypeLike = np.float64,
        out: Any = None,
        verify: Verify = 0,
        **execution: Unpack[Execution],
    ) -> Any:
        """A frame for each time, in seconds and in any order. With no clip, each is the rest pose.

        They are computed in `dtype`, or go into `out`, which may be on a GPU.
        For `verify`, see `Verification`.
        """
        number = None if clip is None else clip_number(self.clip_names, clip)
        options = settled(self._execution | execution, _arrays.device_of(out))

        def fill(flat: Doubles, view: Any) -> None:
            def work(workspace: _core.PlaybackWorkspace) -> None:
                verified(verify, len(flat), lambda verifier: workspace.apply(number, flat, view, verifier))

            self._workspaces.run(options, self._core.workload(len(flat)), work)

        return fill_frames(times, "times", self.vertex_count, out, fill, dtype)


@_options.computes
def play(
    asset: Asset, clip: int | str = 0, fps: float | None = None, **execution: Unpack[Execution]
) -> Doubles:
    """A whole clip, from time 0 to the first frame at or after its end; by default at its `frame_rate`."""
    alone = replace(expect(asset, Asset, "asset"), clips=[asset.clip(clip)])
    frames, notes = _core.play(alone._to_core(), 0, fps, to_core(execution))
    warn(notes)
    return frames
