"""Each of the gallery's measures gives a known answer on a generated figure, and catches a planted fault."""

from dataclasses import replace

import numpy as np
import pytest
from gallery import face_scores, floor_scores, limb_scores, surface_scores
from gallery.character import Character
from gallery.joints import find_joints
from gallery.measures import MEASURES, verdict
from gallery.motion import Motion
from gallery.truth import copy_rotations
from scipy import sparse
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

CUBE = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5
SIDES = ConvexHull(CUBE).simplices
SIDES = np.array([t if np.linalg.det(CUBE[t]) > 0 else t[::-1] for t in SIDES])
TIMES = np.arange(5) / 10


def figure(legs=1.0):
    """In a T, with a box on each joint. With legs of 1 it is 2 high."""
    rows = [
        ("hips", None, (0, legs, 0), (0, 0.3, 0), (0.4, 0.6, 0.3)),
        ("head", "hips", (0, 0.7, 0), (0, 0.15, 0), (0.3,) * 3),
    ]
    for side, x in (("l", 1), ("r", -1)):
        parent = "hips"
        for name, offset, size in (
            ("upperarm", (0.25, 0.5), 0.3), ("lowerarm", (0.3, 0), 0.3), ("hand", (0.3, 0), 0.1),
            ("index_01", (0.1, 0), 0.04), ("index_02", (0.04, 0), 0.04), ("index_03", (0.04, 0), 0.04),
        ):  # fmt: skip
            rows.append(
                (
                    f"{name}_{side}",
                    parent,
                    (x * offset[0], offset[1], 0),
                    (x * size / 2, 0, 0),
                    (0.9 * size, 0.02, 0.02),
                )
            )
            parent = rows[-1][0]
        bone = (0, -0.2 * legs, 0), (0.1, 0.35 * legs, 0.1)
        rows.append((f"thigh_{side}", "hips", (0.1 * x, 0, 0), *bone))
        rows.append((f"calf_{side}", f"thigh_{side}", (0, -0.45 * legs, 0), *bone))
        rows.append(
            (
                f"foot_{side}",
                f"calf_{side}",
                (0, -0.45 * legs, 0),
                (0, -0.05 * legs, 0.05),
                (0.1, 0.1 * legs, 0.2),
            )
        )
    names, parents, offsets, middles, sizes = map(list, zip(*rows, strict=True))
    body = Character.skeleton(names, [names.index(p) if p else -1 for p in parents], np.array(offsets, float))
    world = body.world()
    return replace(
        body,
        points=((world[:, :3, 3] + middles)[:, None] + CUBE * np.array(sizes)[:, None]).reshape(-1, 3),
        triangles=(8 * np.arange(len(names))[:, None, None] + SIDES).reshape(-1, 3),
        parts=np.repeat(names, 8),
        bones=np.arange(len(names)),
        inverse_binds=np.linalg.inv(world),
        weights=sparse.csr_array(np.eye(len(names)).repeat(8, 0)),
    )


BODY = figure()


def posed(body=BODY, travel=(0, 0, 0), **turns):
    """Five frames with these rotation vectors in degrees. `travel` moves them all, or has a row for each."""
    rotation, worlds = body.rotation.copy(), []
    for name, turn in turns.items():
        rotation[body.names.index(name)] = Rotation.from_rotvec(turn, degrees=True).as_quat()
    for shift in np.broadcast_to(travel, (len(TIMES), 3)):
        worlds.append(replace(body, rotation=rotation).world())
        worlds[-1][:, :3, 3] += shift
    return Motion.of_skeleton(body, np.array(worlds))


def seen(motion):
    """As a result is: only its vertices."""
    return Motion(motion.character, motion.frames)


def test_the_truth_copies_rotations_and_scales_travel_by_the_hips():
    short, turns = figure(legs=0.5), {"upperarm_l": (0, 20, -70), "calf_r": (50, 0, 0), "hips": (0, 30, 0)}
    source = posed(travel=(0.4, -0.2, 2), **turns)
    expected = posed(short, (0.2, -0.1, 1), **turns).frames
    np.testing.assert_allclose(copy_rotations(source, short).frames, expected, atol=1e-9)

    world = short.world()
    world[:, :3, :3] = Rotation.random(len(world), random_state=1).as_matrix()
    local = np.linalg.inv(np.vstack([world, [np.eye(4)]])[short.parents]) @ world
    twisted = replace(
        short,
        translation=local[:, :3, 3],
        rotation=Rotation.from_matrix(local[:, :3, :3]).as_quat(),
        inverse_binds=np.linalg.inv(world),
    )
    np.testing.assert_allclose(copy_rotations(source, twisted, other_axes=True).frames, expected, atol=1e-9)

    assert surface_scores.distance(short, expected, expected) == 0
    assert surface_scores.distance(short, expected + np.array([0.03, 0, 0.04]), expected) == pytest.approx(
        0.05
    )


def test_limbs_are_measured_through_blended_skin():
    weights = BODY.weights.toarray()
    upper, lower = BODY.names.index("upperarm_l"), BODY.names.index("lowerarm_l")
    weights[8 * lower :][:4, [upper, lower]] = 0.4, 0.6
    body = replace(BODY, weights=sparse.csr_array(weights))
    source = posed(body, lowerarm_l=(0, -80, 0))
    assert limb_scores.limb_angle(source, seen(source)) < 0.5
    assert limb_scores.limb_angle(source, seen(posed(body, lowerarm_l=(0, -44, 0)))) == pytest.approx(
        36, abs=0.5
    )
    assert limb_scores.limb_angle(posed(), seen(posed(hips=(0, 180, 0)))) == pytest.approx(180)


def test_a_forearm_in_the_trunk_is_inside():
    assert limb_scores.share_inside(seen(posed(upperarm_l=(0, 0, -90)))) == 0
    # The left forearm starts 0.05 from the trunk's side, and its hand ends past the other side.
    crossing = posed(upperarm_l=(0, 0, -90), lowerarm_l=(0, 0, -90))
    limb = crossing.frames[0, np.char.endswith(BODY.parts, "_l") & (crossing.limb("forearm.l") > 0)]
    expected = (abs(limb[:, 0]) < 0.2).mean() / 2
    assert 0.2 < expected < 0.5 and limb_scores.share_inside(seen(crossing)) == pytest.approx(expected)


@pytest.mark.parametrize("share", [1, 0.4, -0.5])
def test_fingers_curl_by_a_share_of_the_sources(share):
    def fist(amount):
        return posed(index_01_l=(0, 0, -70 * amount), index_02_l=(0, 0, -90 * amount))

    assert limb_scores.finger_curl(fist(1), seen(fist(share))) == pytest.approx(share)
    assert limb_scores.finger_curl(fist(0.2), seen(fist(share))) is None


def test_sinking_and_hovering_count_but_a_jump_does_not():
    def error(source, result):
        return floor_scores.floor_error(posed(travel=(0, source, 0)), seen(posed(travel=(0, result, 0))))

    assert [
        error(0, 0),
        error(0, -0.1),
        error(0, 0.06),
        error(0.5, 0.3),
        error(-0.04, -0.1),
    ] == pytest.approx([0, 0.05, 0.03, 0, 0.03])


def test_a_foot_slides_only_while_the_sources_is_planted():
    drifting = seen(posed(travel=np.outer(TIMES, (0.3, 0, 0.4))))
    assert floor_scores.foot_slide(posed(), seen(posed()), TIMES, 2) == pytest.approx(0)
    assert floor_scores.foot_slide(posed(), drifting, TIMES, 2) == pytest.approx(0.1)
    assert floor_scores.foot_slide(posed(travel=np.outer(TIMES, (0, 0, 2))), drifting, TIMES, 2) is None
    creature = Character.bare(BODY.points, BODY.triangles)
    paws = Motion(creature, posed().frames), Motion(creature, drifting.frames)
    assert floor_scores.foot_slide(*paws, TIMES, 4) == pytest.approx(0.1)


def test_hard_pieces_may_move_apart_but_not_stretch():
    frames, hard = posed(head=(40, 10, 0), hand_l=(0, 0, 50)).frames, np.isin(BODY.parts, ["head", "hand_l"])
    assert surface_scores.stretch(BODY, frames, hard) == pytest.approx(0, abs=1e-12)
    frames[3, BODY.parts == "head"] *= 1.25
    frames[2, BODY.parts == "hips"] *= 2
    assert surface_scores.stretch(BODY, frames, hard) == pytest.approx(0.25)


def test_a_symmetric_clip_shows_a_lopsided_result():
    source = posed(upperarm_l=(0, 0, 40), upperarm_r=(0, 0, -40))
    assert surface_scores.lopsidedness(source, Motion(BODY, source.frames + 3)) == pytest.approx(0, abs=1e-9)
    frames = source.frames.copy()
    frames[:, BODY.parts == "hand_l", 1] += 0.2
    expected = 0.2 * np.sqrt(16 / len(BODY.points)) / 2
    assert surface_scores.lopsidedness(source, Motion(BODY, frames)) == pytest.approx(expected)
    assert surface_scores.lopsidedness(posed(upperarm_l=(0, 0, 40)), Motion(BODY, frames)) is None


def test_a_creature_follows_at_any_size_unless_it_is_still_or_reversed():
    source, large = posed(thigh_l=(40, 0, 0)), Character.bare(3 * BODY.points, BODY.triangles)
    for amount, expected in ((3, 1), (0, 0), (-3, -1)):
        frames = large.points + amount * (source.frames - BODY.points)
        assert surface_scores.likeness(source, Motion(large, frames)) == pytest.approx(expected)


def sheet(columns, rows):
    """A flat grid at z = 0, with y fastest."""
    points = np.array([(x, y, 0.0) for x in columns for y in rows])
    n, cells = len(rows), [v for v in range(len(points) - len(rows)) if (v + 1) % len(rows)]
    return points, np.array([t for v in cells for t in ((v, v + n, v + n + 1), (v, v + n + 1, v + 1))])


@pytest.mark.parametrize(("edge", "depth", "expected"), [(0, 0.1, 0), (0.25, 0.1, 0.25), (0, -0.1, 1)])
def test_a_lid_hides_its_share_of_an_eye_unless_it_passes_behind(edge, depth, expected):
    square, triangles = sheet((0, 1), (0, 1))
    points = np.vstack([square, square + np.array([0, 1, 0.1]), square + np.array([0, 0, 0.2])])
    head = Character.bare(points, np.vstack([triangles + 4 * k for k in range(3)]))
    eye, lid, film = np.arange(12) // 4 == np.arange(3)[:, None]
    blink = points.copy()
    blink[lid] = square + np.array([0, edge, depth])
    assert face_scores.eye_showing(head, blink, eye, film) == pytest.approx(expected)


def test_opposite_shapes_are_compared_in_the_mirror():
    points, triangles = sheet(range(3, 10), range(3))
    head, left, right = Character.bare(points, triangles), points.copy(), points.copy()
    left[points[:, 0] == 8] += (0.2, 0.1, 0)
    right[points[:, 0] == 4] += (-0.2, 0.1, 0)
    assert face_scores.mirror_error(head, [(left, right)], 4) == pytest.approx(0)
    assert face_scores.mirror_error(head, [(left, points + 0.4 * (right - points))], 4) == pytest.approx(0.6)
    uneven = points + np.random.default_rng(0).normal(0, 0.2, points.shape)
    assert face_scores.mirror_error(Character.bare(uneven, triangles), [(left, right)], 4) is None


def test_a_new_fold_is_a_crease_and_a_bend_or_an_old_fold_is_not():
    points, triangles = sheet((-1, 0, 1), (0, 1, 2, 3))

    def folded(degrees):
        return np.where(
            points[:, :1] > 0, Rotation.from_euler("y", degrees, degrees=True).apply(points), points
        )

    def creases(before, after):
        return face_scores.new_creases(
            Character.bare(folded(before), triangles), folded(after), np.arange(len(triangles))
        )

    assert [creases(0, 100), creases(0, 25), creases(100, 110), creases(100, 0)] == pytest.approx(
        [3, 0, 0, 0]
    )


def test_reach_ignores_still_skin():
    rest = np.zeros((100, 3))
    shape = np.where(np.arange(100)[:, None] < 7, (0, 0.3, 0.4), rest)
    assert face_scores.reach(rest, shape) == pytest.approx(0.5) and face_scores.reach(rest, rest) == 0


def test_the_worst_score_is_the_verdict():
    assert verdict({name: measure.goal for name, measure in MEASURES.items()}) == "good"
    assert [verdict({"truth": 1, "fingers": curl}) for curl in (100, 75, 60)] == ["good", "passable", "wrong"]
    assert [verdict({"truth": off, "fingers": 100}) for off in (2, 4)] == ["passable", "wrong"]


@pytest.mark.parametrize(
    "name", ["mixamorig:LeftForeArm", "lowerarm_l", "LowerArm.L", "lForeArm", "LowerArmL_19"]
)
def test_joints_are_found_by_any_makers_name(name):
    assert find_joints(Character.skeleton(["Armature", name], [-1, 0], np.zeros((2, 3)))) == {"forearm.l": 1}
