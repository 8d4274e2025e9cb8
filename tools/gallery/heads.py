"""Scores and views of a head's result. Without a result, the view shows what the job was given."""

from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from gallery.character import Array, Character, Unscorable
from gallery.face_scores import eye_showing, mirror_error, new_creases, reach
from gallery.files import read_character
from gallery.geometry import length
from gallery.measures import Scores, in_units
from gallery.motion import find_shape, on_target
from gallery.pairs import Face, Head
from gallery.pictures import EYE, HARD, RESULT, SOURCE, Figure, View
from gallery.sight import first_hits, rays_over
from gallery.surface_scores import stretch

#: Boxes about the point between the eyes, in distances between the eyes: half the width, and the bottom and
#: top.
FACE, EYES = (1.2, -1.9, 0.8), (0.9, -0.3, 0.3)


class Shapes:
    """A head at rest, the middle of its left eye and of its right, and its vertices in each shape."""

    def __init__(self, head: Character, eyes: Array, shapes: dict[str, Array]) -> None:
        self.head, self.eyes, self.shapes = head, eyes, shapes
        self.eye_distance = float(length(eyes[0] - eyes[1]))

    def within(self, box: tuple[float, float, float]) -> Array:
        x, y, z = ((self.head.rest - self.eyes.mean(0)) / self.eye_distance).T
        return np.asarray((abs(x) < box[0]) & (y > box[1]) & (y < box[2]) & (z > -1))

    def figure(self, color: tuple[float, float, float]) -> Figure:
        frames = np.array([self.head.rest, *self.shapes.values()])
        return Figure(frames, self.head.triangles, np.tile(color, (frames.shape[1], 1)))

    @cached_property
    def reaches(self) -> dict[str, float]:
        return {name: reach(self.head.rest, shape) / self.eye_distance for name, shape in self.shapes.items()}


def shape_files(face: Face, data: Path) -> list[Path]:
    return [(data / face.neutral).with_stem(name) for name in face.shapes]


def _read_source(face: Face, data: Path) -> Shapes:
    turn, neutral = (
        Rotation.from_euler("xyz", face.upright, degrees=True),
        read_character(data / face.neutral),
    )
    head = Character.bare(turn.apply(neutral.points), neutral.triangles)
    shapes = {path.stem: turn.apply(read_character(path).points) for path in shape_files(face, data)}
    return Shapes(head, head.points[list(face.eye_corners)].reshape(2, 2, 3).mean(1), shapes)


def _read_shapes(names: tuple[str, ...], output: Character, target: Character) -> dict[str, Array]:
    found = [find_shape(output, name) for name in names]
    if missing := [name for name, shape in zip(names, found, strict=True) if shape is None]:
        raise Unscorable(f"the result has no shape called {missing[0]}")
    shapes = dict(zip(names, on_target(np.array(found), output, target), strict=True))
    for name, shape in shapes.items():
        own = find_shape(target, name)
        if own is not None and np.linalg.norm(shape - own) < 0.01 * np.linalg.norm(own - target.rest):
            raise Unscorable(f"{name} is still the target's own shape")
    return shapes


def each_eye(head: Character, eyes: Array) -> list[Array]:
    """The left and the right."""
    left = head.rest[:, 0] > head.rest[eyes, 0].mean()
    return [eyes & left, eyes & ~left]


def score_head(pair: Head, source: Shapes, result: Shapes) -> Scores:
    head, shapes, face = result.head, result.shapes, pair.source
    eyes, hard, clear = pair.eyes(head), pair.hard(head), pair.clear(head)
    opaque = np.flatnonzero(~clear[head.triangles].all(1))
    rays = rays_over(head.rest[result.within(FACE)], 256)
    creases = {}
    for name, shape in shapes.items():
        seen = first_hits(shape, head.triangles[opaque], rays)
        creases[name] = new_creases(head, shape, opaque[np.unique(seen[seen >= 0])]) / result.eye_distance
    blinks = zip(face.blinks, each_eye(head, eyes), strict=False)
    return in_units(
        {
            "blink": None
            if pair.asleep
            else max(eye_showing(head, shapes[name], eye, clear) for name, eye in blinks),
            "mirror": mirror_error(
                head, [(shapes[a], shapes[b]) for a, b in face.opposites], result.eye_distance
            ),
            "stretch": stretch(head, np.array(list(shapes.values())), hard),
            "lids": max(creases[name] for name in face.blinks),
            "creases": max(creases[name] for name in face.mouth),
            "moves": min(result.reaches[name] / source.reaches[name] for name in face.mouth),
        }
    )


def judge_head(pair: Head, data: Path, output: Character | None) -> tuple[Scores, list[View]]:
    source, head = _read_source(pair.source, data), read_character(data / pair.target)
    eyes = pair.eyes(head)
    middles = np.array([head.rest[eye].mean(0) for eye in each_eye(head, eyes)])
    result = Shapes(head, middles, _read_shapes(pair.source.shapes, output, head) if output else {})
    figures = [source.figure(SOURCE), result.figure(RESULT)]
    figures[1].colors[pair.hard(head)] = HARD
    figures[1].colors[eyes & (not pair.asleep)] = EYE
    figures[1] = figures[1].only(~pair.clear(head))
    faces, lids = ([each.within(box) for each in (source, result)] for box in (FACE, EYES))
    if output is None:
        return {}, [View("Source, and target at rest", figures, [0], faces, 0, 0)]
    names, blinks = pair.source.shapes, len(pair.source.blinks)
    return score_head(pair, source, result), [
        View(", ".join(["At rest", *names[blinks:][:2]]), figures, [0, blinks + 1, blinks + 2], faces, 20, 0),
        View(", ".join(["At rest", *names[:blinks]]), figures, list(range(blinks + 1)), lids, 0, 0),
    ]
