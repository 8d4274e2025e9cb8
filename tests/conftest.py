import os
from pathlib import Path

import pytest
from blender_session import Blender
from support import run


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("PLIANT_TEST_DATA"):
        pytest.skip("PLIANT_TEST_DATA is not set")
    return Path(os.environ["PLIANT_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def animals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("animals")
    run("example", "-o", folder)
    return folder


@pytest.fixture(scope="session")
def people(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    run("example", "people", "-o", folder)
    return folder


@pytest.fixture(scope="session")
def blender():
    with Blender() as started:
        yield started


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
