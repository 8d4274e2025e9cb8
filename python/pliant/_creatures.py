"""Creatures from sketches. docs/creatures.md explains the options."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from pliant import _arrays, _core, _options
from pliant._arrays import Doubles
from pliant._errors import InputError, Note
from pliant._execution import Execution, Verify, to_core, verified, whole
from pliant._files import File, Instances
from pliant._mesh import Mesh, wrap
from pliant._timed import fill_frames

#: A long advance is cut into pieces of this many seconds, so that Ctrl-C can end it.
_LONGEST_ADVANCE = 4


def _in_space(points: ArrayLike, name: str) -> Doubles:
    """Points in the plane get a z of 0."""
    values = _arrays.doubles(points, name)
    flat = values.ndim == 2 and values.shape[1] == 2
    return _arrays.points(np.pad(values, [(0, 0), (0, 1)]) if flat else values, name)


def _vector(value: ArrayLike, name: str) -> list[float]:
    return [float(x) for x in _in_space(_arrays.doubles(value, name)[None], name)[0]]


class Drawing:
    """Open strokes and the borders of filled shapes, each points × 2, with y up."""

    def __init__(self, strokes: Sequence[ArrayLike] = (), shapes: Sequence[ArrayLike] = ()) -> None:
        self._core = _core.Drawing(
            [_in_space(line, "a stroke")[None] for line in strokes],
            [_in_space(line, "a shape")[None] for line in shapes],
        )

    @property
    def strokes(self) -> list[Doubles]:
        return [line[:, :2] for line in self._core.strokes]

    @property
    def shapes(self) -> list[Doubles]:
        return [line[:, :2] for line in self._core.shapes]


def read_drawings(path: File, first: int = 0, count: int = 256) -> list[Drawing]:
    """Up to `count` drawings of a Quick, Draw! ndjson; or the one of an SVG or a point list."""
    drawings = []
    for core in _core.read_drawings(path, whole(first, "first"), whole(count, "count")):
        drawings.append(Drawing())
        drawings[-1]._core = core
    return drawings


def read_drawing(path: File, index: int = 0) -> Drawing:
    return read_drawings(path, index, 1)[0]


@cache
def _built_in(name: str) -> _core.Kit:
    return _core.Kit.built_in(_core.BuiltInKit[name])


class Kit:
    """The parts that creatures are made of: "reef", "dragon", or a kit file."""

    def __init__(self, source: File = "reef") -> None:
        named = isinstance(source, str) and source in _core.BuiltInKit.__members__
        self._core = _built_in(str(source)) if named else _core.Kit.read(source)
        self.notes = self._core.notes


def _kit(kit: Kit | File) -> _core.Kit:
    return (kit if isinstance(kit, Kit) else Kit(kit))._core


class Creature:
    """A skeleton and its parts. It is immutable."""

    def __init__(
        self,
        drawing: Drawing | ArrayLike,
        kit: Kit | File = "reef",
        *,
        head: ArrayLike | None = None,
        thickness: float = 0.6,
    ) -> None:
        """`drawing` may be one stroke. The head is the end furthest along `head`, or else the wider."""
        sketch = drawing if isinstance(drawing, Drawing) else Drawing([drawing])
        self._core = _core.Creature(
            sketch._core, _kit(kit), None if head is None else _vector(head, "head"), thickness
        )
        self.notes = self._core.notes

    @property
    def mesh(self) -> Mesh:
        """At rest, about the origin, with a longest side of 1."""
        return wrap(self._core.mesh())

    @property
    def outline(self) -> Doubles:
        return self._core.outline

    @property
    def forward(self) -> Doubles:
        return np.array(self._core.forward)


class Population:
    """Creatures of any shapes that swim as one batch."""

    @_options.computes
    def __init__(self, **execution: Unpack[Execution]) -> None:
        self._core = _core.Population(to_core(execution))
        self._lock = threading.Lock()

    @property
    def ids(self) -> list[int]:
        """In the order in which their vertices lie."""
        with self._lock:
            return self._core.ids

    @property
    def vertex_count(self) -> int:
        with self._lock:
            return self._core.vertex_count

    @property
    def mesh(self) -> Mesh:
        """Everyone's faces, at rest where each now is."""
        with self._lock:
            return wrap(self._core.mesh())

    @property
    def instances(self) -> Instances:
        """The same as `mesh`, as copies of a few shapes, for `write_animation`."""
        with self._lock:
            return self._core.instances()

    def add(
        self,
        creature: Creature,
        *,
        position: ArrayLike = (0, 0, 0),
        turn: float = 0,
        size: float = 1,
        speed: float = 0.6,
        blend: float = 0.05,
        part_motion: float = 1,
        phase: float = 0,
    ) -> int:
        """Returns its id. It stays where it is until it gets a target or a path."""
        swimmer = _core.Swimmer(_vector(position, "position"), turn, size, speed, blend, part_motion, phase)
        with self._lock:
            return self._core.add(creature._core, swimmer)

    def stock(
        self,
        drawings: Sequence[Drawing],
        count: int,
        *,
        kit: Kit | File = "reef",
        seed: int = 0,
        vary_colors: bool = False,
    ) -> list[Note]:
        """Adds varied creatures, each on a round of its own. Returns notes on drawings that gave none."""
        with self._lock:
            return self._core.stock(
                [d._core for d in drawings],
                _kit(kit),
                whole(count, "count"),
                whole(seed, "seed", 2**32 - 1),
                vary_colors,
            )

    def remove(self, member: int) -> None:
        with self._lock:
            self._core.remove(member)

    def set_target(self, member: int, target: ArrayLike) -> None:
        self.set_path(member, [_vector(target, "target")])

    def set_path(self, member: int, points: ArrayLike, *, loop: bool = False) -> None:
        with self._lock:
            self._core.set_path(member, _in_space(points, "points"), loop)

    def set_speed(self, member: int, speed: float) -> None:
        with self._lock:
            self._core.set_speed(member, speed)

    def set_avoidance(self, avoid: bool = True) -> None:
        """Whether they keep out of each other's way, which at first they do not."""
        with self._lock:
            self._core.set_avoidance(avoid)

    def advance(self, seconds: float) -> None:
        if not 0 <= seconds <= 1e6:
            raise InputError(f"a population advances by 0 to 1e6 seconds at a time, not {seconds}")
        pieces, rest = divmod(seconds, _LONGEST_ADVANCE)
        with self._lock:
            for _ in range(int(pieces)):
                self._core.advance(_LONGEST_ADVANCE)
            self._core.advance(rest)

    def joints(self, member: int) -> Doubles:
        with self._lock:
            return np.array(self._core.joints(member))

    def apply(self, seconds: ArrayLike, *, out: Any = None, verify: Verify = 0) -> Any:
        """For each of `seconds`: advances by it, and then gives a frame of everyone's vertices.

        They are float32, or go into `out`, which may be on the population's GPU. For `verify`, see
        `Verification`.
        """

        def fill(steps: Doubles, view: Any) -> None:
            verified(verify, len(steps), lambda verifier: self._core.apply(steps, view, verifier))

        with self._lock:
            return fill_frames(seconds, "seconds", self._core.vertex_count, out, fill, np.float32)

    def read(self, out: Any = None) -> Any:
        """Everyone's vertices at this moment: `apply(0)`."""
        return self.apply(0, out=out)
