"""`pliant bench` and `pliant selftest`: that they run everything, and notice a wrong result."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest
from support import EMULATED, PLIANT, ROOT, run

#: Each job, and a kernel whose fault it has to notice.
JOBS = {
    "transfer": "apply_panels",
    "rigid-transfer": "stress_elements",
    "rigid-transfer-cg": "multiply_rows",
    "body": "apply_panels",
    "body-contact": "move_vertices",
    "arap": "set_handles",
    "lattice": "deform_points",
    "moving-lattice": "deform_points",
    "curved-lattice": "embed_points",
    "matching": "meet_groups",
    "lake": "step_skeletons",
    "new-creature": None,
    "routes": "relax_tiles",
    "crowd": "step_agents",
    "plain-crowd": "step_agents",
    "crowd-poses": "blend_clips",
    "skin": "place_bones",
    "bones": "place_bones",
    "playback": "skin_points",
    "retarget": "pose_targets",
    "contact": "smooth_corrections",
    "transfer-gradient": "pull_blends",
    "lattice-gradient": "pull_controls",
    "cholesky": "gather_columns",
    "matrices": "gather_updates",
}
#: These only measure a device or see whether code loads on it, and have no result to check.
WITHOUT_A_RESULT = {"copy_vectors", "multiply_add", "probe"}
SELFTEST = ("selftest", "--short", "--backend", "cuda")

emulated = pytest.mark.skipif(not EMULATED.exists(), reason="built without the CUDA Toolkit")


def test_each_job_is_timed_and_only_a_checked_result_has_an_error() -> None:
    timings = json.loads(run("bench", "--short", "--json").stdout)["timings"]
    on_host = [t for t in timings if not t["backend"].startswith("cuda")]
    expected = [(j, b) for j in JOBS for b in ("reference", "cpu") if (j, b) != ("new-creature", "reference")]
    assert [(t["job"], t["backend"]) for t in on_host] == expected
    # These are held to their definitions; the reference has no yardstick for others.
    assert [t["error"] is not None for t in on_host] == [
        backend == "cpu" or job in ("matching", "routes", "cholesky", "matrices", "retarget")
        for job, backend in expected
    ]
    assert next(t["error"] for t in on_host if t["job"] == "new-creature") > 0


def test_a_suite_that_is_stopped_prints_the_times_that_it_has() -> None:
    command = [PLIANT, "bench", "--suite", "--json", "--backend", "reference"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert any("transfer, 10000 vertices" in line for line in process.stderr)
        process.terminate()
        printed = process.communicate()[0]
    assert process.returncode == -signal.SIGTERM
    assert json.loads(printed)["timings"][0]["job"] == "transfer"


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


@emulated
@pytest.mark.parametrize("job", [job for job, kernel in JOBS.items() if kernel])
def test_a_faulty_kernel_loses_its_time_and_fails_the_run(job: str) -> None:
    options = ("--short", "--skip-reference", "--json", "--job", job)
    done = run("bench", *options, program=EMULATED, env={"PLIANT_EMULATOR_FAULT": JOBS[job]}, status=1)
    result = json.loads(done.stdout)
    assert result["withheld"][0].startswith(f"{job} on cuda:0 (emulated),")
    assert result["withheld"][0] in done.stderr
    assert [t["backend"] for t in result["timings"] if "SpSM" not in t["backend"]] == ["cpu"]


@emulated
def test_the_short_selftest_reaches_every_kernel() -> None:
    sources = "".join(path.read_text() for path in (ROOT / "kernels" / "cuda").glob("*.cu*"))
    kernels = re.findall(r"__global__\s+void\s+(?:__\w+__\(.*?\)\s+)?(\w+)", sources)
    assert len(kernels) == sources.count("__global__")
    run(*SELFTEST, program=EMULATED, env={"PLIANT_EMULATOR_COUNTERS": "counters.json"})
    reached = {name.partition("<")[0] for name in json.loads(Path("counters.json").read_text())["kernels"]}
    assert reached - WITHOUT_A_RESULT == set(kernels) - WITHOUT_A_RESULT


@emulated
@pytest.mark.parametrize("kind", ["FAULT", "CRASH"])
def test_a_planted_fault_fails_the_short_selftest(kind: str) -> None:
    done = run(*SELFTEST, program=EMULATED, env={f"PLIANT_EMULATOR_{kind}": "relax_patches"}, status=1)
    assert re.search(r"FAIL.*six passes|six passes.*FAIL", done.stdout)
