"""Times every job on every backend and beside its peer, and writes bench.json and report.html."""

import argparse
import importlib
import json
import subprocess
import sys
import tarfile
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from common import PLIANT, Row
from report import render


def backends(_folder: Path) -> Iterator[Row]:
    yield json.loads(subprocess.check_output([PLIANT, "bench", "--suite", "--json"]))


def reading(_folder: Path) -> Iterator[Row]:
    output = subprocess.check_output([PLIANT.with_name("read_obj_benchmark"), "--benchmark_format=json"])
    best: dict[str, float] = {}
    for entry in json.loads(output)["benchmarks"]:
        if entry["run_type"] == "iteration":
            best[entry["run_name"]] = min(entry["real_time"], best.get(entry["run_name"], float("inf")))
    yield from ({"name": name, "milliseconds": time} for name, time in best.items())


def imported(module: str, function: str = "rows") -> Callable[[Path], Iterable[Row]]:
    """A peer is loaded only if its part is run."""
    return lambda folder: getattr(importlib.import_module(module), function)(folder)


PARTS = {
    "jobs": imported("whole_jobs"),
    "host-share": imported("whole_jobs", "host_share"),
    "backends": backends,
    "libigl": imported("libigl_arap"),
    "preparation": imported("waiting", "preparation"),
    "factor": imported("waiting", "factor"),
    "huge": imported("waiting", "huge"),
    "blender": imported("blender_lattice"),
    "playback": imported("blender_playback"),
    "retarget": imported("blender_retarget"),
    "playback-growth": imported("blender_playback", "growth"),
    "matching": imported("matching"),
    "matching-growth": imported("matching", "growth"),
    "routes": imported("scipy_routes"),
    "bones": imported("dem_bones"),
    "cholesky": imported("research", "cholesky"),
    "cholmod": imported("cholmod"),
    "volumes": imported("libigl_volumes"),
    "gradients": imported("research", "gradients"),
    "pulls": imported("pulls"),
    "studio": imported("touch"),
    "reading": reading,
    "files": imported("file_to_file"),
    "growth": imported("scaling", "growth"),
    "streaming": imported("scaling", "streaming"),
    "batch": imported("batch_loop", "batch_and_loop"),
    "python": imported("batch_loop", "python_share"),
}


def read_run(path: Path) -> Row:
    """What `pliant bench --json` prints, or the archive of `./dev gpu-check`, whose steps come with it."""
    try:
        run: Row = read_archive(path) if tarfile.is_tarfile(path) else json.loads(path.read_bytes())
        if run["version"] == 1 and isinstance(run["timings"], list) and run["devices"]:
            return run
    except OSError as error:
        sys.exit(f"{path}: cannot be read: {error.strerror or error}")
    except (ValueError, KeyError, TypeError, EOFError, tarfile.TarError, zlib.error):
        pass
    sys.exit(f"{path}: this is not what `pliant bench --json` or the script of `./dev gpu-check` writes")


def read_archive(path: Path) -> Row:
    """Joins the parts of its suite into one run. Keeps the logs of profiles, and of steps in trouble."""
    with tarfile.open(path) as archive:
        files = {member.name: file.read() for member in archive if (file := archive.extractfile(member))}
    run: Row = json.loads(files["results.json"])
    parts = [step.pop("bench") for step in run["steps"] if "bench" in step]
    for step in run["steps"]:
        if step["status"] != "passed" or "kernels" in step:
            step["log"] = files.get(f"logs/{step['name']}.txt", b"").decode(errors="replace")
    return {
        **run,
        "timings": [timing for part in parts for timing in part["timings"]],
        "withheld": [reason for part in parts for reason in part["withheld"]],
        "ceilings": parts[0]["ceilings"] if parts else [],
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "--only", nargs="*", choices=PARTS, help="run these parts, and keep the others' last results"
    )
    parser.add_argument(
        "--merge",
        nargs="+",
        type=Path,
        default=[],
        metavar="FILE",
        help="from other machines: the archive of ./dev gpu-check, or what `pliant bench --json` prints",
    )
    parser.add_argument("--output", type=Path, default=PLIANT.parent.parent / "bench", metavar="FOLDER")
    options = parser.parse_args()
    merged = [read_run(path) for path in options.merge]

    options.output.mkdir(parents=True, exist_ok=True)
    stored = options.output / "bench.json"
    results: dict[str, Any] = {"version": 1}
    if options.only is not None and stored.exists():
        results = json.loads(stored.read_text())
    results["merged"] = merged or results.get("merged", [])
    for name in PARTS if options.only is None else options.only:
        print(f"== {name}", file=sys.stderr, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            results[name] = list(PARTS[name](Path(folder)))
        machine = json.loads(
            subprocess.check_output([PLIANT, "bench", "--job", "new-creature", "--json", "--quiet"])
        )
        results["machine"] = {key: machine[key] for key in ("commit", "devices", "driver")}
        stored.write_text(json.dumps(results, indent=1))
    stored.write_text(json.dumps(results, indent=1))
    (options.output / "report.html").write_text(render(results), encoding="utf-8")
    print(f"wrote {stored} and report.html", file=sys.stderr)


if __name__ == "__main__":
    main()
