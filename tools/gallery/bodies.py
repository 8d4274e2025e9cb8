"""Scores and views of a body's result. Without a result, the views show what the job was given."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from gallery.character import Array, Character, Unscorable
from gallery.contact_scores import jerk, kept_contacts, needless_motion
from gallery.files import read_character
from gallery.floor_scores import floor_error, foot_slide
from gallery.geometry import diagonal, length
from gallery.limb_scores import curls, finger_curl, limb_angle, share_inside
from gallery.measures import Scores, in_units
from gallery.motion import Motion, on_target, paired_times, play
from gallery.pairs import Body, Poses
from gallery.pictures import HARD, RESULT, SOURCE, TRUTH, Figure, View
from gallery.surface_scores import distance, likeness, lopsidedness, stretch
from gallery.truth import copy_rotations


def _spread(count: int) -> list[int]:
    return [int(count * share) for share in (0.15, 0.45, 0.75)]


def _unmoved(source: Motion, target: Character) -> list[View]:
    still = Motion(target, target.rest[None].repeat(len(source.frames), 0))
    return [
        View(
            "Source, and target at rest",
            [Figure.of(source, SOURCE), Figure.of(still, RESULT)],
            [len(source.frames) // 2],
        )
    ]


def _limb(motion: Motion, figure: Figure, role: str) -> Array:
    """A figure's vertices from a joint on, without what a hand holds."""
    if figure.nodes is None:
        return np.asarray(motion.limb(role) - motion.limb("prop" + role[-2:]) > 0.5)
    return np.asarray(motion.character.below(motion.joints[role])[figure.nodes])


def _close_ups(motions: list[Motion], figures: list[Figure]) -> Iterator[View]:
    """Each hand alone, where the source's is most curled; and the head."""
    shown = list(zip(motions, figures, strict=True))
    for word, side in (("Left", "l"), ("Right", "r")):
        bends = sum(length(curl) for finger, curl in curls(motions[0]).items() if finger.endswith(side))
        arms = [figure.only(_limb(motion, figure, f"forearm.{side}")) for motion, figure in shown]
        yield View(
            f"{word} hand", arms, [int(np.argmax(bends))], [_limb(*each, f"hand.{side}") for each in shown]
        )
    yield View("Head", figures, [len(motions[0].frames) // 2], [_limb(*each, "head") for each in shown])


def _floor_of(motion: Motion, figure: Figure) -> float:
    """The level that is scored. A skeleton has no mesh at rest to stand on it."""
    rest = motion.character.rest if len(motion.character.points) else figure.frames
    return float(rest[..., 1].min())


def _views(pair: Body, motions: list[Motion]) -> list[View]:
    source, result = motions[:2]
    figures = [
        Figure.of(motion, color) for motion, color in zip(motions, (SOURCE, RESULT, TRUTH), strict=False)
    ]
    figures[1].colors[pair.hard(result.character)] = HARD
    caption = "Source, result and truth" if pair.same_skeleton else "Source and result"
    standing = [
        figure.on_floor(_floor_of(motion, figure)) for motion, figure in zip(motions, figures, strict=True)
    ]
    whole = View(caption, figures if pair.legs == 0 else standing, _spread(len(source.frames)))
    if pair.legs is not None:
        return [replace(whole, azimuth=60, elevation=10 if pair.legs else 30)]
    return [whole, *_close_ups(motions[:2], figures[:2])]


def score_body(
    pair: Body,
    source: Motion,
    result: Motion,
    truth: Motion | None,
    times: Array,
    plain: Motion | None = None,
) -> Scores:
    """Contact has to leave the copied pose, so the likeness to that is judged on `plain`, which has none."""
    copied = plain or result
    target, legs = result.character, 2 if pair.legs is None else pair.legs
    values = {
        "stretch": stretch(target, result.frames, pair.hard(target)),
        "lopsided": lopsidedness(source, result),
    }
    if truth:
        values["truth"] = distance(target, copied.frames, truth.frames) / result.height
    if pair.legs is None:
        kept = kept_contacts(source, result)
        values |= {
            "limbs": limb_angle(source, copied),
            "inside": share_inside(result),
            "touches": kept.mean() if len(kept) else None,
            "alone": needless_motion(source, plain, result, times) if plain else None,
            "fingers": finger_curl(source, result),
        }
    else:
        values["follows"] = likeness(source, result)
    if legs:
        values |= {"floor": floor_error(source, result), "slide": foot_slide(source, result, times, legs)}
    return in_units(values)


def judge_body(
    pair: Body, data: Path, output: Character | None, again: Callable[..., Character]
) -> tuple[Scores, list[View]]:
    """`again` runs the job with more options."""
    clip, target = read_character(data / pair.source, pair.clip), read_character(data / pair.target)
    if output is None:
        return {}, _unmoved(play(clip, clip.clip.times[[len(clip.clip.times) // 2]]), target)
    source_times, times = paired_times(clip, output)
    source = play(clip, source_times)

    def motion_of(played: Character) -> Motion:
        return Motion(target, on_target(np.array([played.pose(time) for time in times]), played, target))

    result = motion_of(output)
    truth = copy_rotations(source, target, pair.other_axes) if pair.same_skeleton else None
    scores = score_body(
        pair, source, result, truth, times, motion_of(again("--no-contact")) if pair.legs is None else None
    )
    if pair.legs != 0:
        keys = output.clip.times
        scores |= in_units({"jerk": jerk(output, keys) / jerk(again("--no-contact", "--no-ground"), keys)})
    return scores, _views(pair, [source, result, *([truth] if truth else [])])


def judge_poses(pair: Poses, data: Path, output: Character | None) -> tuple[Scores, list[View]]:
    source, truth = (
        Motion(read_character(data / rest), np.array([read_character(data / name).points for name in poses]))
        for rest, poses in ((pair.source, pair.poses), (pair.target, pair.truth))
    )
    target = truth.character
    if output is None:
        return {}, _unmoved(source, target)
    if not output.clip.tracks or len(output.clip.times) != len(pair.poses):
        raise Unscorable("the result does not have a frame for each pose")
    result = Motion(
        target, on_target(np.array([output.pose(time) for time in output.clip.times]), output, target)
    )
    for motion in (source, result, truth):
        motion.frames -= motion.frames.mean(1, keepdims=True)
    figures = [Figure.of(source, SOURCE), Figure.of(result, RESULT), Figure.of(truth, TRUTH)]
    values: dict[str, float | None] = {
        "truth": distance(target, result.frames, truth.frames) / diagonal(target.rest)
    }
    return in_units(values), [View("Source, result and truth", figures, _spread(len(pair.poses)), azimuth=60)]
