"""State graphs and crowds. docs/states.md explains the options."""

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pliant import _arrays, _core, _options
from pliant._arrays import Doubles
from pliant._errors import InputError, Note
from pliant._execution import Execution, Verify, settled, to_core, verified, whole
from pliant._files import File, Instances
from pliant._mesh import Mesh, unwrap, wrap
from pliant._timed import fill_frames

_NO_ORDER = 2**32 - 1


@dataclass
class State:
    name: str
    #: Frames × vertices × 3; without one, the state shows the mesh at rest.
    clip: ArrayLike | None = None
    _: KW_ONLY
    fps: float = 24
    loop: bool = True
    accepting: bool = False
    next: str | None = None
    speed: float = 0


@dataclass
class Transition:
    source: str
    target: str
    _: KW_ONLY
    input: str = ""
    cost: float = 1
    fade: float = 0.25
    wait: bool = False


class StateGraph:
    """A graph with all its routes. It is immutable."""

    @_options.computes
    def __init__(
        self,
        states: Sequence[State | str],
        transitions: Sequence[Transition | tuple[str, str]],
        *,
        mesh: Mesh | None = None,
        initial: str | None = None,
        **execution: Unpack[Execution],
    ) -> None:
        full = [state if isinstance(state, State) else State(state) for state in states]
        places = {state.name: index for index, state in enumerate(full)}

        def place(name: str) -> int:
            if name not in places:
                raise InputError(f"the graph has no state {name!r}")
            return places[name]

        def to_state(s: State) -> _core.State:
            clip = (
                np.empty((0, 0, 3)) if s.clip is None else _arrays.frames(s.clip, f"the clip of {s.name!r}")
            )
            following = None if s.next is None else place(s.next)
            return _core.State(
                s.name, _arrays.stacked(_arrays.doubles(clip)), s.fps, s.loop, s.accepting, following, s.speed
            )

        links = (t if isinstance(t, Transition) else Transition(*t) for t in transitions)
        self._adopt(
            _core.StateGraph(
                [to_state(state) for state in full],
                [
                    _core.Transition(place(t.source), place(t.target), t.input, t.cost, t.fade, t.wait)
                    for t in links
                ],
                0 if initial is None else place(initial),
                _core.Mesh() if mesh is None else unwrap(mesh),
                to_core(execution),
            )
        )

    def _adopt(self, core: _core.StateGraph) -> None:
        self._core = core
        #: The states' names. A state's place here is its number.
        self.states = tuple(core.names)
        self.mesh = wrap(core.mesh) if core.mesh.vertex_count else None

    def input(self, name: str) -> int:
        """An input's number, for `Crowd.send_inputs`."""
        return self._core.input(name)

    def reaches(self, source: str, target: str) -> bool:
        return self._core.reaches(self._core.state(source), self._core.state(target))

    def route(self, start: str, *goals: str) -> list[str]:
        """The states passed through on the cheapest way to each goal in turn, with both ends."""
        stops = [self._core.state(name) for name in (start, *goals)]
        return [start, *(self.states[s] for leg in pairwise(stops) for s in self._core.route(*leg)[1:])]

    def accepts(self, inputs: Sequence[str]) -> bool:
        return self._core.accepts(np.array([self.input(name) for name in inputs], np.uint32))

    def problems(self) -> list[Note]:
        """States that cannot be reached, and dead ends."""
        return self._core.problems()

    def dot(self) -> str:
        """For Graphviz."""
        return self._core.dot()

    @_options.computes
    def play(
        self,
        script: Sequence[str] | File,
        *,
        start: str | None = None,
        fps: float = 24,
        out: Any = None,
        verify: Verify = 0,
        **execution: Unpack[Execution],
    ) -> Any:
        """The frames of one agent that follows a script file, or plays each of a list of states once.

        They are float64, or go into `out`, which may be on a GPU. For `verify`, see `Verification`.
        """
        where = to_core(settled(execution, _arrays.device_of(out)))
        player = _core.Player(self._core, _script(script, start), where)
        return _bake(player, self._core.mesh.vertex_count, fps, out, verify)

    @_options.computes
    def play_crowd(
        self,
        script: Sequence[str] | File,
        count: int,
        *,
        start: str | None = None,
        fps: float = 24,
        verify: Verify = 0,
        **execution: Unpack[Execution],
    ) -> "PlayedCrowd":
        """As `play`, for agents that stand in rows, are a little out of step, and travel with their clips."""
        crowd = _core.CrowdPlayer(
            self._core, _script(script, start), whole(count, "count"), to_core(execution)
        )
        mesh = wrap(crowd.mesh())
        return PlayedCrowd(mesh, _bake(crowd, mesh.vertex_count, fps, None, verify), crowd.instances())


class PlayedCrowd(NamedTuple):
    """What `write_animation` takes."""

    mesh: Mesh
    frames: Doubles
    instances: Instances


def _script(script: Sequence[str] | File, start: str | None) -> _core.Script:
    events = (
        _core.read_script(script) if isinstance(script, str | os.PathLike) else _core.Script(list(script))
    )
    events.start = start or events.start
    return events


def _bake(
    player: _core.Player | _core.CrowdPlayer, vertices: int, fps: float, out: Any, verify: Verify
) -> Any:
    def fill(times: Doubles, view: Any) -> None:
        verified(verify, len(times), lambda verifier: player.apply(times, view, verifier))

    times = np.arange(_core.frames_in(player.duration, fps)) / fps
    return fill_frames(times, "times", vertices, out, fill)


@_options.computes
def read_graph(path: File, **execution: Unpack[Execution]) -> StateGraph:
    graph = StateGraph.__new__(StateGraph)
    graph._adopt(_core.StateGraph.read(path, to_core(execution)))
    return graph


class Layer(NamedTuple):
    """A state's clip, and its share of an agent's pose."""

    state: str
    seconds: float
    weight: float


class AgentStatus(NamedTuple):
    #: The current state first, and then those that it is fading from.
    layers: list[Layer]
    travelling: bool


#: One name for every agent; or for each its own name or number, with None or −1 to pass it over.
Orders = str | Sequence[str | int | None] | NDArray[np.integer[Any]]


class Crowd:
    """Agents that play one graph."""

    @_options.computes
    def __init__(
        self,
        graph: StateGraph,
        agents: int,
        *,
        start: str | None = None,
        seed: int | None = None,
        **execution: Unpack[Execution],
    ) -> None:
        self._graph = graph
        self._agents = whole(agents, "agents")
        first = None if start is None else graph._core.state(start)
        self._core = _core.Crowd(
            graph._core,
            self._agents,
            first,
            None if seed is None else whole(seed, "seed", 2**32 - 1),
            to_core(execution),
        )
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return self._agents

    def _numbers(self, orders: Orders, number_of: Callable[[str], int], first: int) -> NDArray[np.uint32]:
        if isinstance(orders, str):
            return np.full(max(self._agents - first, 0), number_of(orders), np.uint32)
        if not isinstance(orders, np.ndarray) or orders.dtype.kind in "OU":
            orders = np.array(
                [number_of(o) if isinstance(o, str) else -1 if o is None else o for o in orders]
            )
        return _arrays.indices(np.where(orders == -1, np.int64(_NO_ORDER), orders), "orders")

    def set_goals(self, goals: Orders, first: int = 0) -> None:
        """Sends the agents from `first` on along the cheapest way to their goals."""
        with self._lock:
            self._core.set_goals(self._numbers(goals, self._graph._core.state, first), whole(first, "first"))

    def send_inputs(self, inputs: Orders, first: int = 0) -> None:
        with self._lock:
            self._core.send_inputs(self._numbers(inputs, self._graph.input, first), whole(first, "first"))

    def advance(self, seconds: float) -> None:
        with self._lock:
            self._core.advance(seconds)

    def status(self, agent: int) -> AgentStatus:
        with self._lock:
            layers, travelling = self._core.status(whole(agent, "agent"))
        return AgentStatus(
            [Layer(self._graph.states[s], seconds, weight) for s, seconds, weight in layers], travelling
        )

    def speed(self, agent: int) -> float:
        """The blend of its states' speeds, for `Population.set_speed`."""
        with self._lock:
            return self._core.speed(whole(agent, "agent"))

    def apply(self, out: Any = None) -> Any:
        """Agents × vertices × 3, as float32 or into `out`, which may be on the crowd's GPU."""
        output = _arrays.Output(out, (self._agents, self._graph._core.mesh.vertex_count, 3), dtype=np.float32)
        with self._lock:
            self._core.apply(output.view)
        return output.filled()

    read = apply
