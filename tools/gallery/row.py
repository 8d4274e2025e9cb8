"""Runs one pair's job, and judges what it wrote."""

import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from gallery.bodies import judge_body, judge_poses
from gallery.character import Character, Unscorable
from gallery.files import read_character
from gallery.heads import judge_head, shape_files
from gallery.measures import Scores, verdict
from gallery.obj import write_obj
from gallery.pairs import Body, Head, Pair
from gallery.pictures import View, draw

#: The status with which the command turns its input down.
REFUSED = 2


@dataclass(frozen=True)
class Setting:
    data: Path
    folder: Path
    program: Path
    emulated: Path
    pictures: bool = True


@dataclass
class Row:
    name: str
    is_head: bool
    command: list[str]
    #: A grade; or refused, failed or skipped, with a message.
    verdict: str = "skipped"
    message: str = ""
    warnings: list[str] = field(default_factory=list)
    scores: Scores = field(default_factory=dict)
    seconds: float = 0
    #: Each file's caption.
    pictures: dict[str, str] = field(default_factory=dict)

    @property
    def is_silently_wrong(self) -> bool:
        return self.verdict == "wrong" and not self.warnings


def _stripped(path: Path, folder: Path) -> Path:
    target, bare = read_character(path), folder / f"{path.stem}.obj"
    owners = target.parts[target.triangles[:, 0]]
    groups = {name.replace(" ", "_"): target.triangles[owners == name] for name in dict.fromkeys(owners)}
    write_obj(bare, target.rest, groups)
    return bare


def _inputs(pair: Pair, data: Path, folder: Path) -> list[str | Path]:
    """Only what to transfer onto what, and no option that says how."""
    if isinstance(pair, Head):
        poses = shape_files(pair.source, data)
        markers: list[str | Path] = ["--markers", data / pair.markers] if pair.markers else []
        return [
            "--source",
            data / pair.source.neutral,
            "--poses",
            *poses,
            "--blendshapes",
            "--target",
            data / pair.target,
            *markers,
        ]
    if isinstance(pair, Body):
        target = _stripped(data / pair.target, folder) if pair.bare else data / pair.target
        clip = ["--clip", pair.clip] if pair.clip else []
        return ["--poses", data / pair.source, *clip, "--target", target]
    return [
        "--source",
        data / pair.source,
        "--poses",
        *(data / name for name in pair.poses),
        "--target",
        data / pair.target,
    ]


def _judge(
    pair: Pair, data: Path, output: Character | None, again: Callable[..., Character]
) -> tuple[Scores, list[View]]:
    if isinstance(pair, Head):
        return judge_head(pair, data, output)
    return (
        judge_body(pair, data, output, again) if isinstance(pair, Body) else judge_poses(pair, data, output)
    )


def run_pair(pair: Pair, setting: Setting) -> Row:
    folder = setting.folder / pair.name
    folder.mkdir(parents=True, exist_ok=True)
    output = folder / "result.glb"
    output.unlink(missing_ok=True)
    emulated = isinstance(pair, Body) and pair.emulated
    program, backend = (setting.emulated, ["cuda", "--verify"]) if emulated else (setting.program, ["cpu"])
    command = [
        str(word)
        for word in (
            program,
            "transfer",
            *_inputs(pair, setting.data, folder),
            "-o",
            output,
            "--backend",
            *backend,
        )
    ]

    def short(text: str) -> str:
        return text.replace(f"{setting.data}/", "").replace(f"{folder}/", "")

    def again(*options: str) -> Character:
        other = folder / "other.glb"
        words = [str(other) if word == str(output) else word for word in command]
        subprocess.run([*words, *options], capture_output=True, check=True)
        return read_character(other)

    row = Row(pair.name, isinstance(pair, Head), [program.name, *map(short, command[1:])])
    if emulated and not program.exists():
        row.message = "this build has no emulator, which needs the CUDA Toolkit"
        return row
    started = time.perf_counter()
    job = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    row.seconds = round(time.perf_counter() - started, 2)
    lines = short(job.stderr).splitlines()
    row.warnings = [line.removeprefix("warning: ") for line in lines if line.startswith("warning: ")]
    try:
        row.scores, views = _judge(
            pair, setting.data, None if job.returncode else read_character(output), again
        )
    except Unscorable as error:
        row.verdict, row.message = "failed", str(error)
        return row
    if job.returncode:
        row.verdict = "refused" if job.returncode == REFUSED else "failed"
        row.message = lines[-1] if lines else f"status {job.returncode}"
    else:
        row.verdict = verdict(row.scores)
    for number, view in enumerate(views if setting.pictures else []):
        draw(view, folder / f"{number}.png", setting.program)
        row.pictures[f"{pair.name}/{number}.png"] = view.caption
    return row
