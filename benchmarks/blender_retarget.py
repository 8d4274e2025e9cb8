"""Times joints onto joints beside constraints that Blender bakes.

Pliant's time is the whole command's. Blender's is the same job from file to file, once it has started, and
then its bake alone. All are CPU seconds on one thread.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pliant
from blender_session import Blender
from common import DATA, PLIANT, Row, beside, fastest_times

SOURCE, TARGET = "rigs/mannequin-clips.glb", "rigs/man.glb"
ROUNDS = 5
#: In metres. Copied rotations are nearly what Pliant gives on one skeleton.
SAME_PLACE = 0.03


def rows(folder: Path) -> Iterator[Row]:
    if DATA is None:
        return
    words = ["--poses", DATA / SOURCE, "--clip", "all", "--target", DATA / TARGET, "--threads", "1"]
    # Blender only copies the rotations.
    words += ["--no-contact", "--no-ground"]
    command = [str(word) for word in (PLIANT, "transfer", *words, "--backend", "cpu", "-qo", "out.glb")]
    ours = fastest_times(folder, {"pliant": command}, ROUNDS)["pliant"].cpu
    result = pliant.read_asset(folder / "out.glb")
    with Blender(one_thread=True) as blender:
        baked = blender.call(
            "retarget", DATA / SOURCE, DATA / TARGET, "pelvis", folder.resolve() / "baked.glb"
        )
    if len(pliant.read_asset(folder / "baked.glb").clips) != len(result.clips):
        raise RuntimeError("Blender did not export every clip")
    gap = 0.0
    for clip in result.clips:
        world = result.skeleton.world(result.sample(clip, 0))
        for name, place in baked["first_frames"][clip.name].items():
            gap = max(gap, float(np.linalg.norm(world[result.skeleton.find(name), :3, 3] - place)))
    if not gap < SAME_PLACE:
        raise RuntimeError(f"Blender's bake has a joint {gap:.3f} m from Pliant's")
    case = f"the mannequin's {len(result.clips)} clips onto the man, {baked['frames']} frames"
    for peer, part in (("Blender", "whole"), ("Blender's bake alone", "bake")):
        yield beside(peer, "Joints onto joints", case, 66, baked[part], ours, gap_to_peer=gap)
