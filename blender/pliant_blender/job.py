"""What the jobs share: a folder of files, and one run of the command."""

import json
import re
import struct
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from .command import Command
from .errors import JobError
from .result import Result
from .settings import find_program
from .snapshot import Snapshot

# No name from the scene is ever part of a path or an argument.
SOURCE, TARGET, OUTPUT, REPORT = "source.glb", "target.glb", "result.glb", "report.json"
#: Warnings about other programs that might open the output, which only the add-on reads.
ABOUT_THE_FILE = re.compile(rf"{re.escape(OUTPUT)}: .*(web viewers|glTFast|overload a viewer)")


class Job(ABC):
    """The scene is only read until `finish`. Between the steps, a job holds nothing of Blender's."""

    target: Snapshot

    def __init__(self) -> None:
        self.warnings: list[str] = []
        #: What the user calls each of the files.
        self.names: dict[str, str] = {}
        self.command: Command | None = None
        self._folder = tempfile.TemporaryDirectory(prefix="pliant-")
        self.folder = Path(self._folder.name)

    @abstractmethod
    def prepare(self, context: Any) -> list[str]:
        """Sets `target`, writes the inputs, and returns the arguments that name them."""

    @abstractmethod
    def apply(self, context: Any, result: Result) -> str:
        """Reads all that it needs of the result, changes the scene, and says what it did."""

    def start(self, context: Any) -> None:
        program = find_program(context)
        context.view_layer.update()
        arguments = [*self.prepare(context), "--output", OUTPUT, "--report", REPORT]
        self.names |= dict.fromkeys((TARGET, OUTPUT), self.target.name)
        self.command = Command(program, arguments, self.folder)

    def poll(self, seconds: float = 0) -> bool:
        """Whether the result is ready."""
        assert self.command
        try:
            return self.command.poll(seconds)
        except JobError as error:
            raise JobError(self.with_names(str(error))) from None

    def finish(self, context: Any) -> str:
        try:
            warnings = json.loads((self.folder / REPORT).read_bytes())["warnings"]
            result = Result(self.folder / OUTPUT, self.target)
        except (FileNotFoundError, KeyError, TypeError, ValueError, struct.error) as error:
            raise JobError("pliant left no result that this add-on can read") from error
        shown = [each.partition("; --report ")[0] for each in warnings if not ABOUT_THE_FILE.match(each)]
        self.warnings += map(self.with_names, shown)
        context.view_layer.update()
        return self.apply(context, result)

    def close(self) -> None:
        if self.command:
            self.command.close()
            self.command = None
        self._folder.cleanup()

    def with_names(self, text: str) -> str:
        """A message of the command's, with objects in place of files."""
        return re.sub("|".join(map(re.escape, self.names)), lambda file: self.names[file[0]], text)
