"""ARAP, of surfaces and volumes. docs/rigidity.md explains the options."""

import copy
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from pliant import _arrays, _core, _options, _solutions
from pliant._arrays import Array
from pliant._errors import InputError
from pliant._execution import Execution, Verify, Workspaces, settled, verification_of, verified, warn
from pliant._joined import Joined
from pliant._mesh import Mesh, unwrap
from pliant._rigidity import core_options, kept_weights, need_warm_start
from pliant._solutions import Gradients, Solution
from pliant._tet_mesh import TetMesh

_ARAP = _core.arap_keywords()


class Arap:
    """Deforms a mesh by some of its vertices. It factors once, and can be shared between threads."""

    @_options.documented(_ARAP)
    def __init__(
        self,
        mesh: Mesh | TetMesh,
        handles: ArrayLike,
        *,
        rigidity: ArrayLike | None = None,
        surface: Mesh | ArrayLike | None = None,
        **options: Any,
    ) -> None:
        """`rigidity` is one value, or one for each vertex.

        A `surface`, or any points, can ride in a `TetMesh`. A frame has the volume's points and then those.
        """
        settings = core_options(options, handles, rigidity, None)
        if isinstance(mesh, TetMesh):
            points = surface.positions if isinstance(surface, Mesh) else surface
            riders = _arrays.points(np.empty((0, 3)) if points is None else points, "surface")
            core, count = _core.Arap(mesh._core, settings, riders), len(mesh.points) + len(riders)
        elif surface is not None:
            raise InputError("a surface rides in a pliant.TetMesh")
        else:
            core, count = _core.Arap(unwrap(mesh), settings), mesh.vertex_count
        self._sizes = np.size(handles), count
        self._adopt(core, rigidity)
        #: What was repaired or assumed.
        self.notes = self._core.notes
        warn(self.notes)
        self.solver = self._core.solver.name

    def _adopt(self, core: _core.Arap, rigidity: ArrayLike | None) -> None:
        self._core = core
        self._weights = kept_weights(rigidity=rigidity)
        self._workspaces = Workspaces(partial(_core.ArapWorkspace, self._core))

    def repainted(self, *, rigidity: ArrayLike) -> Self:
        """The same plan with another rigidity. Only the factor's numbers are found again."""
        other = copy.copy(self)
        other._adopt(self._core.repainted(_arrays.doubles(rigidity, "rigidity").ravel()), rigidity)
        return other

    @_options.computes
    def apply(
        self,
        positions: Array,
        *,
        start: Array | None = None,
        chain: bool | None = None,
        held: ArrayLike | None = None,
        rigidity: ArrayLike | None = None,
        out: Any = None,
        verify: Verify = 0,
        **execution: Unpack[Execution],
    ) -> Any:
        """The mesh's shape for each frame of handle positions, as the same kind of array.

        The keywords are those of `Transfer.apply`. A frame that does not converge is a warning.
        """
        return self.solve(
            positions,
            start=start,
            chain=chain,
            held=held,
            rigidity=rigidity,
            out=out,
            verify=verify,
            **execution,
        ).frames

    @_options.computes
    def solve(
        self,
        positions: Array,
        *,
        start: Array | None = None,
        chain: bool | None = None,
        held: ArrayLike | None = None,
        rigidity: ArrayLike | None = None,
        history: bool = False,
        out: Any = None,
        verify: Verify = 0,
        **execution: Unpack[Execution],
    ) -> Solution:
        """As `apply`, and says how each frame's solve went; with `history`, in each iteration."""
        options = settled(execution, _arrays.device_of(positions, out, start))
        given = _arrays.Input(positions, "positions", self._sizes[0])
        output = _arrays.Output(out, (*given.shape[:-2], self._sizes[1], 3), given)
        if chain is None:
            chain = start is None and need_warm_start(self._core, given, options)
        onward = _solutions.continued(start, chain, held, rigidity, (given.frames, *self._sizes))
        record = verification_of(verify)

        def work(workspace: _core.ArapWorkspace) -> _core.SolveReport:
            workspace.record_history(history)
            return verified(
                record or 0, given.frames, lambda v: workspace.apply(given.view, output.view, onward, v)
            )

        return _solutions.solution(
            output, self._workspaces.run(options, self._core.workload(given.frames), work), record
        )

    @_options.computes
    def gradient(
        self,
        positions: Array,
        cotangent: Array,
        *,
        start: Array | None = None,
        held: ArrayLike | None = None,
        rigidity: ArrayLike | None = None,
        **execution: Unpack[Execution],
    ) -> Any:
        """The gradient of `sum(apply(positions) * cotangent)` with respect to the positions.

        It solves first; `start`, the frames that `apply` gave, spares most of that. A frame that does
        not converge is a warning.
        """
        return self.gradients(
            positions, cotangent, start=start, held=held, rigidity=rigidity, weights=False, **execution
        ).handles

    @_options.computes
    def gradients(
        self,
        positions: Array,
        cotangent: Array,
        *,
        start: Array | None = None,
        held: ArrayLike | None = None,
        rigidity: ArrayLike | None = None,
        weights: bool = True,
        **execution: Unpack[Execution],
    ) -> Gradients:
        """As `gradient`, and with `weights` with respect to the plan's rigidity too."""
        given = _arrays.Input(positions, "positions", self._sizes[0])
        seeds = _arrays.cotangent(cotangent, (*given.shape[:-2], self._sizes[1], 3))
        by_handles = _arrays.Output(None, given.shape, given)
        onward = _solutions.continued(start, False, held, rigidity, (given.frames, *self._sizes))
        report = self._workspaces.run(
            settled(execution, _arrays.device_of(positions, cotangent, start)),
            self._core.workload(2 * given.frames),
            lambda workspace: workspace.gradient(given.view, seeds.view, by_handles.view, weights, onward),
        )
        return _solutions.gradients(None, by_handles.filled(), report, self._weights, rigidity)


class Araps:
    """Different meshes in one call. Each gets what it would alone. A GPU takes small ones in one launch."""

    def __init__(self, plans: Sequence[Arap]) -> None:
        self._plans = list(plans)
        if not all(isinstance(plan, Arap) for plan in self._plans):
            raise InputError("each plan must be a pliant.Arap")
        self._joined = Joined([plan._core for plan in self._plans], [plan._sizes for plan in self._plans])

    def __len__(self) -> int:
        return len(self._plans)

    @_options.computes
    def apply(
        self,
        positions: Sequence[Array],
        *,
        chain: bool | None = None,
        out: Sequence[Any] | None = None,
        **execution: Unpack[Execution],
    ) -> list[Any]:
        """What `Arap.apply` gives for each plan. Each has its own positions, with any number of frames."""
        return [solution.frames for solution in self.solve(positions, chain=chain, out=out, **execution)]

    @_options.computes
    def solve(
        self,
        positions: Sequence[Array],
        *,
        chain: bool | None = None,
        out: Sequence[Any] | None = None,
        **execution: Unpack[Execution],
    ) -> list[Solution]:
        """As `apply`, and says how each frame's solve went."""
        return self._joined.solve(self._joined.inputs(positions, "positions"), [], chain, out, execution)

    @_options.computes
    def gradient(
        self,
        positions: Sequence[Array],
        cotangents: Sequence[Array],
        *,
        start: Sequence[Array] | None = None,
        **execution: Unpack[Execution],
    ) -> list[Any]:
        """What `Arap.gradient` gives for each plan."""
        return [
            found.handles
            for found in self.gradients(positions, cotangents, start=start, weights=False, **execution)
        ]

    @_options.computes
    def gradients(
        self,
        positions: Sequence[Array],
        cotangents: Sequence[Array],
        *,
        start: Sequence[Array] | None = None,
        weights: bool = True,
        **execution: Unpack[Execution],
    ) -> list[Gradients]:
        """What `Arap.gradients` gives for each plan. They run side by side, each with launches of its own."""
        lists = map(
            self._joined.for_each, (positions, cotangents, start), ("positions", "cotangents", "start")
        )
        alone: Execution = {**execution, "threads": 1}

        def pull(plan: Arap, given: Array, seeds: Array, shapes: Array | None) -> Gradients:
            return plan.gradients(given, seeds, start=shapes, weights=weights, **alone)

        with ThreadPoolExecutor(execution.get("threads") or len(os.sched_getaffinity(0))) as pool:
            return list(pool.map(pull, self._plans, *lists))
