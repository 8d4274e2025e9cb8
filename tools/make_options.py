"""Writes docs/options.md, from the tables of options in the module in build/package, to standard output."""

import sys
from collections.abc import Iterable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "build" / "package"))

from pliant import Job, _core

HEAD = """\
# Options

`tools/make_options.py` writes this page from the library's tables, which the command and Python read
too. In Python
and C++, an option such as `--max-distance` is spelled `max_distance`. A default is in brackets."""


def table(keywords: Iterable[_core.Keyword]) -> str:
    rows = ["| Option | Meaning |", "|---|---|"]
    for k in keywords:
        flag = k.name.upper() if k.is_positional else f"--{k.name.replace('_', '-')} {k.type}".strip()
        cells = (f"`{flag}`", k.help + (". Required" if k.is_required else ""))
        rows.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(rows)


if __name__ == "__main__":
    classes = {kind.command: kind.__name__ for kind in Job.__subclasses__()}
    parts = [HEAD, "## Every command", table(_core.common_keywords())]
    for command, purpose in _core.commands():
        parts += [f"## `{command}`", f"{purpose}. It is `{classes[command]}` in C++ and Python."]
        parts.append(table(_core.job_keywords(command)))
    parts += ["## `batch`", "Run a [file of jobs](batches.md).", table(_core.batch_keywords())]
    print("\n\n".join(parts))
