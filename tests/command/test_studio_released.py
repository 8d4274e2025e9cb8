"""A folder that an earlier release's studio stored opens whole, with its history."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from browser import first_page
from studio_client import studio
from support import ROOT, read_obj, write_obj

RELEASED = ROOT / "tests" / "released" / "studio"
HISTORY = json.loads((RELEASED / "history.json").read_text())


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    with first_page(tmp_path_factory.mktemp("profile")) as first:
        yield first


@pytest.fixture
def client(tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True, copy_function=shutil.copy)
    with studio(tmp_path) as served:
        yield served


def open_tab(page, client, tab):
    desk = Path("pliant-studio/open.json")
    desk.write_text(json.dumps(json.loads(desk.read_text()) | {"tab": tab}))
    page.open(client.address)


def check(page, step):
    assert (page.command()[0] if page.text("#command") else []) == step["words"]
    assert {name: Path(name).read_text() for name in step["files"]} == step["files"]


def stored(kind, name):
    (path,) = Path("pliant-studio").glob(f"{kind}*/{name}")
    return path


@pytest.mark.parametrize("tab", HISTORY)
def test_every_step_is_as_the_release_had_it(page, client, tab):
    steps = HISTORY[tab]
    open_tab(page, client, tab)
    check(page, steps[-2])
    assert page.text("#alerts") == ""
    page.click("#redo")
    check(page, steps[-1])
    page.open(client.address)
    for step in steps[-2::-1]:
        page.click("#undo")
        check(page, step)
    assert page.evaluate("document.querySelector('#undo').disabled") and page.text("#alerts") == ""
    edits = stored(tab.lower(), "edits.json")
    assert edits.read_bytes() == (RELEASED / edits).read_bytes()


def test_files_that_an_undo_left_behind_are_not_taken_for_edits(page, client):
    for kind in ("transfer", "handles"):
        edits = stored(kind, "edits.json")
        edits.write_text(json.dumps(json.loads(edits.read_text()) | {"count": 0}))
    for name in ("found.txt", "markers.txt"):
        stored("transfer", name).write_text("0 0\n9 11\n20 31\n56 90\n")
    for tab in ("Transfer", "Handles"):
        open_tab(page, client, tab)
        check(page, HISTORY[tab][0])
        assert page.text("#alerts") == ""
        page.click("#redo")
        check(page, HISTORY[tab][1])


def test_a_file_that_missed_the_last_edit_is_not_taken_for_an_edit(page, client):
    ((name, text),) = HISTORY["Lattice"][1]["files"].items()
    Path(name).write_text(text)
    os.utime(name, (1e9, 1e9))
    open_tab(page, client, "Lattice")
    check(page, HISTORY["Lattice"][-2])
    assert page.text("#alerts") == ""


def test_a_hand_edit_from_before_the_upgrade_is_read(page, client):
    with stored("handles", "handles.txt").open("a") as handles:
        handles.write("90 0 1.5 1\n")
    open_tab(page, client, "Handles")
    assert np.loadtxt(stored("handles", "handles.txt"))[-1].tolist() == [90, 0, 1.5, 1]
    page.click("#undo")
    check(page, HISTORY["Handles"][-2])


def test_a_list_that_was_cut_short_keeps_its_whole_edits_and_the_files_give_the_rest(page, client):
    edits = stored("lattice", "edits.json")
    text = edits.read_text()
    edits.write_text(text[: text.index("},{") + 9])
    open_tab(page, client, "Lattice")
    assert "1 edit was recovered" in page.text("#alerts")
    check(page, HISTORY["Lattice"][-2])
    page.click("#undo")
    check(page, HISTORY["Lattice"][1])


def test_it_belongs_to_the_mesh_that_it_is_first_opened_with(page, client):
    os.utime(stored("handles", "edits.json"), (1e9, 1e9))
    open_tab(page, client, "Handles")
    assert "slug.obj is newer than the edits" in page.text("#alerts")
    points, faces = read_obj("slug.obj")
    write_obj("slug.obj", 100 * points, faces)
    page.open(client.address)
    assert "new project" in page.text("#alerts") and not page.centres(".mark")
    shutil.copy(RELEASED / "slug.obj", ".")
    page.open(client.address)
    check(page, HISTORY["Handles"][-2])
