"""The GLB container, in which characters go to the command and come back."""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np

from .transforms import Array

COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class Writer:
    def __init__(self) -> None:
        self.json: dict[str, Any] = {"asset": {"version": "2.0"}}
        self._data = bytearray()

    def add(self, kind: str, item: dict[str, Any]) -> int:
        self.json.setdefault(kind, []).append(item)
        return len(self.json[kind]) - 1

    def add_array(self, values: Array, component: str = "<f4") -> int:
        """An accessor with an element for each row."""
        rows = np.ascontiguousarray(values, component).reshape(len(values), -1)
        view = {"buffer": 0, "byteOffset": len(self._data), "byteLength": rows.nbytes}
        self._data += rows.tobytes() + bytes(-rows.nbytes % 4)
        accessor = {
            "bufferView": self.add("bufferViews", view),
            "componentType": next(code for code, name in COMPONENTS.items() if name == component),
            "type": next(name for name, width in WIDTHS.items() if width == rows.shape[1]),
            "count": len(rows),
        }
        return self.add("accessors", accessor)

    def save(self, path: Path) -> None:
        self.json["buffers"] = [{"byteLength": len(self._data)}]
        text = json.dumps(self.json).encode()
        text += b" " * (-len(text) % 4)
        with path.open("wb") as file:
            file.write(struct.pack("<4sII", b"glTF", 2, 28 + len(text) + len(self._data)))
            file.write(struct.pack("<I4s", len(text), b"JSON") + text)
            file.write(struct.pack("<I4s", len(self._data), b"BIN\0"))
            file.write(self._data)


class Reader:
    def __init__(self, path: Path) -> None:
        raw = path.read_bytes()
        (size,) = struct.unpack_from("<I", raw, 12)
        self.json: dict[str, Any] = json.loads(raw[20 : 20 + size])
        self._data = memoryview(raw)[28 + size :]

    def array(self, index: int) -> Array:
        """An accessor's elements, as rows."""
        accessor = self.json["accessors"][index]
        component, width = accessor["componentType"], WIDTHS[accessor["type"]]
        values = np.zeros((accessor["count"], width), COMPONENTS[component])
        if "bufferView" in accessor:
            values[:] = self._rows(accessor, component, len(values), width)
        if sparse := accessor.get("sparse"):
            rows = self._rows(sparse["indices"], sparse["indices"]["componentType"], sparse["count"], 1)
            values[rows[:, 0]] = self._rows(sparse["values"], component, sparse["count"], width)
        return values / np.iinfo(values.dtype).max if accessor.get("normalized") else values

    def _rows(self, place: dict[str, Any], component: int, count: int, width: int) -> Array:
        view = self.json["bufferViews"][place["bufferView"]]
        kind = np.dtype(COMPONENTS[component])
        start = view.get("byteOffset", 0) + place.get("byteOffset", 0)
        strides = (view.get("byteStride", width * kind.itemsize), kind.itemsize)
        return np.ndarray((count, width), kind, self._data, start, strides)
