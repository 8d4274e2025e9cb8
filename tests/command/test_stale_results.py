"""What an earlier run left is never taken for this one's result."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import contents, run, statuses, tube, warnings_of, write_lines, write_obj

#: Another value for each option of a batch that its jobs inherit.
CHANGES = {
    "--bones": [4],
    "--max-error": [0.01],
    "--compress": [],
    "--backend": ["reference"],
    "--threads": [1],
    "--memory": ["1M"],
    "--device": [0],
    "--triangular-solve": ["cusparse"],
    "--verify": [1],
    "--fps": [50],
    "--start-frame": [3],
    "--up-axis": ["z"],
    "--meters-per-unit": [0.01],
    "--cache": ["1M"],
    "--quiet": [],
    "--verbose": [],
}
ONLY_SPEED_OR_TALK = {"--threads", "--memory", "--device", "--cache", "--quiet", "--verbose"}
#: These say which jobs run, or where.
OF_THE_BATCH = {"--help", "--shard", "--force", "--state", "--report", "--dask", "--scheduler", "--workers"}


def write_bend(frames):
    points, faces = tube(8, 8)
    write_obj("tube.obj", points, faces)
    np.save("bend.npy", [points + np.outer(points[:, 1] ** 2, [0.02 * f, 0, 0]) for f in range(frames)])


def test_every_option_of_a_batch_is_tried():
    listed = set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", run("batch", "--help").stdout, re.M))
    assert listed == CHANGES.keys() | OF_THE_BATCH


@pytest.mark.parametrize("option", CHANGES)
def test_a_job_runs_again_whenever_its_output_would_differ(option):
    write_bend(6)
    transfer = ["transfer", "--source", "tube.obj", "--target", "tube.obj", "--poses", "bend.npy"]
    outputs = ["a.glb"] if option in ("--bones", "--max-error", "--compress") else ["a.glb", "a.pc2"]
    write_lines([[*transfer, "-o", f"out/{name}"] for name in outputs])
    Path("out").mkdir()
    run("batch", "jobs.jsonl")
    changed = ("batch", "jobs.jsonl", option, *CHANGES[option])
    run(*changed)
    assert set(statuses()) == {"skipped" if option in ONLY_SPEED_OR_TALK else "done"}
    kept = contents("out")
    run(*changed)
    assert set(statuses()) == {"skipped"}
    run(*changed, "--force")
    assert contents("out") == kept


def test_a_job_with_a_value_of_its_own_ignores_the_batchs():
    write_bend(3)
    write_lines([["convert", "bend.npy", "--mesh", "tube.obj", "--fps", 12, "-o", "a.glb"]])
    run("batch", "jobs.jsonl")
    run("batch", "jobs.jsonl", "--fps", 30)
    assert statuses() == ["skipped"]


def sequence(frames, *options):
    write_bend(frames)
    return run("convert", "bend.npy", "--mesh", "tube.obj", "-o", "out/f.%02d.obj", *options)


def test_the_tail_of_a_longer_sequence_is_set_aside():
    Path("out").mkdir()
    for number in (1, 2):
        sequence(6)
        old = {path.name: path.read_bytes() for path in Path("out").glob("f.*.obj")}
        [warning] = warnings_of(sequence(number))
        assert f"pliant-set-aside/{number}" in warning
        assert json.loads(run("info", "out/f.*.obj", "--json").stdout)["frames"] == number
        tail = {name: old[name] for name in sorted(old)[number:]}
        assert contents(f"out/pliant-set-aside/{number}") == tail
    assert len(contents("out/pliant-set-aside/1")) == 5


@pytest.mark.parametrize("starts", [(0, 3), (3, 0), (0, 3, 6, 3)])
def test_runs_that_share_out_a_sequence_leave_one_another_alone(starts):
    Path("out").mkdir()
    for start in starts:
        done = sequence(3, "--start-frame", start)
    assert "would be read with this sequence" in warnings_of(done)[0]
    assert len(contents("out")) == 3 * len(set(starts))


def test_a_tail_that_cannot_be_moved_stays_with_a_warning():
    Path("out").mkdir()
    sequence(4)
    shutil.copy("tube.obj", "out/pliant-set-aside")
    assert "f.02.obj and 1 other file are left" in warnings_of(sequence(2))[0]


def test_a_batch_sets_aside_a_tail_that_it_did_not_write():
    Path("out").mkdir()
    sequence(5)
    write_bend(2)
    write_lines([["convert", "bend.npy", "--mesh", "tube.obj", "-o", "out/f.%02d.obj"]])
    run("batch", "jobs.jsonl")
    assert len(contents("out/pliant-set-aside/1")) == 3
