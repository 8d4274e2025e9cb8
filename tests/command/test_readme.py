"""The README's job, and the manual's first examples."""

import re
import shlex
from pathlib import Path

import pytest
from support import PLIANT, ROOT, info, run


def commands(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    return [line for line in lines if line.startswith("pliant ")]


def test_the_demo_runs_the_readmes_command_and_makes_its_film():
    said = run(PLIANT, "demo", program=ROOT / "tools/demo").stderr
    assert f"+ {commands('README.md')[0]}\n" in said
    assert "warning" not in said
    assert info("demo/person-8.glb")["clips"] == ["dance"]
    # A GIF starts with its signature, width and height.
    assert Path("demo/dance.gif").read_bytes()[:10] == (ROOT / "docs/images/dance.gif").read_bytes()[:10]


@pytest.mark.parametrize("page", ["retargeting", "rigging", "contact", "rigidity"])
def test_the_examples_of_a_page_run_in_an_empty_folder(page):
    lines = commands(f"docs/{page}.md")
    assert lines
    for line in lines:
        run(*shlex.split(line, comments=True)[1:])
