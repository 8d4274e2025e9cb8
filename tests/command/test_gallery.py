"""The gallery's readers, rows and page; and the scores of a few real pairs, which may only get better."""

import json
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from gallery.baseline import changes, read_baseline
from gallery.bodies import judge_body
from gallery.character import Character, Clip, Track, Unscorable
from gallery.files import read_character
from gallery.heads import judge_head
from gallery.measures import verdict
from gallery.motion import find_shape, on_target, paired_times
from gallery.page import page, totals
from gallery.pairs import Head, Poses
from gallery.row import Row, Setting, run_pair
from gallery.table import PAIRS
from support import EMULATED, PLIANT, read_obj, run, write_obj


def setting(data, pictures=False):
    return Setting(data, Path.cwd() / "gallery", PLIANT, EMULATED, pictures)


@pytest.mark.parametrize("name", read_baseline())
def test_a_pair_keeps_its_scores(name, data):
    row = run_pair(next(pair for pair in PAIRS if pair.name == name), setting(data))
    lost, gained = changes(read_baseline()[name], row.scores)
    assert row.verdict != "failed" and not lost, (lost, row.message)
    assert not gained, f"{gained}; hold the gain with ./dev gallery --record"


def test_a_clip_with_no_mesh_is_scored_on_the_targets_own_rig(data):
    pair = next(pair for pair in PAIRS if pair.name == "clap-avatar")
    clip, avatar = read_character(data / pair.source), read_character(data / pair.target)
    turns = [
        replace(track, node=avatar.names.index(clip.names[track.node]))
        for track in clip.clip.tracks
        if track.path == "rotation" and clip.names[track.node] in avatar.names
    ]

    def limbs_with(tracks):
        played = replace(avatar, clip=Clip(tracks))
        return judge_body(pair, data, played, lambda *_: played)[0]["limbs"]

    armless = [track for track in turns if "Arm" not in avatar.names[track.node]]
    assert limbs_with(turns) < 1 and limbs_with(armless) > 45


def test_an_artists_blink_in_the_heads_own_file_is_good(data):
    pair = next(pair for pair in PAIRS if pair.name == "head-facecap")
    head = read_character(data / pair.target)
    with pytest.raises(Unscorable, match="the target's own shape"):
        judge_head(pair, data, head)
    added = [
        replace(
            shape, name=shape.name.replace("_L", "Left").replace("_R", "Right"), offsets=0.98 * shape.offsets
        )
        for shape in head.shapes
    ]
    scores, _ = judge_head(pair, data, replace(head, shapes=added))
    assert verdict({name: scores[name] for name in ("blink", "lids", "creases", "moves")}) == "good"


def test_losses_are_told_from_gains_and_from_noise():
    held = {"truth": 2.0, "fingers": 50.0, "floor": 1.0, "slide": 1.0}
    lost, gained = changes(held, {"truth": 2.5, "fingers": 80.0, "floor": 1.1, "inside": 0.0})
    assert [text.split()[0] for text in lost] == ["slide", "truth"]
    assert [text.split()[0] for text in gained] == ["inside", "fingers"]


def test_the_table_has_enough_pairs_and_no_name_twice():
    heads = {pair.target for pair in PAIRS if isinstance(pair, Head)}
    bodies = {
        (pair.source, pair.target, getattr(pair, "clip", None))
        for pair in PAIRS
        if not isinstance(pair, Head)
    }
    assert len(heads) >= 10 and len(bodies) >= 30 and len({pair.name for pair in PAIRS}) == len(PAIRS)


def test_a_row_is_scored_and_drawn_or_says_why_it_was_refused(animals):
    _, faces = read_obj(animals / "dog.obj")
    poses = [
        str(write_obj(Path(f"{k}.obj").resolve(), frame, faces))
        for k, frame in enumerate(np.load(animals / "gallop.npy")[:12:4])
    ]
    pair = Poses("dog", "dog.obj", tuple(poses), "dog.obj", tuple(poses))
    row = run_pair(pair, setting(animals, pictures=True))
    assert row.verdict == "good" and row.scores["truth"] < 0.1
    assert [(Path("gallery") / name).exists() for name in row.pictures] == [True]
    assert run_pair(replace(pair, truth=pair.truth[1:] + pair.truth[:1]), setting(animals)).verdict == "wrong"
    refused = run_pair(replace(pair, source="sauropod.obj"), setting(animals))
    assert refused.verdict == "refused" and "vertices" in refused.message and not refused.scores


@pytest.mark.parametrize("form", [(), ("--compress",), ("--bones", 20), ("--max-error", 0.002)])
def test_a_result_is_read_in_any_form(form, animals):
    run("convert", animals / "gallop.npy", "--mesh", animals / "dog.obj", *form, "-o", "a.glb")
    run("convert", "a.glb", "-o", "played.npy")
    result, target = read_character(Path("a.glb")), read_character(animals / "dog.obj")
    played = np.load("played.npy")
    frames = np.array([result.pose(f / 24) for f in range(len(played))])
    np.testing.assert_allclose(frames, played, atol=1e-4 * np.ptp(played))
    away = np.linalg.norm(on_target(frames, result, target) - np.load(animals / "gallop.npy"), axis=-1)
    assert away.mean() < 0.005 * np.ptp(target.points)


@pytest.mark.skipif(not shutil.which("gltfpack"), reason="needs gltfpack")
def test_shapes_are_found_in_a_reordered_and_compressed_file(animals):
    points, faces = read_obj(animals / "dog.obj")
    shape = points + 0.1 * np.maximum(points - points.mean(0), 0)
    run(
        "convert",
        write_obj("eyeBlink_L.obj", shape, faces),
        "--mesh",
        animals / "dog.obj",
        "--blendshapes",
        "-o",
        "a.glb",
    )
    subprocess.run(["gltfpack", "-cc", "-i", "a.glb", "-o", "packed.glb"], check=True)
    result, target = read_character(Path("packed.glb")), read_character(animals / "dog.obj")
    found = on_target(find_shape(result, "eyeBlinkLeft")[None], result, target)
    np.testing.assert_allclose(found[0], shape, atol=1e-3 * np.ptp(points))
    assert find_shape(result, "eyeBlinkRight") is None


def test_a_result_in_other_units_is_converted_and_another_mesh_is_not_scored(animals):
    dog = read_character(animals / "dog.obj")
    metres = Character.bare(dog.points / 100, dog.triangles)
    np.testing.assert_allclose(on_target(metres.points[None] + 0.01, metres, dog)[0], dog.points + 1)
    with pytest.raises(Unscorable, match="not the target's"):
        on_target(dog.points[None], dog, read_character(animals / "sauropod.obj"))


def test_a_loops_times_are_stretched_and_a_short_result_is_not_scored():
    def nodding(times, heights):
        track = Track(1, "translation", np.array(times), np.outer(heights, (0, 1, 0)))
        return replace(Character.skeleton(["a", "b"], [-1, 0], np.zeros((2, 3))), clip=Clip([track]))

    result = nodding([0, 0.5, 1], [0, 0, 0])
    np.testing.assert_allclose(
        paired_times(nodding([0.04, 0.5, 0.98], [1, 2, 1]), result)[0], [0.04, 0.51, 0.98]
    )
    np.testing.assert_allclose(paired_times(nodding([0.04, 0.5, 0.98], [1, 2, 3]), result)[0], [0, 0.5, 1])
    with pytest.raises(Unscorable, match="lasts"):
        paired_times(nodding([0, 1, 2], [1, 2, 3]), result)


def test_a_bvh_turns_in_the_order_of_its_channels():
    Path("a.bvh").write_text(
        "HIERARCHY\nROOT Hips\n{\nOFFSET 0 0 0\n"
        "CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation\n"
        "End Site\n{\nOFFSET 0 0 2\n}\n}\nMOTION\nFrames: 2\nFrame Time: 0.5\n0 0 0 0 0 0\n1 2 3 90 90 0\n"
    )
    np.testing.assert_allclose(read_character(Path("a.bvh")).world(0.5)[1, :3, 3], (3, 2, 3), atol=1e-9)


def test_an_fbx_skeleton_stands_as_the_same_avatars_glb_does(data):
    fbx, glb = (read_character(data / "rigs" / name) for name in ("avatar.fbx", "avatar.glb"))
    names = ["Head", "LeftHandIndex3", "RightToeBase"]
    ours, theirs = (each.world()[[each.names.index(name) for name in names], :3, 3] for each in (fbx, glb))
    np.testing.assert_allclose(ours / 100, theirs, atol=1e-3)


def test_the_page_keeps_text_as_text_and_counts_what_is_wrong_with_no_warning():
    text = '<script>alert("&")</script>'
    rows = [
        Row(text, False, [text], "wrong", text, [text], {"truth": 9}, 1, {text: text}),
        Row("quiet", False, [], "wrong", scores={"truth": 9}),
        Row("fine", False, [], "good", scores={"truth": 1}),
    ]
    tags, words, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(
        (tag, json.dumps(dict(attributes).get("alt")))
    )
    parser.handle_data = words.append
    parser.feed(page(rows))
    assert "script" not in dict(tags) and ("img", json.dumps(text)) in tags and f"warning: {text}" in words
    assert totals(rows)["Bodies"]["wrong"] == 2 and totals(rows)["Bodies"]["wrong with no warning"] == 1
