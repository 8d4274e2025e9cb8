"""The studio loses no work: to another tab, an editor, a changed mesh, damage, a kill or a full disk."""

import json
import os
import resource
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from browser import Page, first_page
from studio_client import studio
from support import ROOT, read_obj, run, write_obj

#: From the middle of the pane, each on another vertex of the slug.
PLACES = [(-90, 25), (0, 55), (80, 0), (-20, -30), (-130, -20)]


@pytest.fixture(scope="module")
def tabs(tmp_path_factory):
    with first_page(tmp_path_factory.mktemp("profile")) as first:
        yield first, Page(first.browser)


@pytest.fixture
def page(tabs):
    yield tabs[0]
    for tab in tabs:
        tab.leave()


@pytest.fixture
def other(tabs, page):
    return tabs[1]


@pytest.fixture(autouse=True)
def meshes(tmp_path):
    for name in ("grub.obj", "slug.obj", "curl.npy"):
        shutil.copy(ROOT / "tests" / "released" / "studio" / name, tmp_path)


@pytest.fixture
def client(tmp_path):
    with studio(tmp_path, "slug.obj") as served:
        yield served


@pytest.fixture
def pair(tmp_path):
    with studio(tmp_path, "grub.obj", "slug.obj", "curl.npy") as served:
        yield served


def pin(page, *places, error=""):
    for place in places:
        page.drag([np.add(page.centres(".pane")[0], PLACES[place]).tolist()], error=error)


def paint(page, brush, by=(40, -20)):
    page.click(f"[name={brush}]")
    page.evaluate("document.querySelector('[name=Radius]').value = 0.2")
    start = page.centres(".pane")[1]
    page.drag(np.linspace(start, np.add(start, by), 3).tolist())


def pins(page):
    """The rows of handles.txt, which the page has to show and its result has to keep to."""
    folder = page.command()[1]
    rows = np.loadtxt(folder / "handles.txt", ndmin=2)
    assert len(page.centres(".mark")) == len(rows)
    np.testing.assert_allclose(
        np.load(folder / "shown.npy")[0, rows[:, 0].astype(int)], rows[:, 1:], atol=1e-4
    )
    return rows.tolist()


def await_pins(page, count):
    page.until(lambda: len(page.centres(".mark")) == count)
    page.settle()


def await_alert(page, text):
    page.until(lambda: text in page.text("#alerts"))
    page.settle()


def kept(path):
    return [copy.read_bytes() for copy in sorted(path.parent.glob(f"{path.stem}.kept-*{path.suffix}"))]


@contextmanager
def offline(page):
    """The page neither saves nor hears of others meanwhile."""
    page.evaluate("""{
        const direct = fetch, gate = new Promise((open) => { window.reconnect = open; });
        window.fetch = (...request) => gate.then(() => direct(...request));
    }""")
    page.settle = lambda error="": None
    yield
    del page.settle
    page.evaluate("reconnect()")
    page.settle()


@contextmanager
def full_disk(client, room):
    unlimited = resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE, (room, unlimited[1]))
    yield
    resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE, unlimited)


class History:
    """A project, as a page asks for it."""

    def __init__(self, client, folder=None):
        self.client = client
        self.folder = folder or client.ask("open", title="lake", former="lake-0", meshes=[])["folder"]
        self.journal = Path(self.folder, "edits.jsonl")
        self.cursor = ""
        self.records = []
        self.alerts = []

    def sync(self, *records):
        texts = [json.dumps(record) for record in records]
        answer = self.client.ask("sync", project=self.folder, cursor=self.cursor, records=texts)
        news = [json.loads(line) for line in answer["records"].tobytes().splitlines()]
        self.records = ([] if answer["afresh"] else self.records) + news
        self.cursor = answer["cursor"]
        self.alerts += answer["alerts"]
        return self.sync() if answer["more"] else self.records


def test_two_tabs_share_one_history(client, page, other):
    page.open(client.address)
    other.open(client.address)
    pin(page, 0, 1, 2)
    three = pins(page)
    pin(other, 3)
    await_pins(other, 4)
    four = pins(other)
    assert four[:3] == three and "another tab" in other.text("#alerts")
    other.photograph("merged")
    page.open(client.address)
    assert pins(page) == four
    page.click("#undo")
    page.click("#undo")
    assert pins(page) == three[:2]
    await_pins(other, 2)
    other.click("#redo")
    await_pins(page, 3)
    assert pins(page) == pins(other) == three


def test_edits_at_once_through_two_studios_are_merged(client, page, other, tmp_path):
    with studio(tmp_path, "slug.obj") as second:
        page.open(client.address)
        pin(page, 0, 1)
        before = pins(page)
        other.open(second.address)
        with offline(other):
            start = other.centres(".mark")[0]
            other.drag([start, np.add(start, (0, -40)).tolist()])
            pin(page, 2)
            added = pins(page)[2]
        await_pins(other, 3)
        moved, *rest = pins(other)
        assert moved[0] == before[0][0] and moved[2] > before[0][2] + 0.05 and rest == [before[1], added]

        # Both undo the same edit, and only that one is undone.
        page.open(client.address)
        with offline(other):
            other.click("#undo")
            page.click("#undo")
        page.open(client.address)
        assert pins(page) == pins(other) == [*before, added]


def test_markers_and_strokes_of_two_tabs_are_merged(pair, page, other):
    for tab in (page, other):
        tab.open(pair.address)
        tab.click("[name=Markers]")
        tab.click("[name=Mirror]")
    folder = page.command()[1]
    found = np.loadtxt(folder / "markers.txt").tolist()

    def add_marker(tab, place):
        tab.click("[name='Add marker']")
        for pane in tab.centres(".pane"):
            tab.drag([np.add(pane, place).tolist()])

    with offline(other):
        add_marker(other, (-30, 25))
        paint(other, "Rigidity")
        add_marker(page, (50, -10))
        paint(page, "Weight")
        (first,) = np.loadtxt(folder / "markers.txt").tolist()[len(found) :]
        weights = (folder / "animation-weight.txt").read_text()
    page.open(pair.address)
    assert np.loadtxt(folder / "markers.txt").tolist()[:-1] == [*found, first]
    assert (folder / "animation-weight.txt").read_text() == weights
    assert np.loadtxt(folder / "rigidity.txt").max() == 5


def test_many_writers_lose_no_record_and_agree_on_the_order(client, tmp_path):
    with studio(tmp_path) as second:
        writers = [History(each) for each in (client, client, second, second)]

        def write(w):
            for n in range(25):
                writers[w].sync({"id": f"{w}-{n}", "edit": "x" * 20_000})

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(write, range(4)))
        orders = [[record["id"] for record in writer.sync()] for writer in writers]
    assert all(order == orders[0] for order in orders) and len(orders[0]) == 100
    for w in range(4):
        assert [name for name in orders[0] if name[0] == str(w)] == [f"{w}-{n}" for n in range(25)]


def test_handles_typed_by_hand_are_an_edit(client, page):
    page.open(client.address)
    pin(page, 0, 1)
    before = pins(page)
    file = page.command()[1] / "handles.txt"
    typed = "# the nose\n90 0 1.5 1\n" + file.read_text()
    file.write_text(typed)
    await_pins(page, 3)
    assert "handles.txt" in page.text("#alerts")
    page.open(client.address)
    assert file.read_text() == typed and pins(page) == [[90, 0, 1.5, 1], *before]
    page.click("#undo")
    assert pins(page) == before and kept(file) == [typed.encode()]
    page.click("#redo")

    # A line is taken out while the page adds another.
    with offline(page):
        pin(page, 2)
        file.write_text("".join(file.read_text().splitlines(keepends=True)[1:]))
    page.settle()
    assert pins(page)[:2] == [before[1], [90, 0, 1.5, 1]] and len(pins(page)) == 3


def test_a_hand_edit_that_cannot_be_read_is_kept(client, page):
    page.open(client.address)
    pin(page, 0, 1)
    before = pins(page)
    file = page.command()[1] / "handles.txt"
    typed = file.read_text() + "5000 0 0 0\n"
    file.write_text(typed)
    await_alert(page, "vertex 5000 is out of range")
    page.photograph("unreadable")
    assert kept(file) == [typed.encode()] and pins(page) == before


def test_markers_and_weights_typed_by_hand_are_edits(pair, page):
    page.open(pair.address)
    paint(page, "Weight")
    folder = page.command()[1]
    page.leave()
    painted, found = (np.loadtxt(folder / name) for name in ("animation-weight.txt", "markers.txt"))
    typed = {
        "animation-weight.txt": np.where(np.arange(len(painted)) < 10, 0.25, painted),
        "rigidity.txt": np.arange(len(painted)) % 2,
        "markers.txt": found[1:],
    }
    for name, values in typed.items():
        np.savetxt(folder / name, values, "%g")
    (folder / "pairing.map").write_text("my own")
    page.open(pair.address)
    words = page.command()[0]
    for name, values in typed.items():
        assert str(folder / name) in words and name in page.text("#alerts")
        np.testing.assert_array_equal(np.loadtxt(folder / name), values)
    assert kept(folder / "pairing.map") == [b"my own"]
    for _ in typed:
        page.click("#undo")
    assert page.command()[0] == [word for word in words if "markers" not in word and "rigidity" not in word]
    np.testing.assert_array_equal(np.loadtxt(folder / "animation-weight.txt"), painted)


def test_a_lattice_and_drawings_typed_by_hand_are_edits(client, page):
    page.open(client.address)
    page.click("[name=Lattice]")
    folder = page.command()[1]
    rest = np.load(folder / "shown.npy")
    tool = json.loads((folder / "tool.json").read_text())
    tool["deformed"] = np.add(tool["deformed"], [0, 0.5, 0]).tolist()
    (folder / "tool.json").write_text(json.dumps(tool))
    await_alert(page, "tool.json")
    np.testing.assert_allclose(np.load(folder / "shown.npy"), rest + np.array([0, 0.5, 0]), atol=1e-5)
    page.click("#undo")
    np.testing.assert_array_equal(np.load(folder / "shown.npy"), rest)

    page.click("[name=Lake]")
    file = page.command()[1] / "drawings.ndjson"
    natives = file.read_text()
    file.write_text(natives * 2)
    await_alert(page, "drawings.ndjson")
    assert "--count 6" in page.text("#command") and file.read_text() == natives * 2
    page.click("#undo")
    assert file.read_text() == natives


def test_a_history_of_any_length_is_saved_and_a_save_sends_only_its_edit(pair, page):
    page.open(pair.address)
    paint(page, "Weight")
    folder = page.command()[1]
    page.leave()
    history = History(pair, str(folder))
    vertices = list(range(92)) * 2000
    stroke = {"value": 0.5, "vertices": vertices, "shares": [1] * len(vertices)}
    for n in range(20):
        history.sync({"id": str(n), "edit": {"flag": "animation-weight", "stroke": stroke}})
    before = history.journal.read_bytes()
    assert len(before) > 16 << 20
    page.open(pair.address)
    page.evaluate("""{
        const direct = fetch;
        window.sent = 0;
        window.fetch = (path, request) => { sent += request.body.size; return direct(path, request); };
    }""")
    paint(page, "Weight")
    assert page.evaluate("sent") < 20_000 and history.journal.read_bytes().startswith(before)
    painted = np.loadtxt(folder / "animation-weight.txt")
    assert (painted.min(), painted.max()) == (0, 0.5)
    (folder / "animation-weight.txt").unlink()
    page.open(pair.address)
    np.testing.assert_array_equal(np.loadtxt(folder / "animation-weight.txt"), painted)


def test_an_edit_and_a_file_may_each_be_larger_than_a_request(client, page):
    page.open(client.address)
    script = "import('./project.js').then((m) => m.Project.open('large', [])).then(async (project) => {%s})"
    save = """
        project.add({ vertices: [...Array(2500000).keys()] });
        const files = [{ name: 'rigidity.txt', text: '0.1234\\n'.repeat(3000000) }];
        await project.run('run', () => ({ files }));"""
    page.evaluate(script % save)
    assert Path("pliant-studio/large/edits.jsonl").stat().st_size > 16 << 20
    assert Path("pliant-studio/large/rigidity.txt").read_text() == "0.1234\n" * 3_000_000
    page.open(client.address)
    assert page.evaluate(script % "return project.done.map(({ edit }) => edit.vertices.pop());") == [
        2_499_999
    ]


def test_a_changed_mesh_gets_a_new_project_and_the_old_one_comes_back(client, page):
    page.open(client.address)
    pin(page, 0, 1)
    before, folder = pins(page), page.command()[1]
    points, faces = read_obj("slug.obj")
    write_obj("slug.obj", 100 * points, faces)
    await_alert(page, "slug.obj has changed")
    assert str(folder) in page.text("#alerts") and not page.centres(".mark")
    page.photograph("changed")
    pin(page, 2)
    ((vertex, *place),) = pins(page)
    assert place == (100 * points[int(vertex)]).tolist()

    write_obj("slug.obj", points, faces[1:])
    page.open(client.address)
    assert "new project" in page.text("#alerts") and not page.centres(".mark")

    # Other bytes, but the shape that it had.
    write_obj("slug.obj", points, faces)
    page.open(client.address)
    assert pins(page) == before and "earlier edits" in page.text("#alerts")
    page.click("#undo")
    page.open(client.address)
    assert pins(page) == before[:1] and page.text("#alerts") == ""


def test_any_cut_or_flipped_byte_costs_only_the_records_that_it_touches(client):
    records = [{"id": str(n), "edit": n} for n in range(3)]
    history = History(client)
    history.sync(*records)
    whole = history.journal.read_bytes()
    width = len(whole) // 3
    for at in range(0, len(whole), 5):
        history.journal.write_bytes(whole[:at])
        assert History(client).sync({"id": "next"}) == [*records[: (at + 1) // width], {"id": "next"}]
    for n in range(3):
        damaged = whole.replace(b'"edit": %d' % n, b'"edit": 7')
        history.journal.write_bytes(damaged)
        reader = History(client)
        assert reader.sync() == records[:n] + records[n + 1 :]
        assert damaged in kept(history.journal) and "1 damaged line" in reader.alerts[0]


@pytest.mark.parametrize(("whole", "more"), [(0, 0), (1, 40), (2, 0)])
def test_what_a_cut_journal_lost_is_recovered_from_the_files(client, page, whole, more):
    page.open(client.address)
    pin(page, 0, 1, 2)
    before, journal = pins(page), page.command()[1] / "edits.jsonl"
    page.leave()
    lines = journal.read_bytes().splitlines(keepends=True)
    journal.write_bytes(b"".join(lines[:whole]) + lines[whole][:more])
    if more:
        damage(journal.with_name("handles.txt"), "cut")
    page.open(client.address)
    assert sorted(pins(page)) == sorted(before) and "edits.jsonl" in page.text("#alerts")
    page.click("#undo")
    assert len(page.centres(".mark")) == whole


def test_an_open_page_restores_a_folder_that_is_deleted(client, page):
    page.open(client.address)
    pin(page, 0, 1)
    before = pins(page)
    Path("pliant-studio").rename("gone")
    pin(page, 2)
    page.open(client.address)
    page.click("#undo")
    assert pins(page) == before


def damage(path, how):
    data = path.read_bytes()
    path.unlink()
    if how == "pipe":
        os.mkfifo(path)
    elif how == "folder":
        path.mkdir()
    elif how == "link":
        path.symlink_to(path.name)
    else:
        path.write_bytes(data[: len(data) // 2 - 1] if how == "cut" else b"\0\xff" * 50)


@pytest.mark.parametrize("how", ["pipe", "folder", "link", "cut", "noise"])
def test_every_file_but_the_history_may_be_damaged_at_once(client, page, how):
    page.open(client.address)
    pin(page, 0, 1, 2)
    before, folder = pins(page), page.command()[1]
    page.click("#export")
    page.leave()
    for path in list(Path("pliant-studio").rglob("*")):
        if path.is_file() and path.name != "edits.jsonl":
            damage(path, how)
    page.open(client.address)
    assert pins(page) == before
    assert "open.kept-1.json" in page.text("#alerts") and os.path.lexists(folder / "handles.kept-1.txt")
    page.click("#export")
    assert (folder / "result.glb").read_bytes().startswith(b"glTF")


def test_pipes_keep_nothing_waiting(client, page):
    for name in ("pliant-studio", "pipe.obj", "pose-2.obj"):
        os.mkfifo(name)
    shutil.copy("slug.obj", "pose-1.obj")
    assert "pipe.obj" not in client.ask("list")["files"]
    for action, request in (
        ("mesh", {"name": "pipe.obj"}),
        ("take", {"names": ["pose-*.obj"], "rest": "slug.obj"}),
        ("contents", {"names": ["pose-*.obj"]}),
        ("run", {"words": ["info", "pipe.obj"]}),
    ):
        with pytest.raises(ValueError, match="pipe"):
            client.ask(action, **request)
    assert "pipe" in run("studio", "pipe.obj", status=2).stderr
    page.open(client.address)
    assert Path("pliant-studio.kept-1").is_fifo() and "pliant-studio.kept-1" in page.text("#alerts")
    pin(page, 0, 1)
    before = pins(page)
    damage(page.command()[1] / "edits.jsonl", "pipe")
    page.open(client.address)
    assert sorted(pins(page)) == sorted(before)


def test_a_pipe_that_a_mesh_names_keeps_nothing_waiting(client):
    os.mkfifo("skin.mtl")
    Path("dressed.obj").write_text("mtllib skin.mtl\nusemtl skin\n" + Path("slug.obj").read_text())
    assert client.ask("mesh", name="dressed.obj")["positions"].size == 3 * 92
    buffer = {
        "buffers": [{"uri": "data.bin", "byteLength": 36}],
        "bufferViews": [{"buffer": 0, "byteLength": 36}],
    }
    points = {"accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}]}
    scene = {"nodes": [{"mesh": 0}], "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}]}
    Path("apart.gltf").write_text(json.dumps({"asset": {"version": "2.0"}} | buffer | points | scene))
    os.mkfifo("data.bin")
    with pytest.raises(ValueError, match=r"data\.bin"):
        client.ask("mesh", name="apart.gltf")


def test_edits_are_saved_while_the_mesh_is_half_written(client, page):
    page.open(client.address)
    whole = Path("slug.obj").read_text()
    Path("slug.obj").write_text(whole[: whole.index("v", 500) + 4])
    pin(page, 0, error="slug.obj")
    Path("slug.obj").write_text(whole)
    page.open(client.address)
    assert len(pins(page)) == 1


def test_a_failed_save_is_shown_and_tried_again(client, page):
    page.open(client.address)
    pin(page, 0)
    journal = page.command()[1] / "edits.jsonl"
    before = journal.read_bytes()
    with full_disk(client, len(before) + 20):
        pin(page, 1, 2, error="cannot be written")
        assert "The last 2 edits are not saved" in page.text("#trouble") and journal.read_bytes() == before
        page.photograph("unsaved")
    page.until(lambda: page.text("#trouble") == page.text("#error") == "")
    page.settle()
    three = pins(page)
    page.evaluate("localStorage.clear()")
    page.open(client.address)
    assert pins(page) == three and len(three) == len(journal.read_bytes().splitlines()) == 3


def test_edits_outlast_a_killed_studio_in_the_browser(client, page, tmp_path):
    page.open(client.address)
    pin(page, 0)
    client.process.kill()
    client.process.wait()
    pin(page, 1, error="does not answer")
    assert "not saved" in page.text("#trouble")
    page.browser.dialogs.clear()
    with studio(tmp_path, "slug.obj", port=int(client.host.split(":")[1])) as again:
        page.open(again.address)
        assert page.browser.dialogs == ["beforeunload"]
        assert len(pins(page)) == 2 and page.evaluate("localStorage.length") == 0


def test_a_kill_in_mid_save_loses_nothing_that_was_answered(tmp_path):
    answered = []
    for attempt in range(4):
        with studio(tmp_path) as client, ThreadPoolExecutor(1) as pool:
            history = History(client)
            assert set(answered) <= {record["id"] for record in history.sync()}
            answered.append(history.sync({"id": f"small-{attempt}"})[-1]["id"])
            size = history.journal.stat().st_size
            saving = pool.submit(history.sync, {"id": f"large-{attempt}", "edit": "x" * 4_000_000})
            while history.journal.stat().st_size == size and not saving.done():
                pass
            client.process.kill()


def test_warnings_stand_out_and_remarks_are_folded_away(client, page):
    page.open(client.address)
    notes = "{ warnings: ['<b>lost</b>'], remarks: ['one', 'two', 'one'] }"
    page.evaluate(f"import('./messages.js').then((m) => m.showNotes({notes}))")
    shown = page.evaluate("document.querySelector('footer').innerText")
    assert "<b>lost</b>" in shown and "2 remarks" in shown and "two" not in shown
    page.click("#summary")
    assert "two" in page.evaluate("document.querySelector('footer').innerText")


def test_a_project_cannot_be_led_out_of_its_folder(client):
    history = History(client)
    for name in ("../open.json", "../../slug.obj", "/tmp/x", ".written", "edits.jsonl"):
        with pytest.raises(ValueError, match="only in its folder"):
            client.ask("run", project=history.folder, cursor="", files=[{"name": name, "text": ""}])
    with pytest.raises(ValueError, match="cannot name a project"):
        client.ask("open", title="../up", former="up", meshes=[])
    with pytest.raises(ValueError, match="not open"):
        client.ask("sync", project="..", cursor="")
    mesh = Path("slug.obj").read_bytes()
    history.journal.unlink(missing_ok=True)
    history.journal.symlink_to("../../slug.obj")
    assert history.sync({"id": "a"}) == [{"id": "a"}] and Path("slug.obj").read_bytes() == mesh
