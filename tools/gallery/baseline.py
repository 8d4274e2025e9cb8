"""The scores of a few pairs, which a test holds."""

import json
from pathlib import Path

from gallery.measures import MEASURES, Scores
from gallery.row import Row

PATH = Path(__file__).with_name("baseline.json")
#: A score may move by this share of the way from its goal to its limit, or to itself if that is further.
SLACK = 0.1


def read_baseline() -> dict[str, Scores]:
    """A pair that is refused has no scores."""
    return dict(json.loads(PATH.read_text()))


def record(rows: list[Row]) -> None:
    held = read_baseline() | {row.name: row.scores for row in rows}
    PATH.write_text(
        "{\n" + ",\n".join(f"  {json.dumps(n)}: {json.dumps(s)}" for n, s in held.items()) + "\n}\n"
    )


def changes(held: Scores, scores: Scores) -> tuple[list[str], list[str]]:
    """What was lost, and what was gained."""
    lost = [f"{name} is no longer scored" for name in held if name not in scores]
    gained = [f"{name} is now scored" for name in scores if name not in held]
    for name in sorted(held.keys() & scores.keys()):
        measure, before, now = MEASURES[name], held[name], scores[name]
        if abs(now - before) > SLACK * max(abs(measure.limit - measure.goal), abs(before - measure.goal)):
            worse = measure.badness(now) > measure.badness(before)
            (lost if worse else gained).append(f"{name} went from {before} to {now}")
    return lost, gained
