"""The `pliant` command as a process that is polled."""

import contextlib
import os
import pty
import re
import select
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .errors import JobError

ERASE_LINE = "\x1b[K"
ERROR_PREFIX = "pliant: error: "
#: How long a process has to end by itself, before it is killed.
GRACE_SECONDS = 2


class Command:
    def __init__(self, program: Path, arguments: Sequence[str], folder: Path) -> None:
        #: The stage that it is in, in its own words.
        self.stage = ""
        #: The share of the frames that is done.
        self.progress = 0.0
        self._printed = b""
        # The command shows its progress only on a terminal.
        self._terminal, theirs = pty.openpty()
        try:
            self._process = subprocess.Popen(
                [program, *arguments],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=theirs,
                start_new_session=True,
            )
        except OSError as error:
            os.close(self._terminal)
            raise JobError(f"{program} does not start: {error.strerror}") from error
        finally:
            os.close(theirs)

    def poll(self, seconds: float = 0) -> bool:
        """Whether it has succeeded, after waiting at most this long for news. A failure is raised."""
        status = self._process.poll()
        self._read(seconds if status is None else 0)
        if status:
            raise JobError(self._reason(status))
        return status is not None

    def close(self) -> None:
        """Ends the process, if it still runs."""
        if self._process.poll() is None:
            self._signal(signal.SIGTERM)
            try:
                self._process.wait(GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                self._signal(signal.SIGKILL)
                self._process.wait()
        os.close(self._terminal)

    def _signal(self, number: int) -> None:
        # The whole group, as the program may be a script that starts the real one.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, number)

    def _read(self, seconds: float) -> None:
        # Reading fails once the other end is closed.
        with contextlib.suppress(OSError):
            while select.select([self._terminal], [], [], seconds)[0]:
                if not (more := os.read(self._terminal, 65536)):
                    break
                self._printed += more
                seconds = 0
        shown = re.findall(rb"\r([^\r\n\x1b]+)", self._printed[-4096:])
        if not shown:
            return
        self.stage = shown[-1].decode(errors="replace")
        if bar := re.fullmatch(r"\[[# ]*\] ((\d+) of (\d+) frames)", self.stage):
            self.stage, self.progress = bar[1], int(bar[2]) / max(int(bar[3]), 1)

    def _reason(self, status: int) -> str:
        text = self._printed.decode(errors="replace")
        if ERROR_PREFIX in text:
            return " ".join(text.partition(ERROR_PREFIX)[2].splitlines()).strip()
        ending = f"was ended by signal {-status}" if status < 0 else f"ended with status {status}"
        last = text.rpartition(ERASE_LINE)[2].strip().splitlines()[-1:]
        return ": ".join([f"pliant {ending}", *last])
