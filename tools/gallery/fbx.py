"""Reads the skeleton and the take of a binary FBX as motion libraries export it: one take, baked to keys,
with XYZ angles and no pivots."""

import struct
import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from gallery.character import Character, Track

TICKS_A_SECOND = 46_186_158_000
NUMBERS = {"Y": "<h", "C": "?", "I": "<i", "F": "<f", "D": "<d", "L": "<q", "B": "?"}


@dataclass
class Record:
    name: str
    values: list[Any]
    children: list["Record"]

    def __getitem__(self, name: str) -> "Record":
        return next((child for child in self.children if child.name == name), Record(name, [], []))

    def property(self, name: str, default: float = 0) -> list[float]:
        found = (p.values[4:] for p in self["Properties70"].children if p.values[0] == name.encode())
        return next(found, [default] * 3)


def _value(raw: bytes, at: int) -> tuple[Any, int]:
    kind, at = chr(raw[at]), at + 1
    if kind in NUMBERS:
        return struct.unpack_from(NUMBERS[kind], raw, at)[0], at + struct.calcsize(NUMBERS[kind])
    if kind in "SR":
        end = at + 4 + struct.unpack_from("<I", raw, at)[0]
        return raw[at + 4 : end], end
    _, packed, size = struct.unpack_from("<III", raw, at)
    body = raw[at + 12 : at + 12 + size]
    return np.frombuffer(zlib.decompress(body) if packed else body, NUMBERS[kind.upper()]), at + 12 + size


def _records(raw: bytes, at: int, end: int, header: struct.Struct) -> list[Record]:
    records = []
    while at < end:
        following, count, _, length = header.unpack_from(raw, at)
        if following == 0:
            break
        at += header.size + length
        name, values = raw[at - length : at].decode(), []
        for _ in range(count):
            value, at = _value(raw, at)
            values.append(value)
        records.append(Record(name, values, _records(raw, at, following, header)))
        at = following
    return records


def read_fbx(path: Path) -> Character:
    raw = path.read_bytes()
    header = struct.Struct("<QQQB" if struct.unpack_from("<I", raw, 23)[0] >= 7500 else "<IIIB")
    file = Record("", [], _records(raw, 27, len(raw), header))
    objects = {record.values[0]: record for record in file["Objects"].children}
    links: dict[int, dict[Any, int]] = defaultdict(dict)
    for _, child, parent, *role in (link.values for link in file["Connections"].children):
        links[parent][role[0].decode() if role else child] = child

    ids, parents = [0], [-1]
    for place, parent in enumerate(ids):
        children = [c for c in links[parent].values() if c in objects and objects[c].name == "Model"]
        ids += children
        parents += [place] * len(children)
    models = [objects.get(i, Record("", [0, b""], [])) for i in ids]
    names = [model.values[1].partition(b"\0")[0].decode() for model in models]
    character = Character.skeleton(
        names, parents, np.array([m.property("Lcl Translation") for m in models], float)
    )
    for node, model in enumerate(models):
        before = Rotation.from_euler("xyz", model.property("PreRotation"), degrees=True)
        character.rotation[node] = (
            before * Rotation.from_euler("xyz", model.property("Lcl Rotation"), degrees=True)
        ).as_quat()
        character.scale[node] = model.property("Lcl Scaling", 1)
        for key in ("Translation", "Rotation"):
            if "Lcl " + key not in links[ids[node]]:
                continue
            curves = [objects[links[links[ids[node]]["Lcl " + key]]["d|" + axis]] for axis in "XYZ"]
            keys = [(c["KeyTime"].values[0] / TICKS_A_SECOND, c["KeyValueFloat"].values[0]) for c in curves]
            times = np.unique(np.concatenate([own for own, _ in keys]))
            values = np.column_stack([np.interp(times, *own) for own in keys])
            if key == "Rotation":
                values = (before * Rotation.from_euler("xyz", values, degrees=True)).as_quat()
            character.clip.tracks.append(Track(node, key.lower(), times, values))
    return character
