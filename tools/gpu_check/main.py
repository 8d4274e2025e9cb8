"""Checks and times Pliant on this machine's GPU in nine minutes at most, and leaves one archive.

Exit status: 0 if no step failed or timed out, 1 if one did, 2 for bad usage, and 3 if there is no GPU.
"""

import argparse
import fnmatch
import io
import json
import os
import signal
import sys
import tarfile
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from gpu_check.steps import Step, steps
from gpu_check.task import FULL, PLIANT, SHORT, Failed, Json, Skipped, Task, signals_received

#: Nine minutes, less what it takes to stop the last step and save it.
TOTAL_SECONDS = 535.0
#: For finding out whether there is a GPU.
PROBE_SECONDS = 20.0
#: A step may take this many times its share, if the steps before it have left that much.
STRETCH = 3
#: A longer log loses its middle, so that all of them together stay within a few MiB.
LOG_BYTES = 200_000


def limit_of(step: Step, later: Sequence[Step], left: float, asked: float | None) -> float:
    """A step never takes the later ones' shares, unless a limit was asked for."""
    if asked is not None:
        return min(asked, left)
    return min(STRETCH * step.share, max(left - sum(each.share for each in later), step.share), left)


class Archive:
    """results.json and a log for each step. It is replaced whole, so a kill never leaves half of one."""

    def __init__(self, path: Path, results: Json) -> None:
        self.path = path
        self.results = results
        self.logs: dict[str, bytes] = {}

    def add_log(self, name: str, log: bytes) -> None:
        if len(log) > LOG_BYTES:
            log = log[: LOG_BYTES // 2] + b"\n[...]\n" + log[-LOG_BYTES // 2 :]
        self.logs[f"logs/{name}.txt"] = log

    def save(self) -> None:
        unfinished = self.path.with_name(self.path.name + ".part")
        with tarfile.open(unfinished, "w:gz") as tar:
            for name, content in {
                "results.json": json.dumps(self.results, indent=1).encode(),
                **self.logs,
            }.items():
                member = tarfile.TarInfo(name)
                member.size, member.mtime = len(content), int(time.time())
                tar.addfile(member, io.BytesIO(content))
        unfinished.replace(self.path)


def describe_machine(task: Task) -> Json:
    """Raises `Failed`, with the reason, if there is no GPU to check."""
    printed = task.scratch / "machine.json"
    task.run(PLIANT, "bench", "--short", "--job", "new-creature", "--json", output=printed)
    machine = json.loads(printed.read_bytes())
    gpus = [device for device in machine["devices"] if device["backend"] == "cuda"]
    if not any(gpu["available"] for gpu in gpus):
        raise Failed(gpus[0]["description"])
    return {
        **{key: machine[key] for key in ("commit", "driver", "devices")},
        "emulated": gpus[0]["emulated"],
        "python": sys.version.split()[0],
    }


def carry_out(step: Step, task: Task) -> Json:
    start = time.monotonic()
    status, reason = "passed", ""
    try:
        step.work(task)
    except Failed as failure:
        status, reason = failure.status, str(failure)
    except Exception as error:  # A full disk, or a tool that prints something new, also loses only this step.
        status, reason = Failed.status, f"{type(error).__name__}: {error}"
    return {"status": status, "reason": reason, "seconds": time.monotonic() - start, **task.result}


def parse_options() -> argparse.Namespace:
    names = sorted({step.name for emulated in (False, True) for step in steps(emulated)})

    def pattern(text: str) -> str:
        if not fnmatch.filter(names, text):
            raise argparse.ArgumentTypeError(f"no step is named {text}; there are {', '.join(names)}")
        return text

    def limit(text: str) -> tuple[str, float]:
        name, _, seconds = text.partition("=")
        if not float(seconds) > 0:
            raise ValueError(text)
        return pattern(name), float(seconds)

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("-o", "--output", type=Path, default=Path("gpu-check.tar.gz"), help="the archive (%(default)s)")
    add("--only", nargs="+", type=pattern, default=["*"], metavar="STEP", help="such as selftest 'bench-*'")
    add("--limit", nargs="+", type=limit, default=[], metavar="STEP=SECONDS", help="other time limits")
    add("--short", action="store_true", help="tiny sizes, which show only that each step works")
    options = parser.parse_args()
    if options.output.is_dir() or not os.access(options.output.parent, os.W_OK):
        parser.error(f"{options.output}: cannot be written")
    return options


def check(options: argparse.Namespace, scratch: Path) -> int:
    start = time.monotonic()
    sizes = SHORT if options.short else FULL
    try:
        machine = describe_machine(Task(sizes, scratch, start + PROBE_SECONDS))
    except (Failed, OSError) as reason:
        print(f"gpu-check: no GPU can be used: {reason}", file=sys.stderr)
        return 3

    chosen = [s for s in steps(machine["emulated"]) if any(fnmatch.fnmatch(s.name, p) for p in options.only)]
    entries: list[Json] = [{"name": step.name, "status": "not run"} for step in chosen]
    archive = Archive(options.output, {"version": 1, **machine, "short": options.short, "steps": entries})
    for index, (step, entry) in enumerate(zip(chosen, entries, strict=True)):
        asked = next((seconds for name, seconds in options.limit if fnmatch.fnmatch(step.name, name)), None)
        limit = limit_of(step, chosen[index + 1 :], start + TOTAL_SECONDS - time.monotonic(), asked)
        if limit <= 0:
            break
        task = Task(sizes, scratch, time.monotonic() + limit)
        entry.update(status="interrupted", limit=limit)
        archive.save()
        try:
            entry.update(carry_out(step, task))
        finally:
            archive.add_log(step.name, bytes(task.log))
            archive.save()
        print(f"{entry['status']:<10}{step.name:<22}{entry['seconds']:6.1f} s  {entry['reason']}", flush=True)
    archive.save()
    print(f"wrote {options.output} after {time.monotonic() - start:.0f} s")
    return 0 if all(entry["status"] in ("passed", Skipped.status) for entry in entries) else 1


def main() -> int:
    options = parse_options()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals_received.append(received))
    with tempfile.TemporaryDirectory(prefix="gpu-check-", ignore_cleanup_errors=True) as scratch:
        return check(options, Path(scratch))
