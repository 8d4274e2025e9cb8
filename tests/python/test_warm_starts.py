"""Solves that start from given frames or from one another, and handles that take hold and let go."""

from pathlib import Path

import numpy as np
import pliant
import pytest
from support import BACKENDS, furthest, run, solve, write_obj

AROUND, RINGS = 12, 25
ENDS = [*range(2 * AROUND), *range((RINGS - 2) * AROUND, RINGS * AROUND)]
MIDDLE = RINGS // 2 * AROUND


def tube():
    ring, step = np.divmod(np.arange(AROUND * RINGS), AROUND)
    angle = 2 * np.pi * step / AROUND
    points = np.stack([0.4 * np.cos(angle), 0.4 * np.sin(angle), ring / 6], 1)
    after = ring * AROUND + (step + 1) % AROUND
    return points, np.stack([ring * AROUND + step, after, after + AROUND, (ring + 1) * AROUND + step], 1)[
        :-AROUND
    ]


POINTS, FACES = tube()
TUBE = pliant.Mesh(POINTS, FACES)


def twisted(degrees):
    flat = (POINTS[ENDS, 0] + 1j * POINTS[ENDS, 1]) * np.exp(1j * np.radians(degrees) * (POINTS[ENDS, 2] > 2))
    return np.stack([flat.real, flat.imag, POINTS[ENDS, 2]], 1)


def write_handles(rows, header="frame,vertex,x,y,z"):
    write_obj("tube.obj", POINTS, FACES.tolist())
    Path("handles.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return ("arap", "tube.obj", "--handles", "handles.csv", "--iterations", 300)


def middle_turn(frames):
    return np.degrees(np.unwrap(np.arctan2(frames[:, MIDDLE, 1], frames[:, MIDDLE, 0])))


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_a_chained_tube_twists_through_a_whole_turn(backend):
    # The paper's settings. A tube that resists less bending buckles on the way.
    plan = pliant.Arap(TUBE, ENDS, rigidity_scale=1, local_iterations=50)
    positions = [twisted(10 * f) for f in range(37)]
    frames = plan.apply(positions, chain=True, backend=backend)
    steps = np.linalg.norm(np.diff(frames, axis=0), axis=2).max(1)
    assert steps.max() < 2 * np.median(steps)
    assert middle_turn(frames)[-1] == pytest.approx(180, abs=1)
    assert abs(middle_turn(plan.apply(positions[-1:], backend=backend))[0]) < 1
    again = plan.solve(positions, start=frames + 100, backend=backend)
    assert again.iterations.max() <= 3
    assert furthest(again.frames, frames) < 1e-3


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_command_chains_across_its_chunks(backend):
    job = write_handles([f, v, *p] for f in range(13) for v, p in zip(ENDS, twisted(20 * f), strict=True))
    frames = solve(*job, "--warm-start", "--memory", "200K", "--tolerance", 1e-4, "--verify", backend=backend)
    assert middle_turn(frames)[-1] == pytest.approx(120, abs=2)


def test_a_transfer_of_two_pieces_ends_at_once_from_its_own_answer():
    both = pliant.Mesh(np.vstack([POINTS, POINTS + 2]), np.vstack([FACES, FACES + len(POINTS)]))
    plan = pliant.Transfer(
        both, both.with_positions(both.positions[:, [1, 2, 0]] * [3, 2, 2]), rigidity=1, iterations=300
    )
    poses = [both.positions + np.sin(both.positions[:, ::-1] * rate) / 3 + 50 for rate in (0.7, 1)]
    first = plan.solve(poses, history=True)
    assert first.energy.shape == first.steps.shape == (2, first.iterations.max())
    assert np.all(first.energy[:, -1] < first.energy[:, 0])
    assert np.array_equal(first.steps[:, -1], first.step)
    again = plan.solve(poses, start=first.frames)
    assert again.energy is None
    assert again.iterations.max() <= 3 < first.iterations.min()


@pytest.mark.parametrize("solver", ["cholesky", "cg"])
@pytest.mark.parametrize("seed", range(3))
def test_handles_that_let_go_give_the_plan_without_them(seed, solver):
    random = np.random.default_rng(seed)
    handles = random.choice(len(POINTS), 12, replace=False)
    positions = POINTS[handles] + random.normal(0, 0.05, (4, 12, 3))
    held = random.random((4, 12)) < 0.6
    positions[~held] = np.nan
    frames = pliant.Arap(TUBE, handles, iterations=500, solver=solver).apply(positions, held=held)
    for frame, goals, holding in zip(frames, positions, held, strict=True):
        assert (
            furthest(frame, pliant.Arap(TUBE, handles[holding], iterations=500).apply(goals[holding])) < 1e-3
        )
    with pytest.raises(pliant.InputError, match=r"frame 1: .*no handle holds"):
        pliant.Arap(TUBE, handles).apply([POINTS[handles]] * 2, held=[[True], [False]])


def test_a_handles_file_says_when_each_holds():
    lifted = POINTS[MIDDLE] + [0.3, 0, 0]
    base = [[0, v, *POINTS[v], 1] for v in ENDS]
    job = write_handles(
        [*base, [2, MIDDLE, *lifted, 1], [3, MIDDLE, *lifted, 1], [4, ENDS[0], *POINTS[0], 1]],
        "frame,vertex,x,y,z,hold",
    )

    def pulled(*options):
        return (np.linalg.norm(solve(*job, *options)[:, MIDDLE] - POINTS[MIDDLE], axis=1) > 0.1).tolist()

    assert pulled() == [True] * 5
    assert pulled("--free-handles") == [False, False, True, True, False]
    write_handles(
        [*base, [0, MIDDLE, *lifted, 1], [1, MIDDLE, "", "", "", 0], [3, MIDDLE, *lifted, ""]],
        "frame,vertex,x,y,z,hold",
    )
    assert pulled() == [True, False, False, True]
    assert pliant.read_held("handles.csv", TUBE)[:, -1].tolist() == [True, False, False, True]
    with pytest.warns(pliant.PliantWarning, match="read_held"):
        pliant.read_handles("handles.csv", TUBE)
    write_handles([*base, [0, ENDS[0], "", "", "", 0]], "frame,vertex,x,y,z,hold")
    assert "both holds and lets go in frame 0" in run(*job, "-o", "a.npy", status=2).stderr


def test_frames_are_chained_by_default_where_the_handles_twist_far():
    plan = pliant.Arap(TUBE, ENDS, rigidity_scale=1, local_iterations=50)
    far = np.array([twisted(30 * f) for f in range(9)])
    assert np.abs(middle_turn(plan.apply(far)) - 15 * np.arange(9)).max() < 2
    assert np.array_equal(plan.apply(far[:4]), plan.apply(far[:4], chain=False))
    transfer = pliant.Transfer(TUBE, TUBE, handles=ENDS, rigidity=5, iterations=2000)
    poses = np.array([POINTS] * 9)
    assert np.array_equal(transfer.apply(poses, far), transfer.apply(poses, far, chain=True))
