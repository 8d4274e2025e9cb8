"""Writes the type stub of pliant._core, from the module in build/package, to standard output."""

import re
import sys
from pathlib import Path

from nanobind.stubgen import StubGen

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "build" / "package"))

from pliant import _core

if __name__ == "__main__":
    generator = StubGen(_core, include_docstrings=False)
    generator.put(_core)
    print("# Written by tools/make_stub.py, which ./dev format runs.\n")
    stub = re.sub(r"Annotated\[(NDArray\[[\w.]+\]), dict\(.*?\)\]", r"\1", generator.get())
    print(stub.replace("os.PathLike", "os.PathLike[str]").replace("from typing import Annotated\n", ""))
