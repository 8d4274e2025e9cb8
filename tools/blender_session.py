"""One Blender that imports, plays and deforms for tests and benchmarks.

Blender's module needs NumPy 1, so it runs `blender_side.py` in a process and an environment of its own.
"""

import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

TOOLS = Path(__file__).resolve().parent
PYTHON = TOOLS.parent / ".venv-blender" / "bin" / "python"

Points = NDArray[np.float64]


class BlenderError(Exception):
    pass


@dataclass
class Contents:
    """What Blender made of a file."""

    bones: list[str]
    #: The objects, of any kind.
    nodes: list[str]
    shapes: list[str]
    #: The seconds of each action's first and last key.
    clips: dict[str, tuple[float, float]]
    fps: float


@dataclass
class Played:
    """In metres with y up, and one row for each time."""

    #: Those of all meshes that are shown.
    vertices: Points
    #: The bones' and the objects' origins, by name.
    joints: dict[str, Points]


class Blender:
    def __init__(self, one_thread: bool = False, side: Path = TOOLS / "blender_side.py") -> None:
        """`side` is the script that answers the calls."""
        if not PYTHON.exists():
            raise BlenderError(f"Blender is not installed in {PYTHON.parents[1]}; ./dev test installs it")
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [PYTHON, "-I", side, str(theirs.fileno()), str(int(one_thread))],
                pass_fds=[theirs.fileno()],
                stdout=self._log,
                stderr=self._log,
                cwd=TOOLS,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        self._pipe.close()
        self._log.close()

    def call(self, function: str, *arguments: object) -> Any:
        """One of the functions of that script."""
        try:
            self._pipe.send((function, arguments))
            result, error = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._log.seek(0)
            raise BlenderError(
                "Blender stopped: " + self._log.read()[-2000:].decode(errors="replace")
            ) from None
        if error:
            raise BlenderError(error)
        return result

    def load(self, file: str | Path, cache: str | Path | None = None) -> Contents:
        """Imports a file into an empty scene, with default settings. A cache deforms its one mesh."""
        return Contents(**self.call("load", Path(file).resolve(), cache and Path(cache).resolve()))

    def play(self, seconds: Iterable[float], clip: str | None = None) -> Played:
        """Without a clip, it plays what the importer chose."""
        return Played(**self.call("play", [float(time) for time in seconds], clip))
