"""What `Araps` and `Transfers` share: a call with arrays of their own for each of several plans."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from pliant import _arrays, _core, _solutions
from pliant._arrays import Array, Doubles
from pliant._errors import InputError
from pliant._execution import Execution, Workspaces, settled
from pliant._solutions import Solution


class Joined:
    def __init__(
        self, plans: Sequence[_core.Arap] | Sequence[_core.Transfer], sizes: Sequence[tuple[int, int]]
    ) -> None:
        """`sizes` has the points in a frame of each plan's input, and of its result."""
        self._plans, self._sizes = plans, sizes
        self._workspaces: Workspaces[_core.JoinedWorkspace] = Workspaces(
            partial(_core.JoinedWorkspace, plans)
        )

    def for_each(self, values: Sequence[Any] | None, name: str, what: str = "plans") -> Sequence[Any]:
        if values is not None and len(values) != len(self._plans):
            raise InputError(f"{name} has {len(values)} entries, for {len(self._plans)} {what}")
        return [None] * len(self._plans) if values is None else values

    def inputs(self, arrays: Sequence[Array], name: str) -> list[_arrays.Input]:
        return [
            _arrays.Input(array, f"{name}[{p}]", self._sizes[p][0])
            for p, array in enumerate(self.for_each(arrays, name))
        ]

    def solve(
        self,
        given: list[_arrays.Input],
        handles: list[Doubles],
        chain: bool | None,
        out: Sequence[Any] | None,
        execution: Execution,
    ) -> list[Solution]:
        rooms = self.for_each(out, "out")
        outputs = [
            _arrays.Output(room, (*own.shape[:-2], sizes[1], 3), own)
            for room, own, sizes in zip(rooms, given, self._sizes, strict=True)
        ]
        reports = self._workspaces.run(
            settled(execution, _arrays.device_of(*(own.array for own in given), *rooms)),
            _core.joined_workload([self._plans[p].workload(own.frames) for p, own in enumerate(given)]),
            lambda workspace: workspace.apply(
                [own.view for own in given], [own.view for own in outputs], handles, chain
            ),
        )
        return [_solutions.solution(*each, None) for each in zip(outputs, reports, strict=True)]
