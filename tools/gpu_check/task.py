"""What a step has to work with: its sizes, a scratch folder, and commands that end in time."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parents[1]
PLIANT = FOLDER / "bin" / "pliant"

#: From asking a command to stop until it is killed.
GRACE_SECONDS = 1.0

Json = dict[str, Any]

#: Acted on only while a command is awaited. An exception from the handler could strike as a process is being
#: started, and leave it running on the GPU.
signals_received: list[int] = []


class Failed(Exception):
    status = "failed"


class TimedOut(Failed):
    status = "timed out"


class Skipped(Failed):
    status = "skipped"


@dataclass(frozen=True)
class Sizes:
    #: The mesh is a torus of this many rings, with one vertex more in each.
    rings: int
    #: Each job from file to file runs at two lengths, which tell its fixed cost from its cost for each frame.
    frames: tuple[int, int]
    creatures: int
    #: Of `pliant example people`: how many get the clips, which clips, and the bones of a compact file.
    cast: int
    clips: str
    bones: int
    #: A whole job's time is the fastest of this many.
    runs: int
    #: For `pliant selftest` and `pliant bench`.
    selftest: tuple[str, ...]
    bench: tuple[str, ...]


#: 26,732 vertices, as many as the ICT head; a lake of 12 creatures has about as many.
FULL = Sizes(
    163, (32, 1024), 12, cast=8, clips="all", bones=40, runs=3, selftest=(), bench=("--repeats", "2")
)
SHORT = Sizes(
    9, (2, 4), 2, cast=1, clips="clap-1", bones=2, runs=1, selftest=("--short",), bench=("--short",)
)


@dataclass
class Task:
    """What one step has to work with. Whatever it puts in `result` is saved, even if it then fails."""

    sizes: Sizes
    scratch: Path
    deadline: float
    result: Json = field(default_factory=dict)
    log: bytearray = field(default_factory=bytearray)

    def run(
        self, *words: object, output: Path | None = None, variables: dict[str, str] | None = None
    ) -> float:
        """Runs a command in the scratch folder, and returns its seconds. What it prints goes to the log."""
        command = [str(word) for word in words]
        self.log += f"$ {shlex.join(command)}\n".encode()
        # Files, unlike pipes, cannot be held open by a process that will not die.
        with tempfile.TemporaryFile() as printed, contextlib.ExitStack() as stack:
            start = time.monotonic()
            process = subprocess.Popen(
                command,
                cwd=self.scratch,
                env={**os.environ, **(variables or {})},
                stdin=subprocess.DEVNULL,
                stdout=stack.enter_context(output.open("wb")) if output else printed,
                stderr=printed,
                process_group=0,
            )
            try:
                ended = wait_for(process, self.deadline)
                seconds = time.monotonic() - start
                if not ended:
                    # `pliant bench` then prints the times that it has.
                    os.killpg(process.pid, signal.SIGTERM)
                    wait_for(process, time.monotonic() + GRACE_SECONDS)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                printed.seek(0)
                text = printed.read()
                self.log += text
        name = Path(command[0]).name
        if not ended:
            raise TimedOut(f"{name} was stopped at the step's limit")
        if status := process.wait():
            last = text.decode(errors="replace").strip().rpartition("\n")[2]
            raise Failed(f"{name} ended with {status}: {last[:500]}")
        return seconds

    def fastest(self, *words: object, written: Path | None = None) -> float:
        """Of a few runs. `written` is removed before each, since replacing a large file takes time."""
        seconds = []
        for _ in range(self.sizes.runs):
            if written:
                written.unlink(missing_ok=True)
            seconds.append(self.run(*words))
        return min(seconds)

    def keep(self, key: str, path: Path) -> None:
        """Adds a JSON file to the result, if the command got as far as writing it."""
        with contextlib.suppress(OSError, ValueError):
            self.result[key] = json.loads(path.read_bytes())
        path.unlink(missing_ok=True)


def wait_for(process: "subprocess.Popen[bytes]", deadline: float) -> bool:
    """Whether it ended in time. `Popen.wait` naps for up to 50 ms, which would show in the timings."""
    while process.poll() is None:
        if signals_received:
            sys.exit(128 + signals_received[0])
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.001)
    return True
