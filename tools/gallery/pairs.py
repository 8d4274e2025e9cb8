"""What a row of the gallery is. Paths start at the test data."""

from dataclasses import dataclass

from gallery.labels import Label, nothing


@dataclass(frozen=True)
class Body:
    name: str
    source: str
    clip: str | None
    target: str
    #: The job gets the target as an OBJ, without its rig.
    bare: bool = False
    #: The two have one skeleton, so copied rotations are the truth.
    same_skeleton: bool = False
    #: Their files give that skeleton's joints different axes.
    other_axes: bool = False
    #: For a creature, how many legs it stands on; 0 if it swims or flies. None for a humanoid.
    legs: int | None = None
    hard: Label = nothing
    #: The job runs on emulated CUDA, with --verify.
    emulated: bool = False


@dataclass(frozen=True)
class Poses:
    """A source whose poses are files, and the target's published poses."""

    name: str
    source: str
    poses: tuple[str, ...]
    target: str
    truth: tuple[str, ...]


@dataclass(frozen=True)
class Face:
    """A source of shapes. Each is a file beside the neutral one."""

    neutral: str
    #: The blinks of the left eye and of the right, if there is one.
    blinks: tuple[str, ...]
    #: Shapes that move the mouth.
    mouth: tuple[str, ...]
    #: Shapes that are each other's mirror image.
    opposites: tuple[tuple[str, str], ...]
    #: Vertices: the inner and outer corner of the left eye, and those of the right.
    eye_corners: tuple[int, int, int, int]
    #: Degrees about x, y and z, which turn it to look along z.
    upright: tuple[float, float, float] = (0, 0, 0)

    @property
    def shapes(self) -> tuple[str, ...]:
        return self.blinks + self.mouth


@dataclass(frozen=True)
class Head:
    name: str
    source: Face
    target: str
    eyes: Label
    hard: Label = nothing
    #: Films and lashes that a renderer would see through.
    clear: Label = nothing
    markers: str | None = None
    #: Its eyes are shut at rest.
    asleep: bool = False


Pair = Body | Poses | Head
