"""Converts rigged files to each format with rigs, and compares how Blender plays them and the originals.

Every import has default settings. The names of joints, shapes and clips have to be the same, and what is
played has to lie within 1e-4 of the original's diagonal. Nothing is aligned first, so that also checks size
and uprightness. Vertices are compared, or joints where either file has no mesh.
"""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from blender_session import Blender, BlenderError, Contents, Played, Points
from scipy.spatial import KDTree

BUILD = Path(__file__).resolve().parent.parent / "build"
FORMATS = ("glb", "vrm", "fbx", "usdc", "bvh")
#: These hold their clips one after another, without names that Blender reads.
TIMELINES = ("usdc", "bvh")
TOLERANCE = 1e-4


class Refusal(Exception):
    pass


@dataclass
class Result:
    file: Path
    format: str
    #: The furthest that a point is from the original's, over the diagonal.
    error: float = math.nan
    counts: str = ""
    faults: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        verdict = "; ".join(["FAILS: " + "; ".join(self.faults) if self.faults else "ok", *self.remarks])
        return f"{self.file.name:29} {self.format:6} {self.counts:19} {self.error:8.1e}  {verdict}"


HEAD = f"{'File':29} {'To':6} {'Joints/shapes/clips':19} {'Error':>8}"


def pliant(*arguments: object) -> str:
    """Only the Python package's command has USD."""
    words = [str(word) for word in arguments]
    has_usd = any(word.endswith(".usdc") for word in words)
    command = [sys.executable, "-m", "pliant"] if has_usd else [str(BUILD / "bin" / "pliant")]
    environment = {**os.environ, "PYTHONPATH": str(BUILD / "package")}
    done = subprocess.run([*command, *words], capture_output=True, text=True, env=environment)
    if done.returncode:
        raise Refusal(done.stderr.strip())
    return done.stdout


def last_line(error: Exception) -> str:
    return str(error).strip().splitlines()[-1]


def spread(count: int, most: int | None) -> list[int]:
    """Up to `most` numbers below `count`, evenly from the first to the last."""
    return sorted({round(n) for n in np.linspace(0, count - 1, min(count, most or count))})


def diagonal(points: Points) -> float:
    return float(np.linalg.norm(np.ptp(points, axis=0)))


def apart(a: Points, b: Points) -> float:
    """The furthest that a vertex of either is from the other in some frame, as formats reorder them."""
    if not a.size or not b.size:
        return math.inf
    return float(
        max(KDTree(p).query(q)[0].max() for x, y in zip(a, b, strict=True) for p, q in ((x, y), (y, x)))
    )


def differences(
    kind: str, wanted: Iterable[str], found: Iterable[str], spare: Iterable[str] = ()
) -> list[str]:
    """`spare` are names that may be there as well."""
    wanted, found = set(wanted), set(found)
    cases = (("lacks", wanted - found), ("adds", found - wanted - set(spare)))
    return [f"{verb} {len(names)} {kind}, such as {min(names)}" for verb, names in cases if names]


@dataclass
class Reference:
    """What some frames of each sampled clip should look like."""

    played: list[Played]
    remark: str = ""


class Check:
    """One original, and its outputs."""

    def __init__(
        self, blender: Blender, file: Path, folder: Path, clips: int | None, frames: int | None
    ) -> None:
        self.blender, self.file, self.folder = blender, file, folder
        self.clips: list[str] = json.loads(pliant("info", file, "--json"))["clips"]
        # An FBX output states the rate that the clips were made at.
        self.fps = blender.load(self.converted("fbx")).fps
        try:
            self.contents, self.is_readable = blender.load(file), True
        except BlenderError:
            self.contents, self.is_readable = blender.load(self.converted("glb")), False

        keyed = [clip for clip in self.clips if clip in self.contents.clips]
        chosen = [keyed[c] for c in spread(len(keyed), clips)]
        # An FBX take starts with its keys, and any other clip at 0.
        spans = {clip: self.contents.clips.get(clip, (0, 0)) for clip in self.clips}
        starts = {clip: span[0] if file.suffix == ".fbx" else 0 for clip, span in spans.items()}
        self.lengths = {clip: spans[clip][1] - starts[clip] for clip in self.clips}
        #: The frames of each clip that are compared. No clip stands for the rest pose.
        self.frames: dict[str | None, list[int]] = {
            clip: spread(math.floor(self.lengths[clip] * self.fps + 1e-2) + 1, frames) for clip in chosen
        } or {None: [0]}
        self.own = Reference(self.play(starts, by_name=True))
        first = self.own.played[0]
        self.has_mesh = first.vertices.size > 0
        # A file without a skin has no bones in Blender. Its joints are the nodes that move.
        moving = [name for name, places in first.joints.items() if np.ptp(places, axis=0).any()]
        self.joints = self.contents.bones or ([] if self.has_mesh else moving)

    def converted(self, extension: str) -> Path:
        output = self.folder / f"converted.{extension}"
        if not output.exists():
            pliant("convert", self.file, "-o", output)
        return output

    def play(self, starts: dict[str, float], by_name: bool) -> list[Played]:
        """The chosen frames of the file that Blender has now."""
        return [
            self.blender.play(
                starts.get(clip or "", 0) + np.divide(frames, self.fps), clip if by_name else None
            )
            for clip, frames in self.frames.items()
        ]

    def frame_count(self, clip: str, fps: float) -> int:
        return math.ceil(self.lengths[clip] * fps - 1e-2) + 1

    def timeline(self, fps: float) -> dict[str, float]:
        """Where each clip starts: on the frame after the last one's last."""
        counts = [self.frame_count(clip, fps) for clip in self.clips]
        return dict(zip(self.clips, np.cumsum([0, *counts]) / fps, strict=False))

    def points_of(self, played: Played, by_vertices: bool) -> Points:
        return played.vertices if by_vertices else np.stack([played.joints[name] for name in self.joints], 1)

    def error_of(self, played: list[Played], reference: Reference, by_vertices: bool) -> float:
        pairs = [
            (self.points_of(ours, by_vertices), self.points_of(theirs, by_vertices))
            for ours, theirs in zip(played, reference.played, strict=True)
        ]
        gaps = [apart(a, b) if by_vertices else np.linalg.norm(a - b, axis=-1).max() for a, b in pairs]
        return float(max(gaps)) / diagonal(self.points_of(reference.played[0], self.has_mesh)[0])

    @cached_property
    def pliants(self) -> Reference | None:
        """Pliant's own frames of the original, if Blender fails to import it or plays it otherwise.

        The command gives no joints, so those are Blender's of the FBX, whose vertices have to agree.
        """
        if not self.has_mesh:
            return None
        # Frames keep their file's units and axes.
        source = self.file if self.file.suffix in (".glb", ".gltf", ".vrm") else self.converted("glb")
        self.blender.load(self.converted("fbx"))
        dense, played = self.play({}, by_name=True), []
        for (clip, frames), each in zip(self.frames.items(), dense, strict=True):
            choice = ("--clip", clip, "--fps", self.fps) if clip else ("--rest",)
            pliant("convert", source, *choice, "-o", self.folder / "frames.npy")
            ours = np.load(self.folder / "frames.npy").astype(float)
            # Those of a loop start at its first key.
            lead_in = self.frame_count(clip, self.fps) - len(ours) if clip else 0
            played.append(Played(ours[np.maximum(np.subtract(frames, lead_in), 0)], each.joints))
        gap = self.error_of(self.own.played, Reference(played), True)
        if self.is_readable and gap < TOLERANCE / 2:
            return None
        if self.error_of(dense, Reference(played), True) > TOLERANCE:
            played = [
                Played(ours.vertices, own.joints) for ours, own in zip(played, self.own.played, strict=True)
            ]
        why = f"plays the original {gap:.1e} from them" if self.is_readable else "cannot import the original"
        return Reference(played, f"against Pliant's own frames, as Blender {why}")

    def usd_spellings(self, found: Contents) -> dict[str, str]:
        """The original's names by those that Blender shows, where a USD path cannot hold them."""
        names, shown = {*self.joints, *self.contents.shapes}, {*found.bones, *found.shapes}
        spelt = {re.sub(r"\W|^(?=\d)", "_", name): name for name in names - shown}
        return {spelling: name for spelling, name in spelt.items() if spelling in shown}

    def compare_names(self, found: Contents, result: Result) -> None:
        wanted = self.contents
        joints = found.bones if wanted.bones else {*found.bones, *found.nodes} & {*self.joints}
        result.faults += differences("joints", self.joints, joints, spare=wanted.nodes)
        if result.format != "bvh":
            result.faults += differences("shapes", wanted.shapes, found.shapes)
        if result.format not in TIMELINES:
            result.faults += differences("clips", wanted.clips, found.clips)
        result.counts = f"{len(joints)}/{len(set(found.shapes))}/{len(found.clips)}"

    def compare(self, result: Result) -> None:
        found = self.blender.load(self.converted(result.format))
        respelt = self.usd_spellings(found) if result.format == "usdc" else {}
        if respelt:
            result.remarks.append(f"{len(respelt)} names are respelt for USD, such as {min(respelt)}")
            found.bones, found.shapes = (
                [respelt.get(n, n) for n in each] for each in (found.bones, found.shapes)
            )
        self.compare_names(found, result)
        if result.faults:
            return
        on_timeline = result.format in TIMELINES
        played = self.play(self.timeline(found.fps) if on_timeline else {}, by_name=not on_timeline)
        for each in played:
            each.joints = {respelt.get(name, name): places for name, places in each.joints.items()}
        by_vertices = self.has_mesh and result.format != "bvh"
        result.error = self.error_of(played, self.own, by_vertices)
        if (result.error > TOLERANCE or not self.is_readable) and self.pliants:
            result.error = self.error_of(played, self.pliants, by_vertices)
            result.remarks.append(self.pliants.remark)
        if not result.error <= TOLERANCE:
            result.faults.append("plays otherwise")


def check(
    blender: Blender,
    file: Path,
    formats: Iterable[str] = FORMATS,
    clips: int | None = 3,
    frames: int | None = 4,
) -> Iterator[Result]:
    """With None, all clips or frames are compared."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            original = Check(blender, file, Path(folder), clips, frames)
        except (BlenderError, Refusal) as error:
            yield Result(file, "any", faults=[last_line(error)])
            return
        for extension in formats:
            if extension == "bvh" and not original.joints:
                continue
            result = Result(file, extension)
            try:
                original.compare(result)
            except (BlenderError, Refusal) as error:
                result.faults.append(last_line(error))
            yield result


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev blender-check", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="by default, those in $PLIANT_TEST_DATA/rigs")
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    parser.add_argument("--all", action="store_true", help="every frame of every clip, and not 4 of 3")
    options = parser.parse_args()
    if not options.files and not os.environ.get("PLIANT_TEST_DATA"):
        parser.error("name some files, or set PLIANT_TEST_DATA")
    files = options.files or sorted(
        file for file in Path(os.environ["PLIANT_TEST_DATA"], "rigs").iterdir() if file.suffix != ".md"
    )
    print(HEAD)
    failures = 0
    with Blender() as blender:
        for file in files:
            for result in check(blender, file, options.formats, *((None, None) if options.all else ())):
                print(result, flush=True)
                failures += bool(result.faults)
    sys.exit(f"{failures} failed" if failures else 0)


if __name__ == "__main__":
    main()
