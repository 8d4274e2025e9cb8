"""The compact forms of GLB: that they play their frames to the error that is reported, and are small."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import KDTree
from support import ROOT, SAMPLES, diagonal, furthest, info, read_glb, read_obj, rms, run, write_json

FOX = "formats/gltf/Fox/Fox.gltf"
LION = "transfer/lion-poses/lion-reference.obj"
GRAPH = ROOT / "data/states/character.json"
FORMS = {
    "plain": (),
    "bones": ("--bones", 16),
    "shapes": ("--max-error", 1e-2),
    "both": ("--bones", 8, "--max-error", 3e-3),
}


def write(*arguments, output="a.glb"):
    """What the command reports of its GLB, which gltfpack has to accept."""
    run(*arguments, "-o", output, "--report", "report.json")
    # Debian's gltfpack takes no file that is packed already, not even its own.
    if shutil.which("gltfpack") and "--compress" not in arguments:
        run("-i", output, "-o", "packed.glb", program=shutil.which("gltfpack"))
    return json.loads(Path("report.json").read_text()).get("compact", [{"max_error": 0}])[0]


def frames_of(*arguments):
    run(*arguments, "-o", "frames.npy")
    return np.load("frames.npy").astype(float)


def apart(a, b):
    """The furthest that a point of either is from the other, for vertices that were split or reordered."""
    return max(KDTree(a).query(b)[0].max(), KDTree(b).query(a)[0].max())


def in_blender(blender, clips):
    """These frames of each clip of a.glb, at 24 a second."""
    blender.load("a.glb")
    return {name: blender.play(np.divide(frames, 24), name).vertices for name, frames in clips.items()}


@pytest.fixture
def two_clips(animals):
    gallop = np.load(animals / "gallop.npy")
    np.save("there.npy", gallop + np.arange(24)[:, None, None] * [0, 0, 0.1])
    np.save("back.npy", gallop[::-2])
    return ("convert", "there.npy", "back.npy", "--mesh", animals / "dog.obj", "--clip", "all")


@pytest.mark.parametrize("packing", [(), ("--compress",)], ids=["", "compressed"])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_plays_its_clips_to_the_error_that_it_reports(animals, two_clips, form, packing):
    reported = write(*two_clips, *FORMS[form], *packing)
    assert info("a.glb")["clips"] == ["there", "back"]
    size = diagonal(read_obj(animals / "dog.obj")[0])
    misses = np.concatenate(
        [frames_of("convert", "a.glb", "--clip", c) - np.load(f"{c}.npy") for c in ("there", "back")]
    )
    assert furthest(misses, 0) / size == pytest.approx(reported["max_error"], abs=2e-6)
    if FORMS[form]:
        assert rms(misses.reshape(-1, 3)) / size == pytest.approx(reported["rms_error"], abs=2e-6)
    assert reported["max_error"] <= {"plain": 1e-4, "bones": 0.03, "shapes": 1e-2, "both": 3e-3}[form]


@pytest.mark.parametrize("form", FORMS)
def test_blender_shows_the_clips_by_name_with_our_vertices(blender, two_clips, form):
    write(*two_clips, *FORMS[form])
    for name, theirs in in_blender(blender, {"there": [0, 7, 23], "back": [0, 7, 11]}).items():
        ours = frames_of("convert", "a.glb", "--clip", name)[[0, 7, -1]]
        assert furthest(theirs, ours) < 1e-5 * diagonal(ours[0])


def test_the_root_joint_carries_the_travel(two_clips):
    write(*two_clips, "--bones", 12)
    document, array = read_glb("a.glb")
    clip, [skin] = document["animations"][0], document["skins"]
    spans = {
        channel["target"]["node"]: np.ptp(array(clip["samplers"][channel["sampler"]]["output"])[:, 2])
        for channel in clip["channels"]
        if channel["target"]["path"] == "translation"
    }
    assert spans.pop(skin["skeleton"]) == pytest.approx(2.3, abs=0.1)
    assert max(spans.values()) < 0.2
    children = [child for joint in skin["joints"] for child in document["nodes"][joint].get("children", [])]
    assert sorted([skin["skeleton"], *children]) == sorted(skin["joints"])


@pytest.mark.parametrize(
    ("rank", "least", "kept"), [(0, 0, 0), (1, 0, 1), (4, 0.2, 4), (1, -1, 2), (4, -1, 5)]
)
def test_blends_keep_their_number_of_shapes_and_one_more_for_weights_below_zero(animals, rank, least, kept):
    rest = read_obj(animals / "dog.obj")[0]
    random = np.random.default_rng(rank)
    shapes = np.sin(rest @ random.normal(size=(rank, 3, 3)))
    np.save("blend.npy", rest + np.tensordot(random.uniform(least, 1, (150, rank)), shapes, 1))
    reported = write("convert", "blend.npy", "--mesh", animals / "dog.obj", "--max-error", 1e-4)
    assert reported["shapes"] == kept
    assert furthest(frames_of("convert", "a.glb"), np.load("blend.npy")) < 1e-4 * diagonal(rest)


def test_a_list_of_clips_may_come_before_the_input(two_clips):
    write(*two_clips, output="both.glb")
    write("convert", "--clip", "back", "there", "both.glb")
    assert info("a.glb")["clips"] == ["back", "there"]
    done = run("convert", "both.glb", "--clip", "all", "-o", "a.pc2")
    assert "there from frame 0, back from frame 24" in done.stderr
    assert "no clip" in run("convert", "both.glb", "--clip", "back", "away", "-o", "b.glb", status=2).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--bones", 4, "-o", "a.pc2"), "are for a .glb output"),
        (("--bones", 0, "-o", "a.glb"), "from 1 to 256, target or none"),
        (("--bones", 257, "-o", "a.glb"), "from 1 to 256, target or none"),
        (("--max-error", 0, "-o", "a.glb"), "the least is 1e-06"),
        (("--bones", "target", "-o", "a.glb"), "needs the mesh from a skinned"),
    ],
)
def test_what_cannot_be_done_is_refused(two_clips, options, message):
    assert message in run(*two_clips, *options, status=2).stderr
    assert not list(Path().glob("a.*"))


def test_too_few_bones_get_a_note_and_a_large_plain_file_names_the_options(animals, two_clips):
    assert "bones alone leave a vertex" in run(*two_clips, "--bones", 1, "-o", "a.glb").stderr
    done = run("convert", *["there.npy"] * 8, "--mesh", animals / "dog.obj", "-o", "a.glb", "--verbose")
    assert "--bones or --max-error" in done.stderr


def test_a_skeleton_of_the_meshs_own_is_posed_and_its_file_is_kept(two_clips):
    write(*two_clips, "--bones", 12, output="rig.glb")
    np.save("again.npy", frames_of("convert", "rig.glb", "--clip", "back")[::-1])
    reported = write("convert", "again.npy", "--mesh", "rig.glb", "--bones", "target")
    before, after = read_glb("rig.glb")[0], read_glb("a.glb")[0]
    assert [after[key] for key in ("nodes", "skins", "meshes")] == [
        before[key] for key in ("nodes", "skins", "meshes")
    ]
    assert info("a.glb")["clips"] == ["there", "back", "again"]
    assert np.array_equal(frames_of("convert", "a.glb"), frames_of("convert", "rig.glb"))
    wanted = np.load("again.npy")
    found = furthest(frames_of("convert", "a.glb", "--clip", "again"), wanted) / diagonal(rest_of("rig.glb"))
    assert found == pytest.approx(reported["max_error"], abs=2e-6)


def rest_of(path):
    run("convert", path, "--rest", "-o", "rest.obj")
    return read_obj("rest.obj")[0]


LAKE = ("creature", SAMPLES / "eel.svg", "--count", 5, "--frames", 12)
CROWD = ("play", GRAPH, "run", "--count", 35)


@pytest.mark.parametrize("job", [LAKE, CROWD], ids=["lake", "crowd"])
def test_lakes_and_crowds_are_instances_that_play_the_same(blender, job):
    reported = write(*job, "--bones", 8, "--max-error", 5e-3)
    document = read_glb("a.glb")[0]
    count = job[job.index("--count") + 1]
    assert len(document["scenes"][0]["nodes"]) == count
    shapes = {mesh["primitives"][0]["attributes"]["POSITION"] for mesh in document["meshes"]}
    assert len(shapes) == 1 or job is LAKE
    wanted, played = frames_of(*job), frames_of("convert", "a.glb")
    assert reported["max_error"] <= 5e-3
    for frame in (0, -1):
        assert apart(wanted[frame], played[frame]) < 5e-3 * diagonal(wanted[0]) / np.sqrt(count) * 2
    theirs = in_blender(blender, {"animation": [len(played) - 1]})["animation"][0]
    assert apart(theirs, played[-1]) < 1e-5 * diagonal(played[-1])


@pytest.mark.parametrize("fps", [24, 7])
def test_a_crowd_travels_with_its_clips_and_does_not_jump_back(animals, fps):
    rest = read_obj(animals / "dog.obj")[0]
    np.save("slide.npy", rest + np.arange(12)[:, None, None] * [0.1, 0, 0])
    for state, velocity in (
        ({"clip": "slide.npy"}, [2.4, 0, 0]),
        ({"speed": 2}, [0, 0, 2 * np.ptp(rest, axis=0).max()]),
    ):
        write_json(
            "graph.json", mesh=str(animals / "dog.obj"), states=[{"name": "go", **state}], transitions=[]
        )
        write_json("script.json", duration=2, events=[])
        frames = frames_of("play", "graph.json", "--script", "script.json", "--count", 4, "--fps", fps)
        expected = frames[0] + np.arange(len(frames))[:, None, None] / fps * velocity
        assert furthest(frames, expected) < 0.01 * np.linalg.norm(velocity) / 2
        starts = frames[0].reshape(4, -1, 3).mean(1)
        assert KDTree(starts).query(starts, 2)[0][:, 1].min() > np.ptp(rest, axis=0).max()


def test_the_foxs_three_clips_on_the_lion_fit_in_a_megabyte(data):
    job = (
        "transfer",
        "--source",
        data / FOX,
        "--poses",
        data / FOX,
        "--target",
        data / LION,
        "--clip",
        "all",
    )
    reported = write(*job, "--bones", 30)
    assert info("a.glb")["clips"] == ["Survey", "Walk", "Run"]
    assert reported["rms_error"] < 0.003
    assert Path("a.glb").stat().st_size < 1e6


def test_the_walk_plays_on_the_brunettes_own_skeleton(blender, data):
    walk, brunette = data / "characters/max_walk_low.glb", data / "characters/brunette-t.glb"
    reported = write(
        "transfer", "--poses", walk, "--target", brunette, "--bones", "target", "--method", "surface"
    )
    assert reported["rms_error"] < 0.01
    assert info("a.glb")["blendshapes"] == info(brunette)["blendshapes"] != []
    assert np.array_equal(*(frames_of("convert", file, "--blendshapes") for file in ("a.glb", brunette)))
    clip = info("a.glb")["clips"][-1]
    ours = frames_of("convert", "a.glb", "--clip", clip, "--fps", 24)[10]
    assert apart(in_blender(blender, {clip: [10]})[clip][0], ours) < 1e-4 * diagonal(ours)


def test_three_blended_expressions_keep_three_shapes(data):
    head = data / "faces/ict/generic_neutral_mesh.obj"
    rest = read_obj(head)[0]
    shapes = [
        read_obj(head.with_name(f"{name}.obj"))[0] - rest
        for name in ("jawOpen", "eyeBlink_L", "mouthSmile_L")
    ]
    weights = 0.5 - 0.5 * np.cos(np.arange(256)[:, None] * [0.11, 0.23, 0.05])
    np.save("talk.npy", (rest + np.tensordot(weights, shapes, 1)).astype("f4"))
    reported = write("convert", "talk.npy", "--mesh", head, "--max-error", 1e-3)
    assert (reported["shapes"], reported["max_error"] <= 1e-3) == (3, True)
    assert Path("a.glb").stat().st_size < 5e6
