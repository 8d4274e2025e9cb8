"""The studio's main job on real characters, under a real browser's pointer events."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from browser import first_page
from PIL import Image
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation
from studio_client import studio
from support import ROOT, contents, diagonal, info, read_glb, read_obj, run, write_json, write_obj

SOURCE, TARGET = ".pane:first-child", ".pane:last-child"
#: Vertices of ARKit's mask, in the order in which the page asks for them.
PLACES_ON_THE_MASK = {
    "nose": 360,
    "left eye": 1191,
    "right eye": 606,
    "left corner": 830,
    "right corner": 220,
}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with first_page(tmp_path_factory.mktemp("profile")) as first:
        yield first


@pytest.fixture
def page(browser, tmp_path):
    with studio(tmp_path) as browser.client:
        browser.open(browser.client.address)
        yield browser
        browser.leave()


def pick(page, slot, *names, error=""):
    page.click(f"aside [name={slot}]")
    for name in names:
        page.click(f"dialog [value={json.dumps(name)}]", error=error)


def check_export(page, label):
    """The page writes the bytes that its command does. Returns the output."""
    page.select("Format", label)
    words, output = page.command()[0], Path(page.output())
    page.click("#export")
    if "a file for each" in label:
        exported = contents(output.parent)
        shutil.rmtree(output.parent)
        output.parent.mkdir()
        run(*words, "-o", output)
        assert contents(output.parent) == exported and len(exported) > 1
        return output
    exported = output.read_bytes()
    page.until(
        lambda: any(
            file.read_bytes() == exported for file in page.browser.downloads.glob(f"*{output.suffix}")
        )
    )
    output.unlink()
    run(*words, "-o", output)
    assert output.read_bytes() == exported
    return output


def mark(page, pane, name):
    return np.array(page.centres(f"{pane} .mark[aria-label={json.dumps(name)}]")[0])


def line(start, by):
    return np.linspace(start, np.add(start, by), 4).tolist()


def frames_of(*words):
    run(*words, "-o", "frames.npy")
    return np.load("frames.npy")


def bound_joint(path, name):
    gltf, array = read_glb(path)
    skin = gltf["skins"][0]
    names = [gltf["nodes"][joint]["name"] for joint in skin["joints"]]
    return np.linalg.inv(array(skin["inverseBindMatrices"]).reshape(-1, 4, 4)[names.index(name)])[3, :3]


def place_of(page, pane, mesh, vertex):
    """Where a vertex is on the screen, by the page's own camera as it opens for blendshapes."""
    opened = page.client.ask("mesh", name=mesh, character=True)
    points = opened["positions"].reshape(-1, 3) @ np.transpose(opened["upright"])
    box = page.evaluate(f"document.querySelector({pane!r}).getBoundingClientRect().toJSON()")
    seen = Rotation.from_euler("yx", [-0.2, 0.05]).apply(points[vertex] - (points.min(0) + points.max(0)) / 2)
    pixels = min(box["width"], 1.1 * box["height"]) / diagonal(points)
    return np.add(page.centres(pane)[0], pixels * seen[:2] * [1, -1]).tolist()


def bare(data, name):
    run("convert", data / f"rigs/{name}.glb", "--rest", "-o", f"{name}.obj")
    return f"{name}.obj"


def test_a_dropped_capture_plays_on_a_chibi(page, data):
    assert page.text("nav [aria-pressed=true]") == "Transfer" and len(page.centres("main .slot")) == 2
    page.photograph("empty")
    page.drop("main [name=Poses]", data / "rigs/bandai-punch.bvh")
    page.drop("main [name=Target]", data / "rigs/chibi-knight.glb")
    assert page.texts(".caption") == ["bandai-punch.bvh", "chibi-knight.glb"]
    first = page.pixels()
    page.slide("[name=Frame]", 0.45)
    assert np.any(page.pixels() != first, axis=2)[60:500, 800:].mean() > 0.02
    page.photograph("capture")

    words, folder = page.command()
    run(*words, "-o", "again.npy", "--report", "report.json")
    shown = page.client.ask("run", words=[*words, "-o", f"{folder}/shown.npy"], show=f"{folder}/shown.npy")[
        "result"
    ]
    played = page.client.ask("play", take=shown["id"], first=0, count=shown["count"])
    points = played["offsets"].reshape(shown["count"], -1, 3)[:, : shown["vertices"]] + played["origin"]
    np.testing.assert_allclose(points, np.load("again.npy"), atol=2e-5)

    inside = json.loads(Path("report.json").read_text())["targets"][0]["quality"]["inside"]
    assert f"{100 * inside['amount']:.1f}%" in page.text(".lanes [name=inside]")
    page.click(".lanes [name=inside]")
    frame = page.evaluate("document.querySelector('[name=Frame]').valueAsNumber")
    assert frame == round(inside["seconds"] * shown["fps"])
    np.testing.assert_allclose(page.centres(f"{TARGET} .mark"), page.centres(TARGET), atol=1)
    page.photograph("measure")

    page.click(f"{TARGET} [name=Fit]")
    assert page.texts("[name=Format] option")[:3] == ["GLB", "FBX", "BVH"]
    for label in ("GLB", "FBX", "BVH", "PC2"):
        facts = info(check_export(page, label))
        assert label == "PC2" or "upperarm.l" in facts["joints"]
        assert label in ("BVH", "PC2") or facts["clips"][0] == "bandai-punch"


def test_a_joint_is_given_another_partner(page, data):
    page.drop("main [name=Poses]", data / "rigs/bandai-punch.bvh", data / "rigs/chibi-knight.glb")
    plain = frames_of(*page.command()[0])
    page.click("[name=Joints]")
    page.drag([mark(page, TARGET, "lowerarm.l")])
    assert page.texts(".name") == ["LowerArm_L", "lowerarm.l"]
    page.photograph("joints")
    page.drag([mark(page, SOURCE, "UpperArm_L")])
    words, folder = page.command()
    assert json.loads((folder / "joint-map.json").read_text())["joints"] == {"lowerarm.l": "UpperArm_L"}
    assert np.abs(frames_of(*words) - plain).max() > 0.05
    check_export(page, "GLB")
    page.click("[name='As it was found']")
    np.testing.assert_array_equal(frames_of(*page.command()[0]), plain)


def test_a_joint_of_a_new_rig_is_moved_and_holds_for_other_captures(page, data):
    knight = bare(data, "chibi-knight")
    for name in ("bandai-punch.bvh", "bandai-walk.bvh"):
        shutil.copy(data / "rigs" / name, ".")
    page.click("aside [name=Poses]")
    page.photograph("list")
    page.click("dialog [value='bandai-punch.bvh']")
    pick(page, "Target", knight)
    plain = frames_of(*page.command()[0])
    page.click("[name=Skeleton]")
    elbow = mark(page, TARGET, "LowerArm_L")
    inwards = 0.4 * (mark(page, TARGET, "UpperArm_L") - elbow)
    page.drag(line(elbow, inwards))
    np.testing.assert_allclose(mark(page, TARGET, "LowerArm_L"), elbow + inwards, atol=1)
    page.photograph("skeleton")
    words, folder = page.command()
    moved = json.loads((folder / "rig-corrections.json").read_text())["joints"]
    np.testing.assert_allclose(np.multiply(moved["LowerArm_L"], [-1, 1, 1]), moved["LowerArm_R"], atol=0.01)
    assert np.abs(frames_of(*words) - plain).max() > 0.02
    np.testing.assert_allclose(
        bound_joint(check_export(page, "GLB"), "LowerArm_L"), moved["LowerArm_L"], atol=1e-5
    )

    page.click("[name='Hard parts']")
    page.photograph("hard-parts")
    x, y = np.add(page.centres(TARGET)[0], (20, -90)).astype(int).tolist()
    hard = page.pixels()[y, x]
    page.drag([(x, y)])
    assert np.ptp(hard) > 80 and np.ptp(page.pixels()[y, x]) < 20
    assert len(json.loads((folder / "rig-corrections.json").read_text())["soft"]) == 1

    pick(page, "Poses", "bandai-walk.bvh")
    assert page.command()[1] == folder and page.command()[0][-2:] == words[-2:]
    page.click("#undo")
    page.click("#undo")
    assert "--rig-corrections" not in page.command()[0]


def test_arkit_goes_onto_the_fox_by_guided_places(page, data):
    page.drop("main [name=Poses]", data / "heads/arkit")
    page.drop("main [name=Target]", data / "heads/fox.obj")
    words, folder = page.command()
    mask, fox = words[2], words[4]
    assert Path(mask).name == "Neutral.obj" and words[-1] == "--blendshapes"
    page.click("[name=Markers]")
    page.photograph("fox-markers")
    numbers = np.array(page.centres(f"{TARGET} .number"))
    assert 8 < len(numbers) < len(np.loadtxt(folder / "markers.txt")) and pdist(numbers).min() > 30

    labelled = dict(np.loadtxt(data / "heads/markers-arkit-fox.txt", int).tolist())
    page.click("[name='Guide by places']")
    for step, (name, vertex) in enumerate(PLACES_ON_THE_MASK.items()):
        for pane, mesh, at in ((SOURCE, mask, vertex), (TARGET, fox, labelled[vertex])):
            assert f"{step + 1} of 5: on {Path(mesh).name}" in page.text(
                f"{pane} #question"
            ) and name in page.text("#question")
            if step == 3 and pane == TARGET:
                page.photograph("guide")
            place = place_of(page, pane, mesh, at)
            assert name == "nose" or (place[0] > page.centres(pane)[0][0]) == ("left" in name)
            page.drag([place])
    assert len(np.loadtxt(folder / "markers.txt")) == 5 and "--markers" in page.command()[0]

    run(*page.command()[0], "-o", "again.npy", "--report", "report.json")
    shapes = {
        shape["name"]: shape for shape in json.loads(Path("report.json").read_text())["targets"][0]["shapes"]
    }
    left, right = (eye["showing"] for eye in shapes["eyeBlinkLeft"]["eyes"])
    assert len(shapes) == 51 and left < 0.02 and right > 0.95 and shapes["jawOpen"]["lips"] > 0

    page.click("[name=Result]")
    seen = [page.pixels()[60:660, 800:]]
    for shape in ("jawOpen", "eyeBlinkLeft"):
        page.slide(f".shapes [name={shape}]", 1)
        seen.append(page.pixels()[60:660, 800:])
    jaw, blink = (np.abs(seen[k + 1] - seen[k]).max(2) > 20 for k in (0, 1))
    assert jaw.sum() > blink.sum() > 100 and np.nonzero(blink)[0].mean() < np.nonzero(jaw)[0].mean()
    assert (np.abs(seen[2] - seen[0]).max(2) > 20)[jaw].mean() > 0.9
    page.photograph("shapes")
    for label in ("GLB", "FBX"):
        assert info(check_export(page, label))["blendshapes"] == list(shapes)
    assert check_export(page, "OBJ, a file for each shape").with_name("jawOpen.obj").exists()


def test_a_refused_search_asks_for_places_and_cites_no_flag(page, data):
    page.drop("main [name=Poses]", data / "heads/arkit")
    page.drop("main [name=Target]", ROOT / "data/morphs/sphere.obj", error="under Markers")
    assert "--" not in page.text("#error") and "the tip of the nose" in page.text(f"{SOURCE} #question")
    page.photograph("refused")
    for offset in ((0, 10), (70, -60), (-70, -60), (45, 70), (-45, 70)):
        for pane in (SOURCE, TARGET):
            last = offset[0] == -45 and pane == TARGET
            page.drag([np.add(page.centres(pane)[0], offset).tolist()], error="" if last else "under Markers")
    assert len(info(check_export(page, "GLB"))["blendshapes"]) == 51


def test_the_features_of_a_face_are_corrected(page, data):
    page.drop(
        "main [name=Poses]",
        *(data / f"heads/arkit/{name}.obj" for name in ("Neutral", "eyeBlinkLeft", "jawOpen")),
    )
    page.drop("main [name=Target]", data / "heads/boy.obj")
    plain = frames_of(*page.command()[0])
    page.click("[name=Face]")
    eye = np.mean(page.centres(f"{TARGET} .mark[aria-label='Left eye']"), axis=0)
    page.wheel(eye, -600)
    page.photograph("face")
    lid = np.array(page.centres(f"{TARGET} .mark[aria-label='Left eye']"))
    page.drag(line(lid[lid[:, 1].argmin()], (0, -25)))
    words, folder = page.command()
    assert set(json.loads((folder / "features.json").read_text())) == {"version", "left_eye", "right_eye"}
    assert np.abs(frames_of(*words) - plain)[0].max() > 1e-3 * diagonal(plain[0])
    page.click("#undo")

    page.drag([lid.mean(0)])
    assert page.evaluate("document.querySelector('aside select[name^=The]').value") == "eyes"
    page.select("The chosen piece is", "Goes with the skull")
    assert len(json.loads((folder / "features.json").read_text())["worn"]) == 1
    assert page.evaluate("document.querySelector('aside select[name^=The]').value") == "worn"
    check_export(page, "GLB")


def test_clips_are_a_list_and_all_are_exported(page, people):
    page.drop("main [name=Poses]", people / "dancer.glb")
    page.drop("main [name=Target]", people / "person-8.obj")
    clips = info(people / "dancer.glb")["clips"]
    assert page.texts(".clips .choices button") == clips
    page.click(".clips [name=wriggle-18]")
    last = info(people / "dancer.glb", "--clip", "wriggle-18")["frames"] - 1
    assert f"0 of {last}," in page.text(".timeline")
    page.click("[name=Play]")
    page.until(lambda: page.evaluate("document.querySelector('[name=Frame]').valueAsNumber") > 3)
    page.slide("[name=Frame]", 0.6)
    page.photograph("clips")
    assert info(check_export(page, "FBX"))["clips"] == clips
    page.open(page.client.address)
    page.click(".clips [type=checkbox]")
    assert info(check_export(page, "GLB"))["clips"] == ["wriggle-18"]


def test_views_turn_together_and_zoom_to_the_pointer(page, people):
    page.drop("main [name=Poses]", people / "dancer.glb")
    page.drop("main [name=Target]", people / "person-1.obj")
    page.click("[name=Joints]")
    before = [np.array(page.centres(f"{pane} .mark")) for pane in (SOURCE, TARGET)]
    page.drag(line(np.add(page.centres(TARGET)[0], (150, 150)), (-60, 0)))
    turned = [np.array(page.centres(f"{pane} .mark")) for pane in (SOURCE, TARGET)]
    assert all(np.abs(after - was)[:, 0].max() > 10 for after, was in zip(turned, before, strict=True))
    pointer = turned[1][turned[1][:, 1].argmin()].round()
    page.wheel(pointer, -400)
    np.testing.assert_allclose(
        page.centres(f"{TARGET} .mark"), pointer + np.exp(0.6) * (turned[1] - pointer), atol=1.5
    )
    np.testing.assert_allclose(page.centres(f"{SOURCE} .mark"), turned[0], atol=0.01)


def test_a_character_stands_upright_whatever_its_axes(page, people):
    points, faces = read_obj(people / "person-1.obj")
    write_obj("lying.obj", 100 * points[:, [0, 2, 1]] * [1, -1, 1], faces)
    shutil.copy(people / "person-1.obj", ".")
    page.click("nav [name=Rig]")
    seen = []
    for name in ("person-1.obj", "lying.obj"):
        pick(page, "Target", name)
        seen.append([mark(page, TARGET, joint) for joint in ("Head", "LeftHand", "RightFoot")])
    np.testing.assert_allclose(*seen, atol=4)
    page.drag(line(seen[1][0], (0, -12)))
    page.photograph("rig")
    assert "Head" in info(check_export(page, "FBX"))["joints"]

    corrections = page.command()[1] / "rig-corrections.json"
    write_json(corrections, joints={"Neck": [0, 0, 140]})
    page.until(lambda: "rig-corrections.json" in page.text("#alerts"))
    page.click("#undo")
    assert list(json.loads(corrections.read_text())["joints"]) == ["Head"]


def test_textures_show_parts_hide_and_names_stay_text(page):
    markup = "<img src=x onerror=alert(1)>"
    Path("set/maps").mkdir(parents=True)
    Image.fromarray(np.uint8([[[255, 0, 0]] * 8] * 4 + [[[0, 0, 255]] * 8] * 4)).save("set/maps/50%d.png")
    Path("set/a.mtl").write_text("newmtl flag\nmap_Kd maps/50%d.png\nnewmtl green\nKd 0 1 0\n")
    corners = [(x + left, y) for left in (0, 1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))]
    Path(f"set/{markup}.obj").write_text(
        "mtllib a.mtl\n"
        + "".join(f"v {x} {y} 0\nvt {x} {y}\n" for x, y in corners)
        + f"o flag\nusemtl flag\nf 1/1 2/2 3/3 4/4\no {markup}\nusemtl green\nf 5 6 7 8\n"
    )

    def rows_of(channel):
        """The rows of the pixels that have just this colour."""
        pixels = page.pixels()
        return np.nonzero(2 * pixels[..., channel] - pixels.sum(2) > 120)[0]

    page.click("nav [name=Handles]")
    page.drop("main [name=Mesh]", "set")
    red, green, blue = map(rows_of, range(3))
    assert min(len(red), len(green), len(blue)) > 5000 and red.mean() < blue.mean()
    page.click(".parts summary")
    page.click(".parts label:last-child input")
    assert len(rows_of(1)) == 0 and len(rows_of(0)) == len(red)
    assert page.texts(".parts label") == ["flag", markup] and page.text(".caption") == f"{markup}.obj"
    page.click("aside [name=Mesh]")
    assert f"{markup}.obj" in page.text("dialog") and not page.centres("img") and not page.browser.dialogs
    page.click("dialog [name=Cancel]")


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            "a.npy: no faces, so give its mesh as the --source",
            "a.npy: no faces; choose its mesh as the Source at rest",
        ),
        (
            "a.glb: a leg stays stiff; --joint-map pairs them",
            "a.glb: a leg stays stiff; pair them under Joints",
        ),
        ("pliant-studio/transfer-a-1/shown.npy: it sinks; --report lists them", "The result: it sinks"),
        ("pliant-studio/dropped-2/a --x; y.obj: cut short; save it", "a --x; y.obj: cut short; save it"),
    ],
)
def test_advice_names_the_pages_controls_or_is_left_out(page, message, expected):
    assert page.evaluate(f"import('./advice.js').then((all) => all.inPageWords({message!r}))") == expected


def test_clips_of_several_skeletons_share_one_new_rig_and_its_corrections(page, data):
    page.drop("main [name=Target]", bare(data, "man"))
    page.drop("main [name=Poses]", *(data / "rigs" / name for name in ("bandai-walk.bvh", "mixamo-jab.glb")))
    assert page.texts(".caption") == ["bandai-walk.bvh", "man.obj"]
    page.click(".clips [name=mixamo-jab]")
    page.click("[name=Skeleton]")
    names = page.texts("[name=Joint] option")[1:]
    knee = next(name for name in names if name in ("LeftLeg", "LowerLeg_L"))
    page.drag(line(mark(page, TARGET, knee), (0, -15)))
    page.click("[name=Joints]")
    page.drag([mark(page, TARGET, knee)])
    page.select("It turns with", "mixamorig:LeftUpLeg")
    facts = info(check_export(page, "GLB"))
    assert facts["joints"] == names and facts["clips"] == ["bandai-walk", "mixamo-jab"]
    page.click(".clips [name=bandai-walk]")
    assert page.evaluate("document.querySelector('[name^=It]').value") == "LowerLeg_L"


def test_a_file_in_the_wrong_place_is_named_and_the_error_stays(page, people):
    page.drop("main [name=Poses]", people / "person-1.obj")
    page.drop("main [name=Target]", people / "person-2.obj")
    assert "person-1.obj has no animation" in page.text("#warnings")
    page.drop(TARGET, ROOT / "tests/samples/wave.bvh", error="Choose it as the Motion")
    assert "person-1.obj" in page.text("aside [name=Poses]")
    page.click("aside [name=Target]", error="has no mesh")
    page.click("dialog [name=Cancel]", error="has no mesh")
