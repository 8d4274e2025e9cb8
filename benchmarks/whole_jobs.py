"""The jobs that users wait for, from file to file and by stage, on each backend that the machine has.

The characters are those of PLIANT_TEST_DATA, or else generated. PLIANT_BASELINE may name the command of
another build, which is then timed in turns with this one.
"""

import json
import os
import resource
import shutil
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from common import DATA, PLIANT, Row

EMULATED = PLIANT.with_name("pliant-emulated")
ROUNDS = 3
PLAIN = ("--no-contact", "--no-ground")
CAST = ("woman", "man", "zombie", "stout-rabbit", "a-pose", "avatar", "mixamo-xbot", "witch")

Words = list[str | Path]


@dataclass(frozen=True)
class Inputs:
    library: Path
    #: One clip of the library.
    clip: str
    #: Bare meshes.
    cast: list[Path]

    def transfer(self, clip: str, people: int, *more: str) -> Words:
        return ["--poses", self.library, "--clip", clip, "--target", *self.cast[:people], *more]


def pliant(folder: Path, *words: str | Path, program: str | Path = PLIANT, **variables: str) -> None:
    subprocess.run([program, *words, "--quiet"], cwd=folder, check=True, env={**os.environ, **variables})


def inputs(folder: Path) -> Inputs:
    if DATA is None:
        pliant(folder, "example", "people", "-o", ".")
        return Inputs(folder / "dancer.glb", "clap-1", sorted(folder.glob("person-*.obj")))
    for name in CAST:
        pliant(folder, "convert", DATA / "rigs" / f"{name}.glb", "--rest", "-o", f"{name}.obj")
    return Inputs(
        DATA / "rigs/mannequin-clips.glb", "Fighting Right Jab", [folder / f"{name}.obj" for name in CAST]
    )


def jobs(folder: Path) -> Iterator[tuple[str, Words]]:
    if DATA is not None:
        rest = DATA / "heads/arkit/Neutral.obj"
        shapes = sorted(set(rest.parent.glob("*.obj")) - {rest})
        head = DATA / "faces/ict/identity000.obj"
        yield (
            "ARKit's shapes onto an ICT head",
            ["--source", rest, "--blendshapes", "--poses", *shapes, "--target", head],
        )
    people = inputs(folder)
    for what, clip in (("One clip", people.clip), ("37 clips", "all")):
        yield f"{what} onto a bare human, with no contact or ground", people.transfer(clip, 1, *PLAIN)
        yield f"{what} onto a bare human", people.transfer(clip, 1)
    yield "37 clips onto a bare human, with --bones 40", people.transfer("all", 1, "--bones", "40")
    yield "37 clips onto 8 bare people", people.transfer("all", 8)
    yield "The same again, from a cache folder", people.transfer("all", 8, "--cache-folder", "kept")


def ways() -> dict[str, Words]:
    """Each way to run a job, as the start of a command."""
    one = ["--backend", "cpu", "--threads", "1"]
    ours: Words = [PLIANT, "transfer"]
    found: dict[str, Words] = {"cpu, one thread": [*ours, *one], "cpu": [*ours, "--backend", "cpu"]}
    devices = json.loads(subprocess.check_output([PLIANT, "devices", "--json"]))
    if any(device["backend"] == "cuda" and device["available"] for device in devices):
        found["cuda"] = [*ours, "--backend", "cuda"]
    if baseline := os.environ.get("PLIANT_BASELINE"):
        found["the baseline, one thread"] = [baseline, "transfer", *one]
    return found


def timed(folder: Path, command: Words) -> Row | None:
    """Nothing if the command is refused, as an earlier build may do."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    (folder / "out").mkdir()
    start = time.perf_counter()
    done = subprocess.run(
        [*command, "-o", "out/{target}.glb", "--report", "out/report.json", "-q"], cwd=folder
    )
    seconds = time.perf_counter() - start
    if done.returncode == 2 and command[0] != PLIANT:
        return None
    done.check_returncode()
    return {
        "seconds": seconds,
        "stages": json.loads((folder / "out/report.json").read_text()).get("stages", []),
    }


def rows(folder: Path) -> Iterator[Row]:
    """The fastest of several rounds, once the result has passed its verification."""
    commands = ways()
    for job, words in jobs(folder):
        for name in commands.keys() & {"cpu", "cuda"}:
            timed(folder, [*commands[name], *words, "--verify"])
        rounds = [[timed(folder, [*command, *words]) for command in commands.values()] for _ in range(ROUNDS)]
        for name, runs in zip(commands, zip(*rounds, strict=True), strict=True):
            if None not in runs:
                yield {"job": job, "on": name, **min(runs, key=lambda run: run["seconds"])}


def cpu_seconds(folder: Path, *words: str | Path, program: Path = PLIANT, **variables: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    pliant(folder, *words, program=program, **variables)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def host_share(folder: Path) -> Iterator[Row]:
    """What a GPU would leave to the host of 37 clips with --bones 40, at two rates of frames."""
    if not EMULATED.exists():
        return
    job = ["transfer", *inputs(folder).transfer("all", 1, *PLAIN, "--bones", "40"), "--threads", "1"]
    for fps in ("30", "300"):
        words = [*job, "--fps", fps, "-o", "out.glb", "--report", "report.json", "--backend"]
        cpu = cpu_seconds(folder, *words, "cpu")
        both = cpu_seconds(folder, *words, "cuda", program=EMULATED, PLIANT_EMULATOR_COUNTERS="counters.json")
        counters = json.loads((folder / "counters.json").read_text())
        yield {
            "frames": json.loads((folder / "report.json").read_text())["frames"],
            "cpu": cpu,
            "host": both - counters["emulated_seconds"],
            "up": counters["uploaded_bytes"],
            "down": counters["downloaded_bytes"],
        }
