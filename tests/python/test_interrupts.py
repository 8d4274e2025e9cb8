"""Calls that would run for hours. Another Python thread ends them, which it could not without the GIL."""

import signal
import threading

import numpy as np
import pliant
import pytest
from support import write_lines

ENDLESS = {"iterations": 1_000_000, "local_iterations": 1000, "tolerance": 0}


def solving(animals):
    dog = pliant.read_mesh(animals / "dog.obj")
    pliant.Transfer(dog, dog, rigidity=1, **ENDLESS).apply(np.tile(dog.positions, (64, 1, 1)), backend="cpu")


def matching(_animals):
    pliant.match_points(*np.random.default_rng(1).random((2, 200_000, 3)), backend="reference")


def swimming(_animals):
    lake = pliant.Population(backend="cpu")
    lake.stock([pliant.Drawing(shapes=[[(0, 0), (4, -1), (5, 0), (4, 1)]])], 200)
    lake.advance(1e6)


def batch(animals):
    dog = str(animals / "dog.obj")
    options = [f"--{key.replace('_', '-')}={value}" for key, value in ENDLESS.items()]
    job = ["transfer", "--source", dog, "--target", dog, "--poses", dog, "--rigidity=1", *options]
    write_lines([[*job, "-o", f"{number}.npy"] for number in range(5)])
    pliant.run_batch("jobs.jsonl", backend="cpu")


@pytest.mark.parametrize("call", [solving, matching, swimming, batch])
def test_ctrl_c_ends_a_long_call(call, animals, tmp_path):
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(1, signal.raise_signal, [signal.SIGINT])
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call(animals)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, earlier)
    assert {path.name for path in tmp_path.iterdir()} <= {"jobs.jsonl", "jobs.report.jsonl"}
