"""The benchmark report, from made-up timings."""

import json
import re
import sys
from pathlib import Path

from report import overtaking, render
from support import ROOT, run


def timing(backend, frames, seconds, **more):
    return {
        "job": "lattice",
        "size": 100,
        "unit": "vertices",
        "backend": backend,
        "frames": frames,
        "seconds": seconds,
        "error": 0,
        **more,
    }


def machine(gpu, *timings):
    devices = [
        {"backend": "cpu", "description": "Some CPU, 2 threads"},
        {"backend": "cuda", "available": True, "description": gpu},
    ]
    return {"version": 1, "commit": "abc", "driver": "1.2", "devices": devices, "timings": timings}


def test_the_gpu_overtakes_where_it_stays_ahead():
    cpu = [(1, 5), (4, 5), (16, 5), (64, 5)]
    assert overtaking(cpu, [(1, 4), (4, 6), (16, 4), (64, 1)]) == "16"
    assert overtaking(cpu, [(1, 9), (4, 1), (16, 1), (64, 9)]) == "never"


def test_a_merged_run_gives_ratios_and_shares_and_keeps_its_text_as_text():
    gpu = machine(
        "<b>$GPU$</b>", timing("cpu", 10, 12), timing("cuda:0", 20, 8, resident_seconds=2, frame_bytes=5e8)
    )
    gpu["ceilings"] = [
        {"backend": "cuda:0", "bytes_per_second": 2e10, "operations_per_second": 1, "bus_bytes_per_second": 1}
    ]
    Path("gpu.json").write_text(json.dumps(gpu), encoding="utf-16")
    run(ROOT / "benchmarks/run.py", "--only", "--merge", "gpu.json", "--output", ".", program=sys.executable)
    page = Path("report.html").read_text()
    assert all(f">{text}<" in page for text in ("3×", "12×", "25%"))
    assert "&lt;b&gt;$GPU$" in page
    assert not re.search(r'<b>|<script|<link|src=|href="[^#]', page)
    Path("gpu.json").write_text("[]")
    assert (
        "not what"
        in run(ROOT / "benchmarks/run.py", "--merge", "gpu.json", program=sys.executable, status=1).stderr
    )


def test_an_emulator_is_no_gpu():
    page = render(
        {"backends": [machine("emulated GPU", timing("cpu", 1, 1), timing("cuda:0 (emulated)", 1, 7))]}
    )
    assert "No GPU took part in this run" in page
    assert "emulated" not in page
