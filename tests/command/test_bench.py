"""`pliant bench` and `pliant selftest`: that they run everything, and notice a wrong result."""

import json

import pytest
from support import EMULATED, PLIANT, run

JOBS = (
    "transfer",
    "rigid-transfer",
    "rigid-transfer-cg",
    "arap",
    "lattice",
    "moving-lattice",
    "curved-lattice",
    "matching",
    "lake",
    "new-creature",
    "routes",
    "crowd",
    "plain-crowd",
    "crowd-poses",
)

emulated = pytest.mark.skipif(not EMULATED.exists(), reason="built without the CUDA Toolkit")


def test_each_job_is_timed_and_only_a_checked_result_has_an_error() -> None:
    timings = json.loads(run("bench", "--short", "--json", program=PLIANT).stdout)["timings"]
    on_host = [t for t in timings if not t["backend"].startswith("cuda")]
    expected = [(j, b) for j in JOBS for b in ("reference", "cpu") if (j, b) != ("new-creature", "reference")]
    assert [(t["job"], t["backend"]) for t in on_host] == expected
    # Matchings and routes are held to their definitions; other jobs on the reference have no yardstick.
    assert [t["error"] is not None for t in on_host] == [
        backend == "cpu" or job in ("matching", "routes") for job, backend in expected
    ]
    assert next(t["error"] for t in on_host if t["job"] == "new-creature") > 0


@emulated
def test_an_emulated_time_says_so() -> None:
    done = run("bench", "--suite", "--short", "--skip-reference", "--json", program=EMULATED)
    result = json.loads(done.stdout)
    assert {(t["backend"], t["emulated"]) for t in result["timings"]} == {
        ("cpu", False),
        ("cuda:0 (emulated)", True),
        ("cuda:0 (emulated) SpSM", True),
    }
    assert [ceiling["backend"] for ceiling in result["ceilings"]] == ["cpu"]
    assert "say nothing about a GPU's" in done.stderr
