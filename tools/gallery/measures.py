"""The scores, and how good each has to be. docs/gallery.md gives their methods."""

from dataclasses import dataclass

#: Each measure that applies to a pair, in its unit.
Scores = dict[str, float]
GRADES = ("good", "passable", "wrong")


@dataclass(frozen=True)
class Measure:
    meaning: str
    unit: str
    #: Within this, an animator would leave it alone.
    goal: float
    #: Past this, anyone would see it.
    limit: float

    def badness(self, value: float) -> float:
        """Rises as the value gets worse, and is 0 at the goal and 1 at the limit."""
        return (value - self.goal) / (self.limit - self.goal)

    def grade(self, value: float) -> str:
        return "good" if self.badness(value) <= 0 else "passable" if self.badness(value) <= 1 else "wrong"


MEASURES = {
    "truth": Measure("Distance from the true poses, over the height", "%", 1.5, 3),
    "limbs": Measure("Angle between a limb or the trunk and the source's", "°", 8, 15),
    "follows": Measure("Likeness of a creature's motion to the source's", "%", 70, 50),
    "inside": Measure("Forearms and hands that are inside the body", "%", 3, 10),
    "touches": Measure("The source's contacts of a hand that the result has too", "%", 90, 50),
    "alone": Measure("How far contact moves a pose that touches nothing, over the height", "%", 0.5, 5),
    "jerk": Measure("Jerk, over that with neither contact nor the floor", "%", 150, 300),
    "floor": Measure("Sinking under the floor or hovering over it, over the height", "%", 0.5, 3),
    "slide": Measure("Drift of a planted foot, over the height", "%", 1, 5),
    "fingers": Measure("Curl of the straightest finger in a fist, over the source's", "%", 85, 70),
    "stretch": Measure("Stretch of a hard part, over its length", "%", 2, 5),
    "lopsided": Measure("Left against right in a symmetric clip, over the height", "%", 0.5, 2),
    "blink": Measure("How much of an eye shows in a blink", "%", 5, 15),
    "mirror": Measure("Left against right in a face, over the motion", "%", 5, 25),
    "lids": Measure("New creases in a blink, over the distance between the eyes", "%", 20, 40),
    "creases": Measure("New creases when the mouth moves, over the distance between the eyes", "%", 50, 100),
    "moves": Measure("How far the jaw and the smile go, over the source's", "%", 70, 40),
}


def verdict(scores: Scores) -> str:
    """The worst grade."""
    return max((MEASURES[name].grade(value) for name, value in scores.items()), key=GRADES.index)


def in_units(values: dict[str, float | None]) -> Scores:
    """Shares become percentages, and what does not apply is left out."""
    return {
        name: round(float(value) * (100 if MEASURES[name].unit == "%" else 1), 2)
        for name, value in values.items()
        if value is not None
    }
