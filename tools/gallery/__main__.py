"""Runs the pairs of the gallery with default options, and writes index.html, scores.json and scores.md."""

import argparse
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path

from gallery.baseline import read_baseline, record
from gallery.page import markdown, page, summary, totals
from gallery.row import Setting, run_pair
from gallery.table import PAIRS

ROOT = Path(__file__).resolve().parents[2]


def main() -> int:
    parser = argparse.ArgumentParser("./dev gallery", description=__doc__)
    parser.add_argument(
        "words", nargs="*", metavar="WORD", help="run only the pairs whose names hold one of these"
    )
    parser.add_argument(
        "-o", "--output", type=Path, default=ROOT / "build/gallery", help="the folder to write"
    )
    parser.add_argument(
        "--program", type=Path, default=ROOT / "build/bin/pliant", help="the command to judge"
    )
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="pairs at a time")
    parser.add_argument("--no-pictures", action="store_true", help="only score")
    parser.add_argument(
        "--record",
        action="store_true",
        help="run the pairs that the test holds, or those named, and hold their new scores",
    )
    options = parser.parse_args()

    data = Path(os.environ.get("PLIANT_TEST_DATA") or ROOT.parent / "shared/data").resolve()
    if not (data / "rigs").is_dir():
        parser.error(f"{data} has no rigs/; set PLIANT_TEST_DATA to the folder of test data")
    pairs = [pair for pair in PAIRS if any(word in pair.name for word in options.words or [""])]
    if options.record and not options.words:
        pairs = [pair for pair in pairs if pair.name in read_baseline()]
    if not pairs:
        parser.error("no pair has such a name; they are " + ", ".join(pair.name for pair in PAIRS))
    program, folder = options.program.resolve(), options.output.resolve()
    setting = Setting(data, folder, program, program.with_name("pliant-emulated"), not options.no_pictures)

    rows = []
    with ThreadPoolExecutor(options.jobs) as pool:
        for row in pool.map(partial(run_pair, setting=setting), pairs):
            scores = ", ".join(f"{name} {value:.1f}" for name, value in row.scores.items())
            print(f"{row.name:24}{row.verdict:9}{scores or row.message}", flush=True)
            rows.append(row)
    (folder / "index.html").write_text(page(rows), encoding="utf-8")
    (folder / "scores.md").write_text(markdown(rows), encoding="utf-8")
    (folder / "scores.json").write_text(
        json.dumps({"totals": totals(rows), "rows": list(map(asdict, rows))}, indent=1) + "\n"
    )
    print(*summary(rows), f"wrote {folder / 'index.html'}", sep="\n")
    if any(row.verdict == "failed" for row in rows):
        return 1
    if options.record:
        record(rows)
    return 0


if __name__ == "__main__":
    sys.exit(main())
