"""The command, a job and a plan take the same meshes for faces, and give the same frames."""

import json
from pathlib import Path

import numpy as np
import pliant
import pytest
from support import run


@pytest.fixture(scope="module")
def heads(tmp_path_factory):
    folder = tmp_path_factory.mktemp("heads")
    run("example", "heads", "-o", folder)
    mask = pliant.read_mesh(folder / "capture.obj")
    pliant.write_mesh(folder / "wide.obj", mask.with_positions(mask.positions * [1.3, 1, 0.8]))
    return folder


@pytest.mark.parametrize(
    ("target", "markers", "blendshapes", "is_face"),
    [
        ("head.obj", "capture-markers.txt", False, True),
        ("wide.obj", None, False, False),
        ("wide.obj", None, True, True),
    ],
)
def test_the_fronts_agree(heads, target, markers, blendshapes, is_face):
    files = {"source": heads / "capture.obj", "poses": heads / "capture-open.obj", "target": heads / target}
    files |= {"markers": heads / markers} if markers else {}
    words = [word for name, path in files.items() for word in (f"--{name}", path)]
    words += ["--blendshapes"] if blendshapes else []
    run("transfer", *words, "--backend", "cpu", "--report", "command.json", "-o", "command.npy")
    job = pliant.TransferJob(
        **files, blendshapes=blendshapes, backend="cpu", report="job.json", output="job.npy"
    )
    pliant.Session().run(job)
    plan = pliant.Transfer(
        pliant.read_mesh(files["source"]),
        pliant.read_mesh(files["target"]),
        pliant.read_markers(files["markers"]) if markers else (),
        blendshapes=blendshapes,
    )

    assert plan.is_face == is_face
    frames = plan.apply(pliant.read_mesh(files["poses"]).positions[None], backend="cpu")
    for front in ("command", "job"):
        assert json.loads(Path(f"{front}.json").read_text())["targets"][0]["face"] == is_face
        np.testing.assert_allclose(np.load(f"{front}.npy"), frames, atol=1e-6 * np.ptp(frames))


def test_a_shape_is_measured_added_and_played(heads):
    mask, head = (pliant.read_mesh(heads / name) for name in ("capture.obj", "head.obj"))
    pose = pliant.read_mesh(heads / "capture-open.obj").positions
    plan = pliant.Transfer(mask, head, pliant.read_markers(heads / "capture-markers.txt"), blendshapes=True)
    shape = plan.apply(pose, backend="cpu").reshape(-1, 3)
    assert (plan.turn_eyes("jawOpen", shape) == shape).all()
    quality = plan.assess_shape(pose, shape)
    assert quality.stretch < 1e-5 and not quality.fault

    asset = pliant.Asset(head)
    assert [pliant.set_blendshape(asset, name, shape) for name in ("jawOpen", "JawOpen")] == [False, True]
    Path("take.csv").write_text("time,jawOpen\n0,0\n1,1\n")
    pliant.add_performance(asset, "take.csv")
    halfway = pliant.Playback(asset, backend="cpu").apply("take", [0.5])[0]
    assert np.allclose(halfway, (head.positions + shape) / 2, atol=1e-6)
