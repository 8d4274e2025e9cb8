"""The studio's guards, and its page under a real browser's pointer events."""

import json
import shutil
import socket
from pathlib import Path

import numpy as np
import pytest
from browser import first_page
from studio_client import studio
from support import run

#: It would run, if it were ever taken for markup or for a shell's words.
ODD_NAME = "<img src=x onerror=alert(1)> it's $(x).obj"


@pytest.fixture
def client(animals, tmp_path):
    shutil.copytree(animals, tmp_path, dirs_exist_ok=True)
    with studio(tmp_path, "dog.obj", "sauropod.obj", "gallop.npy") as served:
        yield served


@pytest.fixture
def page(tmp_path_factory):
    with first_page(tmp_path_factory.mktemp("profile")) as first:
        yield first


def open_tab(page, client, tab):
    Path("pliant-studio").mkdir(exist_ok=True)
    inputs = {"Mesh": "sauropod.obj", "Source": "dog.obj", "Target": "sauropod.obj", "Poses": "gallop.npy"}
    desk = {"version": 1, "tab": tab, "inputs": inputs, "opened": ["dog.obj", "sauropod.obj", "gallop.npy"]}
    Path("pliant-studio/open.json").write_text(json.dumps(desk))
    page.open(client.address)


def shown(page):
    """The frames that the page shows, which its command has to give too."""
    words, folder = page.command()
    run(*words, "-o", "again.npy")
    frames = np.load(folder / "shown.npy")
    np.testing.assert_array_equal(frames, np.load("again.npy"))
    return frames


def check_export(page):
    words, folder = page.command()
    page.click("#export")
    exported = (folder / "result.glb").read_bytes()
    run(*words, "-o", folder / "result.glb")
    assert (folder / "result.glb").read_bytes() == exported


def line(start, by, steps=4):
    return np.linspace(start, np.add(start, by), steps + 1).tolist()


def test_markers_and_weights_are_edited_by_hand(client, page):
    page.open(client.address)
    plain = shown(page)
    page.click("[name=Markers]")
    count = len(np.loadtxt(page.command()[1] / "markers.txt"))
    source, target = page.centres(".pane")
    marks = np.array(page.centres(".pane:last-child .mark"))
    assert 8 <= len(marks) < count
    nearest = marks[np.linalg.norm(marks - target, axis=1).argmin()]
    page.drag(line(nearest, (target - nearest) * 12 / np.linalg.norm(target - nearest)))
    folder = page.command()[1]
    changed = (np.loadtxt(folder / "markers.txt") != np.loadtxt(folder / "found.txt", skiprows=1)).sum(0)
    assert changed[0] == 0 and changed[1] in (1, 2)
    page.click("[name='Add marker']")
    page.drag([source])
    page.drag([target])
    assert len(np.loadtxt(folder / "markers.txt")) == count + 2 and str(count + 1) in page.texts(".number")
    added = np.loadtxt(folder / "markers.txt", int)[-2:, 1]
    left, right = client.ask("mesh", name="sauropod.obj")["positions"].reshape(-1, 3)[added]
    assert left[0] * right[0] < 0 and np.linalg.norm(left * [-1, 1, 1] - right) < 0.1
    page.photograph("markers")
    page.click("[name=Pairing]")
    page.photograph("pairing")
    marked = shown(page)
    assert np.abs(marked - plain).max() > 1e-4

    for brush, name in (("Weight", "animation-weight"), ("Rigidity", "rigidity")):
        page.click(f"[name={brush}]")
        page.drag(line(target, (40, -20)))
        assert 0.01 < np.mean(np.loadtxt(folder / f"{name}.txt") != (brush == "Weight")) < 0.7
    page.click("[name=Frame]")
    assert page.evaluate("document.querySelector('[name=Frame]').valueAsNumber") > 0
    page.photograph("brush")
    painted = shown(page)
    assert np.abs(painted - marked).max() > 1e-3
    check_export(page)

    page.open(client.address)
    np.testing.assert_array_equal(shown(page), painted)
    page.click("#undo")
    page.click("#undo")
    np.testing.assert_array_equal(shown(page), marked)
    page.click("[name=no-ground]")
    assert "--no-ground" in page.command()[0] and np.abs(shown(page) - marked).max() > 1e-2


def test_a_mesh_follows_its_handles(client, page):
    shutil.copy("sauropod.obj", ODD_NAME)
    open_tab(page, client, "Handles")
    page.click("[name=Mesh]")
    page.call("Input.insertText", text="it's")
    page.click("dialog .list div button")
    assert page.text(".caption") == ODD_NAME and not page.centres("img")
    (centre,) = page.centres(".pane")
    for offset in ((-45, 25), (0, 45)):
        page.drag([np.add(centre, offset).tolist()])
    pinned = shown(page)
    start = np.add(centre, (45, 10))
    page.drag(line(start, (30, -60)))
    marks = page.centres(".mark")
    assert len(marks) == 3 and np.linalg.norm(marks[2] - start - (30, -60)) < 12
    handles = np.loadtxt(page.command()[1] / "handles.txt")
    pulled = shown(page)
    np.testing.assert_allclose(pulled[0, handles[:, 0].astype(int)], handles[:, 1:], atol=1e-6)
    assert np.abs(pulled - pinned).max() > 0.1
    page.photograph("handles")
    check_export(page)
    page.open(client.address)
    page.click("#undo")
    np.testing.assert_array_equal(shown(page), pinned)
    page.click("#redo")
    np.testing.assert_array_equal(shown(page), pulled)


def test_a_mesh_follows_its_lattice_under_a_finger(client, page):
    open_tab(page, client, "Lattice")
    rest = shown(page)
    marks = page.centres(".mark")
    page.drag(line(marks[16], (0, -110)), touch=True)
    np.testing.assert_allclose(
        np.subtract(page.centres(".mark"), marks)[15:18], [[0, 0], [0, -110], [0, 0]], atol=1
    )
    moved = shown(page) - rest
    assert moved[..., 1].max() > 0.05 and moved[..., 1].min() > -1e-6
    page.photograph("lattice")
    check_export(page)


def test_a_drawing_joins_the_lake_and_a_click_calls_it(client, page):
    open_tab(page, client, "Lake")
    (centre,) = page.centres(".pane")
    before = client.ask("swim", seconds=0)["positions"].size
    turns = np.linspace(0, 2 * np.pi, 17)
    page.drag(
        (np.c_[150 * np.cos(turns), 60 * np.sin(turns) * (1 + 0.5 * np.cos(turns))] + centre).tolist(),
        touch=True,
    )
    assert client.ask("swim", seconds=0)["positions"].size > before
    page.photograph("lake")
    page.drag([np.add(centre, (330, 0)).tolist()])
    words, _ = page.command()
    target = np.array(words[words.index("--target") + 1 :][:3], float)
    assert target[0] > 2 and words[words.index("--count") + 1] == "4"
    for _ in range(40):
        swimming = client.ask("swim", seconds=1)["positions"].reshape(-1, 3)
    assert np.linalg.norm(swimming.mean(0) - target) < 1
    check_export(page)
    page.open(client.address)
    assert page.command()[0] == words
    page.click("#undo")
    page.click("#undo")
    assert client.ask("swim", seconds=0)["positions"].size == before

    # From its start, the lake that swims is the command's.
    page.leave()
    words = [*words[:2], "--count", "3", "--avoid", "--frames", "30"]
    run(*words, "-o", "lake.npy")
    client.ask("lake", words=[*words, "-o", "pliant-studio/lake.npy"])
    live = [client.ask("swim", seconds=(f > 0) / 24)["positions"].reshape(-1, 3) for f in range(30)]
    np.testing.assert_allclose(live, np.load("lake.npy"), atol=1e-5)


def test_a_mirror_is_found_only_where_there_is_one(client):
    mesh = client.ask("mesh", name="sauropod.obj")
    points = mesh["positions"].reshape(-1, 3)
    assert mesh["symmetric"] and np.abs(points[mesh["mirror"]] - points * [-1, 1, 1]).mean() < 0.01
    np.save("askew.npy", [points + np.outer(points[:, 2] ** 2, [0.3, 0, 0])])
    run("convert", "askew.npy", "--mesh", "sauropod.obj", "-o", "askew.obj")
    assert not client.ask("mesh", name="askew.obj")["symmetric"]


def drop(client, files, action="upload"):
    listed = json.dumps({"files": [{"name": name, "size": len(content)} for name, content in files]})
    return client.send(
        client.path + action, listed.encode() + b"\n" + b"".join(content for _, content in files)
    )


def test_dropped_files_never_replace_one_and_keep_their_names(client, animals):
    first = [("dog.obj", b"one"), ("maps/50%d.png", b"\0\xff\n"), ("empty.mtl", b"")]
    for files in (
        first,
        first,
        [("dog.obj", b"two")],
        [("dog.obj", b"one"), ("cat.obj", b"")],
        [("dog.obj/a.obj", b"")],
    ):
        assert drop(client, files)[0] == 200
    stored = {
        str(path.relative_to("pliant-studio")): path.read_bytes()
        for path in Path("pliant-studio").rglob("*")
        if path.is_file()
    }
    assert stored == {f"dropped-1/{name}": content for name, content in [*first, ("cat.obj", b"")]} | {
        "dropped-2/dog.obj": b"two",
        "dropped-3/dog.obj/a.obj": b"",
    }
    assert "pliant-studio/dropped-2/dog.obj" in client.ask("list")["files"]
    assert Path("dog.obj").read_bytes() == (animals / "dog.obj").read_bytes()


def test_dropped_files_obey_the_rules_on_tokens_sizes_and_folders(client, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    for name in ("../dog.obj", "a/../../../b.obj", f"{outside}/a.obj", "", ".", "a/", "a\0.obj"):
        status, message = drop(client, [("fine.obj", b""), (name, b"x")])
        assert status == 400 and b"cannot name" in message
    assert (
        drop(client, [("a.obj", b"1"), ("a.obj", b"2")])[0]
        == drop(client, [("a", b""), ("a/b", b"")])[0]
        == 400
    )
    assert client.send(client.path + "upload", b'{"files": [{"name": "a.obj", "size": 9}]}\nshort')[0] == 400
    assert drop(client, [("a.obj", b" " * (17 << 20))])[0] == 413
    assert client.send("/upload", b'{"files": []}')[0] == 403
    assert client.send(client.path + "upload", b'{"files": []}', Origin="http://example.com")[0] == 403
    assert not list(Path().glob("pliant-studio/*/*"))

    Path("pliant-studio/dropped-2").mkdir(parents=True)
    Path("pliant-studio/dropped-1").symlink_to(outside)
    Path("pliant-studio/dropped-2/a.obj").symlink_to(outside / "a.obj")
    for part in (b'{"files": [{"name": "a.obj", "size": 5}]}\nwh', b"ole"):
        assert client.send(client.path + "part/7", part)[0] == 200
    assert client.send(client.path + "upload/7", b"")[0] == 200
    assert Path("pliant-studio/dropped-3/a.obj").read_bytes() == b"whole" and not list(outside.iterdir())


def test_strangers_are_refused_and_the_server_carries_on(client):
    port = client.host.split(":")[1]
    post = client.path + "list", "{}"
    for path in (
        "/",
        "/main.js",
        "/list",
        client.path[:-2] + "/",
        client.path[:-2] + "x/",
        "/x" + client.path,
    ):
        assert client.send(path)[0] == client.send(path + "list", "{}")[0] == 403
    for host in (f"example.com:{port}", "localhost.example.com", f"127.0.0.1.example.com:{port}", ""):
        assert client.send(*post, Host=host)[0] == 403
    for origin in ("http://example.com", "null", "http://127.0.0.1:1", f"https://{client.host}"):
        assert client.send(*post, Origin=origin)[0] == 403
    assert client.send(post[0], b" " * (17 << 20))[0] == 413
    assert client.send(post[0], iter([b" " * (1 << 20)] * 17))[0] == 413
    assert client.send(post[0], "[" * 100_000)[0] == 400
    assert client.send(client.path + "../dog.obj")[0] == 404
    with socket.create_connection(("127.0.0.1", int(port))) as idle:
        idle.sendall(b"POST / HTTP/1.1\r\nHo")
        assert client.send(*post, Host="localhost:9000", Origin="http://localhost:9000")[0] == 200
    listening = [
        row.split()[1] for row in Path("/proc/net/tcp").read_text().splitlines() if row.split()[3] == "0A"
    ]
    assert [address for address in listening if address.endswith(f":{int(port):04X}")] == [
        f"0100007F:{int(port):04X}"
    ]
    assert "--port 0" in run("studio", "--port", port, "--no-browser", status=2).stderr


def test_nothing_outside_the_folder_is_read_and_only_its_own_is_written(client, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    shutil.copy("dog.obj", outside)
    Path("link").symlink_to(outside)
    Path("pliant-studio").mkdir()
    Path("pliant-studio/out").symlink_to(outside)
    scene = {"version": 1, "root": {"type": "mesh", "file": "link/dog.obj"}}
    Path("leads-out.json").write_text(json.dumps(scene))
    animate = ["animate", "leads-out.json", "--time", "0", "-o", "pliant-studio/a.npy"]
    run(*animate)
    with pytest.raises(ValueError, match="outside the folder"):
        client.ask("run", words=animate)
    for name in (f"{outside}/dog.obj", f"../{outside.name}/dog.obj", "link/dog.obj", "no/../link/dog.obj"):
        for action, request in (("mesh", {"name": name}), ("run", {"words": ["info", name]})):
            with pytest.raises(ValueError, match="outside the folder"):
                client.ask(action, **request)
    for name in (
        f"{outside}/new.obj",
        "pliant-studio/out/new.obj",
        "pliant-studio/../dog.obj",
        "pliant-studio2/a.obj",
    ):
        with pytest.raises(ValueError, match=r"outside the folder|only in its folder"):
            client.ask("save", files=[{"name": name, "text": ""}])
        with pytest.raises(ValueError, match=r"outside the folder|only in its folder"):
            client.ask("run", words=["convert", "sauropod.obj", "-o", name])
    for words in (["batch", "dog.obj"], ["example", "-o", "made"], ["--help"]):
        with pytest.raises(ValueError, match="only jobs"):
            client.ask("run", words=words)
    assert sorted(path.name for path in outside.iterdir()) == ["dog.obj"]
    assert client.ask("mesh", name="dog.obj")["triangles"].size > 0
    assert "outside the folder" in run("studio", outside / "dog.obj", status=2).stderr
