"""NumPy's files, as NumPy writes them."""

from pathlib import Path

import numpy as np
import pytest
from support import SAMPLES, run

FRAMES = np.random.default_rng(1).normal(size=(5, 7, 3)).astype(np.float32)


def converted(*arguments):
    done = run("convert", *arguments, "--verbose", "-o", "out.npy")
    return np.load("out.npy"), done.stderr


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("kind", ["<f4", ">f8"])
def test_a_row_may_hold_a_whole_frame(order, kind):
    np.save("flat.npy", FRAMES.reshape(5, 21).astype(kind, order=order))
    frames, notes = converted("flat.npy", "--mesh", SAMPLES / "house.obj")
    assert np.array_equal(frames, FRAMES)
    assert "each row" not in notes
    assert "each row was read as a frame of 7 vertices" in converted("flat.npy")[1]


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", "CF")
def test_an_npz_gives_its_largest_array_of_points(save, order):
    save("a.npz", rest=FRAMES[0], faces=np.zeros((90, 3), int), walk=np.array(FRAMES, order=order), fps=30.0)
    frames, notes = converted("a.npz")
    assert np.array_equal(frames, FRAMES)
    assert "read the array walk, and not rest, fps" in notes
    assert np.array_equal(converted("a.npz", "--frame", 3)[0], FRAMES[3:4])
    assert np.array_equal(converted("a.npz", "--clip", "rest")[0], FRAMES[:1])
    assert "it has rest, faces, walk, fps" in run("info", "a.npz", "--clip", "run", status=2).stderr
    assert "float32 or float64" in run("info", "a.npz", "--clip", "faces", status=2).stderr


def test_a_long_npz_is_read_in_pieces():
    frames = np.random.default_rng(2).normal(size=(40, 20_000, 3)).astype(np.float32)
    np.savez("a.npz", frames)
    assert np.array_equal(converted("a.npz")[0], frames)


def test_a_damaged_npz_is_refused():
    np.savez("a.npz", FRAMES)
    whole = Path("a.npz").read_bytes()
    Path("a.npz").write_bytes(whole.replace(FRAMES[2, 3].tobytes(), bytes(12)))
    assert "checksum" in run("convert", "a.npz", "-o", "out.npy", status=2).stderr
    Path("a.npz").write_bytes(whole[:300])
    assert "cut short" in run("info", "a.npz", status=2).stderr
    np.savez("a.npz", faces=np.zeros((9, 3), int))
    assert "no array of points" in run("info", "a.npz", status=2).stderr
    np.savez("a.npz", *np.zeros(10_001))
    assert "past the limit" in run("info", "a.npz", status=2).stderr


def test_a_pc2_keeps_its_place_in_time():
    def header(start, step):
        return b"POINTCACHE2\0" + np.int32([1, 7]).tobytes() + np.float32([start, step]).tobytes()

    Path("a.pc2").write_bytes(header(-10, 0.5) + np.int32(5).tobytes() + FRAMES.tobytes())
    assert "warning" not in run("convert", "a.pc2", "-o", "b.pc2").stderr
    assert Path("b.pc2").read_bytes() == Path("a.pc2").read_bytes()
    run("convert", "a.pc2", "--start-frame", 4, "-o", "b.pc2")
    assert Path("b.pc2").read_bytes().startswith(header(4, 0.5))
    assert "start at frame -10 and are 0.5 apart" in converted("a.pc2")[1]
