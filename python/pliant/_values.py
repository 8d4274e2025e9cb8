"""What the parts of an asset share: their equality and reprs, and the library's forms of their numbers."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from pliant import _arrays
from pliant._arrays import Doubles
from pliant._errors import InputError
from pliant._mesh import Mesh

Indices = NDArray[np.int64]
Part = TypeVar("Part")
Core = TypeVar("Core")

NO_INDEX = 2**32 - 1
#: A repr spells out an array of up to this many numbers.
_SPELLED_OUT = 9


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, Mesh) and isinstance(b, Mesh):
        return a is b or all(map(_same, a.__getstate__().values(), b.__getstate__().values()))
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return np.array_equal(a, b)
    return bool(a == b)


def _brief(value: Any) -> str:
    if isinstance(value, np.ndarray):
        is_small = 0 < value.size <= _SPELLED_OUT
        return repr(value.tolist()) if is_small else f"<{' × '.join(map(str, value.shape))} array>"
    return f"<{len(value)} items>" if isinstance(value, list) and value else repr(value)


class Value:
    """The base of dataclasses that hold arrays. Whatever is assigned to an array's field becomes an array."""

    __slots__ = ()
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __setattr__(self, name: str, value: Any) -> None:
        kind = getattr(self.__dataclass_fields__.get(name), "type", None)
        if kind is Doubles:
            value = _arrays.numbers(value, name).astype(np.float64, copy=False)
        elif kind is Indices:
            value = np.asarray(value)
            if value.size and value.dtype.kind not in "iu":
                raise InputError(f"{name} must be whole numbers from 0 up")
            value = value.astype(np.int64, copy=False)
        object.__setattr__(self, name, value)

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        return all(_same(getattr(self, f.name), getattr(other, f.name)) for f in fields(self) if f.compare)

    def __repr__(self) -> str:
        shown = (f"{f.name}={_brief(getattr(self, f.name))}" for f in fields(self) if f.repr)
        return f"{type(self).__name__}({', '.join(shown)})"


def no_indices() -> Indices:
    return np.empty(0, np.int64)


def expect(value: Any, kind: type[Part], name: str) -> Part:
    if not isinstance(value, kind):
        library = "" if kind is str else "pliant."
        raise TypeError(f"{name} must be a {library}{kind.__name__}, not {type(value).__name__}")
    return value


def converted(
    parts: Iterable[Part], kind: type[Part], name: str, convert: Callable[[Part], Core]
) -> list[Core]:
    """A list's entries in the library's form. An error says which entry it is about."""
    results = []
    for number, part in enumerate(parts):
        try:
            results.append(convert(expect(part, kind, "it")))
        except (InputError, TypeError) as error:
            raise type(error)(f"{name}[{number}]: {error}") from None
    return results


def index(value: int, name: str) -> int:
    if not isinstance(value, int | np.integer) or not 0 <= value < NO_INDEX:
        raise InputError(f"{name} is {value!r}; it must be a whole number from 0 up")
    return operator.index(value)


def index_or_none(value: int | None, name: str) -> int:
    return NO_INDEX if value is None else index(value, name)


def optional(core: int) -> int | None:
    return None if core == NO_INDEX else core


def shaped(array: Any, name: str, *shape: int | None) -> Doubles:
    """None stands for any length."""
    values = _arrays.doubles(array, name)
    if not values.size and not shape[0]:
        return values.reshape([length or 0 for length in shape])
    if values.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, values.shape, strict=True)):
        wanted = " × ".join("n" if length is None else str(length) for length in shape)
        raise InputError(f"{name} has shape {values.shape}; it must be {wanted}")
    return values


def packed_matrices(matrices: Doubles, name: str = "a matrix") -> Doubles:
    """As the library has them: the rows of the linear part, and then the translation."""
    stack = matrices.reshape(-1, 4, 4)
    if (np.abs(stack[:, 3] - (0, 0, 0, 1)) > 1e-6).any():
        raise InputError(f"the last row of {name} must be 0, 0, 0, 1; the translation is its last column")
    return np.concatenate([stack[:, :3, :3].reshape(-1, 9), stack[:, :3, 3]], axis=1)


def unpacked_matrices(rows: Doubles) -> Doubles:
    matrices = np.tile(np.eye(4), (len(rows), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = rows[:, :9].reshape(-1, 3, 3), rows[:, 9:]
    return matrices


def packed_transforms(translations: Doubles, rotations: Doubles, scales: Doubles) -> Doubles:
    """As the library has them, with a quaternion's w first."""
    return np.concatenate([translations, rotations[..., 3:], rotations[..., :3], scales], axis=-1)


def unpacked_transforms(rows: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    return rows[..., :3].copy(), rows.take([4, 5, 6, 3], axis=-1), rows[..., 7:].copy()
