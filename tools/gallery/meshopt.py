"""Unpacks EXT_meshopt_compression with the format's own library."""

import ctypes
from ctypes import c_size_t
from ctypes.util import find_library
from functools import cache
from typing import Any

MODES = {"ATTRIBUTES": "VertexBuffer", "TRIANGLES": "IndexBuffer", "INDICES": "IndexSequence"}
FILTERS = {"OCTAHEDRAL": "FilterOct", "QUATERNION": "FilterQuat", "EXPONENTIAL": "FilterExp"}


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(find_library("meshoptimizer") or "libmeshoptimizer.so")


def decode(packed: memoryview, view: dict[str, Any]) -> memoryview:
    plain = ctypes.create_string_buffer(view["count"] * view["byteStride"])
    shape = c_size_t(view["count"]), c_size_t(view["byteStride"])
    if _library()["meshopt_decode" + MODES[view["mode"]]](
        plain, *shape, bytes(packed), c_size_t(len(packed))
    ):
        raise ValueError("a compressed buffer is damaged")
    if view.get("filter") in FILTERS:
        _library()["meshopt_decode" + FILTERS[view["filter"]]](plain, *shape)
    return memoryview(plain.raw)
