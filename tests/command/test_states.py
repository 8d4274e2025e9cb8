"""pliant route and play, and graphs in scenes and creatures."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import BACKENDS, ROOT, SAMPLES, furthest, run, solve, write_json

CHARACTER = ROOT / "data" / "states" / "character.json"


def graph(states, transitions, **more):
    """Each state is a name, or its keys."""
    listed = [{"name": state} if isinstance(state, str) else state for state in states]
    return write_json(
        "g.json",
        states=listed,
        transitions=[{"from": a, "to": b, **keys} for a, b, keys in transitions],
        **more,
    )


def moving(name, *xs, **keys):
    """A state whose one vertex passes through these x, ten a second."""
    np.save(f"{name}.npy", np.array([[[x, 0.0, 0]] for x in xs]))
    return {"name": name, "clip": f"{name}.npy", "fps": 10, **keys}


def played(*arguments, backend="cpu"):
    return solve("play", "g.json", *arguments, "--fps", 10, backend=backend)[:, 0, 0].round(5).tolist()


@pytest.mark.parametrize(
    "sequence", ["sleep sit", "sleep sit stand walk", "walk jump swim", "swim jump stand sit sleep", "walk"]
)
def test_table_1(sequence):
    states = sequence.split()
    assert run("route", CHARACTER, states[0], states[-1]).stdout.splitlines() == states


def test_any_number_of_goals():
    assert run("route", CHARACTER, "sit", "run", "run", "swim").stdout.split() == [
        "sit",
        "stand",
        "run",
        "stand",
        "jump",
        "swim",
    ]


def test_costs_are_unit_or_given_or_the_clips_lengths():
    states = [moving("a", 0), moving("long", *range(9)), moving("b", 0), moving("c", 0), moving("d", 0)]
    ways = [("a", ["long", "b"], {}), ("b", "c", {}), (["long", "c"], "d", {})]
    assert run("route", graph(states, ways), "a", "d").stdout.split() == ["a", "long", "d"]
    assert run("route", graph(states, ways, costs="clips"), "a", "d").stdout.split() == ["a", "b", "c", "d"]
    # 0.1 + 0.7 is below 0.8 in floating point, but the two routes tie, and the shorter wins.
    decimal = [("a", "b", {"cost": 0.1}), ("b", "c", {"cost": 0.7}), ("a", "c", {"cost": 0.8})]
    assert run("route", graph("abc", decimal), "a", "c").stdout.split() == ["a", "c"]


def test_an_nfa_accepts_if_any_of_its_ways_does():
    ends_in_01 = [("a", "a", {"input": "1"}), ("a", ["a", "b"], {"input": "0"}), ("b", "c", {"input": "1"})]
    graph(["a", "b", {"name": "c", "accepting": True}], ends_in_01)
    assert [run("route", "g.json", "--accepts", *word).stdout for word in ("1001", "010")] == [
        "accepted\n",
        "rejected\n",
    ]


def test_the_check_and_dot():
    run("route", CHARACTER, "--check")
    odd = 'say "hi" \\N & <b>'
    done = run(
        "route",
        graph(["a", "b", odd], [(["a", odd], "b", {"input": "go", "cost": 2})]),
        "--check",
        "--dot",
        "g.dot",
        status=1,
    )
    assert done.stdout.splitlines() == ["'b' is a dead end", f"'{odd}' cannot be reached from 'a'"]
    assert all(
        line in Path("g.dot").read_text()
        for line in (r'[label="say \"hi\" \\N &amp; <b>"]', 's0 -> s1 [label="go (2)"]')
    )


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_transition_fades_at_once_or_at_the_clips_end(backend):
    write_json("s.json", events=[{"time": 0.1, "input": "go"}], duration=0.7)
    for wait, expected in ((False, [0, 1, 6, 10, 10, 10, 10, 10]), (True, [0, 1, 2, 3, 0, 5.5, 10, 10])):
        graph(
            [moving("a", 0, 1, 2, 3), moving("b", 10)], [("a", "b", {"input": "go", "wait": wait})], fade=0.2
        )
        assert played("--script", "s.json", backend=backend) == expected


def test_words_play_once_each_with_the_states_between_filled_in():
    signs = [moving("hello", 1, 2, 3, loop=False), moving("you", 7, 8, loop=False, next="rest")]
    graph([moving("rest", 0), *signs], [("rest", ["hello", "you"], {"both": True})], fade=0.1)
    done = run("play", "g.json", "hello", "hello", "you", "hello", "-o", "a.npy", "--report", "r.json")
    expected = ["rest", "hello", "rest", "hello", "rest", "you", "rest", "hello"]
    assert (
        json.loads(Path("r.json").read_text())["states"] == expected and " → ".join(expected) in done.stderr
    )
    assert played("hello", "hello") == [0, 2, 3, 0, 2, 3]
    write_json("s.json", start="you", duration=0.3)
    assert played("--script", "s.json") == [7, 8, 0, 0]


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_character_never_jumps_when_it_is_interrupted(backend):
    goals = [(0, "swim"), (1.2, "sleep"), (1.3, "run"), (1.4, "walk"), (2.9, "swim")]
    write_json("s.json", events=[{"time": time, "goal": goal} for time, goal in goals])
    frames = solve("play", CHARACTER, "--script", "s.json", "--fps", 120, backend=backend)
    states = json.loads(CHARACTER.read_text())["states"]
    clips = [np.load(CHARACTER.with_name(state["clip"])) for state in states]
    own = np.max(
        [
            np.linalg.norm(clip - np.roll(clip, 1, 0), axis=-1).max(0) * s["fps"]
            for clip, s in zip(clips, states, strict=True)
        ],
        0,
    )
    poses = np.concatenate(clips)
    apart = np.linalg.norm(poses[:, None] - poses, axis=-1).max((0, 1))
    assert (np.linalg.norm(np.diff(frames, axis=0), axis=-1) <= (own + apart / 0.5) / 120 + 1e-6).all()
    assert furthest(frames[-1], clips[-1][0]) < 1e-5
    assert furthest(solve("play", CHARACTER, "--script", "s.json", backend=backend), frames[::5]) == 0


def test_a_player_is_a_scene_node_that_lattices_deform():
    box = {"type": "lattice", "size": [2, 2, 2], "box": {"min": [-3, -3, -3], "max": [3, 3, 3]}}
    squash = {"type": "tool", "basis": "linear", "initial": box, "final": {**box, "scale": [1, 0.5, 1]}}
    player = {"type": "player", "graph": str(CHARACTER), "words": ["run"]}
    write_json("s.json", root={"type": "affd", "object": player, "tool": squash})
    assert (
        furthest(solve("animate", "s.json", "--memory", "1M"), solve("play", CHARACTER, "run") * [1, 0.5, 1])
        < 1e-5
    )


def test_a_graph_drives_a_creature():
    write_json(
        "s.json",
        events=[{"time": 1, "goal": "cruise"}, {"time": 5, "input": "fright"}, {"time": 9, "goal": "rest"}],
    )
    frames = solve(
        "creature",
        SAMPLES / "eel.svg",
        "--graph",
        SAMPLES / "graph.json",
        "--script",
        "s.json",
        "--frames",
        16,
        "--fps",
        1,
    )
    speeds = np.linalg.norm(np.diff(frames[:, :16].mean(1), axis=0), axis=1)
    assert speeds[[0, 4, 8, 14]] == pytest.approx([0, 0.6, 2.5, 0], abs=0.03)


@pytest.mark.parametrize(
    ("states", "transitions", "message"),
    [
        ("ab", [("b", "a", {})], "g.json: there is no route from 'a' to 'b'"),
        ("a", [], "g.json: no state is named 'b'"),
        ("ab", [("a", ["b", "c"], {})], "g.json: transitions[0].to[1]: no state is named 'c'"),
        ("ab", [("a", "b", {"cost": -1})], "g.json: transitions[0].cost: -1 is negative"),
        ("aba", [], "g.json: states[2].name: two states are named 'a'"),
        ([{"name": "a", "next": "b"}, "b"], [], "'a' has a next state, but no transition to it"),
    ],
)
def test_a_bad_graph_or_goal_is_named(states, transitions, message):
    done = run("route", graph(states, transitions), "a", "b", status=2)
    assert message in done.stderr and done.stdout == ""


def test_a_bad_clip_or_event_is_named_and_nothing_is_written():
    graph([moving("a", 0), {"name": "b", "clip": str(CHARACTER.with_name("sit.npy"))}], [])
    stderr = run("play", "g.json", "-o", "out.npy", status=2).stderr
    assert "states[1].clip" in stderr and "it has 480 vertices, but a.npy has 1" in stderr
    graph([moving("a", 0), moving("b", 1)], [("a", "b", {})])
    assert (
        "event 1: g.json: there is no route from 'b' to 'a'"
        in run("play", "g.json", "b", "a", "-o", "out.npy", status=2).stderr
    )
    assert not Path("out.npy").exists()
