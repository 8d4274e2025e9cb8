"""Turns the results into one HTML page that needs no other file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import Any

from common import Row
from plots import Lines, bars, figure_of, panels

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 58rem; margin: 2rem auto; padding: 0 1rem;
       color: #222; background: white }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccc }
svg { width: 100%; height: auto }
table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums; display: block;
        overflow-x: auto }
th, td { padding: 0.15rem 0.7rem; text-align: right; border-bottom: 1px solid #eee }
td { white-space: nowrap; font-size: 13px }
pre { font-size: 12px; overflow-x: auto }
th:first-child, td:first-child { text-align: left }
"""


def tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def cell(value: object) -> str:
        return "" if value is None else figure_of(value) if isinstance(value, float | int) else str(value)

    body = "".join("<tr>" + "".join(tag("td", cell(value)) for value in row) + "</tr>" for row in rows)
    return "<table><tr>" + "".join(tag("th", name) for name in head) + f"</tr>{body}</table>"


def error_of(entry: Row) -> str:
    return "" if entry.get("error") is None else f"{entry['error']:.0e}"


def processor_of(run: Row) -> str:
    return next(
        (str(d["description"]) for d in run["devices"] if d["backend"] == "cpu"), "an unknown processor"
    )


def series_of(run: Row) -> Iterator[Row]:
    """Each timing with its series and seconds a frame; one on device buffers as a series of its own."""
    for timing in run["timings"]:
        if "emulated" in timing["backend"]:
            continue
        entry = {"size": run.get("vertices"), "unit": "vertices", "sweep": False, **timing}
        yield {**entry, "series": timing["backend"], "each": timing["seconds"] / timing["frames"]}
        if timing.get("resident_seconds"):
            yield {
                **entry,
                "series": timing["backend"] + ", no copies",
                "each": timing["resident_seconds"] / timing["frames"],
            }


def by_job(entries: Iterable[Row]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[entry["job"]].append(entry)
    return groups


def lines_of(entries: list[Row], x: str) -> Lines:
    lines = defaultdict(list)
    for entry in entries:
        lines[entry["series"]].append((entry[x], 1e3 * entry["each"]))
    return lines


def largest(entries: list[Row]) -> list[Row]:
    """A job's timings at the largest size."""
    return [entry for entry in entries if entry["size"] == max(e["size"] for e in entries)]


def overtaking(cpu: Sequence[tuple[float, float]], gpu: Sequence[tuple[float, float]]) -> str:
    """The smallest batch from which on the GPU is the faster."""
    slower = [frames for frames, time in gpu if time >= dict(cpu).get(frames, float("inf"))]
    ahead = [frames for frames, _ in gpu if frames > max(slower, default=0)]
    return figure_of(min(ahead)) if ahead else "never"


def ratios(jobs: dict[str, list[Row]], has_gpu: bool) -> Iterator[str]:
    base = "cpu" if has_gpu else "reference"
    rows = []
    for job, entries in jobs.items():
        sizes = {entry["size"]: entry["each"] for entry in entries if entry["series"] == base}
        rows += [
            (
                f"{job}, {entry['size']:,} {entry['unit']}",
                entry["series"],
                sizes[entry["size"]] / entry["each"],
            )
            for entry in entries
            if sizes and entry["size"] == max(sizes) and entry["series"] not in (base, "reference")
        ]
    if rows:
        yield tag("h3", f"Speed over {base}") + bars(rows, f"times as fast as {base}")


def batches(sweeps: dict[str, list[Row]]) -> Iterator[str]:
    charts = [
        (f"{job}, {e[0]['size']:,} {e[0]['unit']}", "frames in the batch", lines_of(e, "frames"))
        for job, e in sweeps.items()
    ]
    if not charts:
        return
    yield tag("h3", "Batch size") + panels(charts, "ms a frame")
    rows = [
        (title, name, overtaking(lines["cpu"], points))
        for title, _, lines in charts
        for name, points in lines.items()
        if "cpu" in lines and name.startswith("cuda")
    ]
    if rows:
        yield table(("Job", "Backend", "Overtakes cpu from this many frames"), rows)


def shares(run: Row, jobs: dict[str, list[Row]]) -> Iterator[str]:
    ceilings = {entry["backend"]: entry for entry in run.get("ceilings", [])}
    if not ceilings:
        return
    yield tag("h3", "Share of the machine")
    rates = ("bytes_per_second", "operations_per_second", "bus_bytes_per_second")
    rows = [(name, *(most[rate] and most[rate] / 1e9 for rate in rates)) for name, most in ceilings.items()]
    yield table(("Measured on", "Memory, GB/s", "Float arithmetic, GFLOP/s", "To the host, GB/s"), rows)
    yield tag(
        "p",
        "Each job's least bytes and operations are counted from its source, where they are fixed. "
        "Work that stays in a cache can pass 100% of the bandwidth.",
    )
    for work, rate, name in (
        ("frame_bytes", rates[0], "memory bandwidth"),
        ("frame_operations", rates[1], "arithmetic rate"),
    ):
        reached = [
            (job, entry["series"], 100 * entry[work] / entry["each"] / ceilings[entry["backend"]][rate])
            for job, entries in jobs.items()
            for entry in largest(entries)
            if entry.get(work)
            and entry["backend"] in ceilings
            and (not entry.get("resident_seconds") or "no copies" in entry["series"])
        ]
        if reached:
            yield bars(reached, f"per cent of the measured {name}, at the largest size", shares=True)


def checked_steps(run: Row) -> Iterator[str]:
    """How each step of `./dev gpu-check` ended, with the logs that say more."""
    yield tag("h3", "Checks")
    if run["emulated"]:
        yield tag("p", "The cuda backend was the emulator, so its times are left out.")
    if run["short"]:
        yield tag("p", "The sizes were tiny, so the times say nothing about real jobs.")

    def remark(step: Row) -> str:
        checks = step.get("selftest", {}).get("checks", [])
        failed = [f"{check['check']} on {check['backend']}" for check in checks if not check["passed"]]
        if checks:
            return "; ".join([f"{len(checks) - len(failed)} of {len(checks)} checks passed", *failed])
        if verify := step.get("verify"):
            return (
                step["reason"] or f"{len(verify['frames'])} frames within {error_of(verify)} of the reference"
            )
        return str(step.get("reason", ""))

    yield table(
        ("Step", "Result", "Seconds", "Remark"),
        (
            (s["name"], s["status"], None if run["emulated"] else s.get("seconds"), remark(s))
            for s in run["steps"]
        ),
    )
    for step in run["steps"]:
        if step.get("log") and not (run["emulated"] and step["status"] == "passed"):
            summary = tag("summary", f"The log of {step['name']}")
            yield f"<details>{summary}{tag('pre', step['log'])}</details>"


def whole_jobs(rows: list[Row]) -> Iterator[str]:
    """A table for each job: a column for each way that it ran, and a line for each stage."""
    for job, runs in by_job(rows).items():
        spent: dict[str, list[float]] = {}
        for column, run in enumerate(runs):
            for stage in run["stages"]:
                spent.setdefault(stage["name"], [0.0] * len(runs))[column] += stage["seconds"]
        lines = [
            ("Seconds", *(run["seconds"] for run in runs)),
            ("Speed over the first", *(runs[0]["seconds"] / run["seconds"] for run in runs)),
            *((name, *(each or None for each in seconds)) for name, seconds in spent.items()),
        ]
        yield table((job, *(run["on"] for run in runs)), lines)
    yield tag("p", "A stage's seconds are summed over the threads that ran it, so stages may overlap.")


def host_shares(rows: list[Row]) -> Iterator[str]:
    yield tag("h3", "What stays on the host under cuda")
    yield tag("p", "The emulator ran the job on one thread. Its own seconds are taken off the process's.")
    yield table(
        ("Frames", "On cpu, s", "On the host under cuda, s", "Share, %", "MB to the GPU", "MB back"),
        (
            (r["frames"], r["cpu"], r["host"], 100 * r["host"] / r["cpu"], r["up"] / 1e6, r["down"] / 1e6)
            for r in rows
        ),
    )


def timed_steps(steps: list[Row]) -> Iterator[str]:
    """What `./dev gpu-check` measures beside the suite."""
    rows = []
    for step in steps:
        if len(step.get("runs", [])) == 2:
            many, few = step["runs"]
            each = (many["seconds"] - few["seconds"]) / (many["frames"] - few["frames"])
            fixed = few["seconds"] - each * few["frames"]
            megabytes = many["output_bytes"] / 1e6
            rows.append(
                (step["job"], step["backend"], many["frames"], megabytes, many["seconds"], fixed, 1e3 * each)
            )
    if rows:
        head = ("Job", "Backend", "Frames", "MB written", "Seconds", "Of which fixed", "And ms a frame")
        yield tag("h3", "From file to file") + table(head, rows)
    for times in (step["start_up"] for step in steps if "start_up" in step):
        extra = 1e3 * (min(times["cuda"]) - min(times["cpu"]))
        yield tag("p", f"Starting and ending CUDA takes {figure_of(extra)} ms.")
    kernels = [
        (step["name"].removeprefix("profile-"), k["kernel"], k["launches"], 1e3 * k["seconds"])
        for step in steps
        for k in step.get("kernels", [])[:8]
    ]
    if kernels:
        yield tag("h3", "The slowest kernels") + tag("p", "Among each job's first launches, under ncu.")
        yield table(("Job", "Kernel", "Launches", "ms in all"), kernels)


def machine(run: Row) -> Iterator[str]:
    entries = list(series_of(run))
    checked_a_gpu = "steps" in run and not run["emulated"]
    has_gpu = checked_a_gpu or any(entry["backend"].startswith("cuda") for entry in entries)
    gpus = (
        [d["description"] for d in run["devices"] if d["backend"] == "cuda" and d["available"]]
        if has_gpu
        else []
    )
    yield tag("h2", f"Backends on {gpus[0].split(',')[0] if gpus else processor_of(run).split(',')[0]}")
    hardware = (
        f"{'; '.join(gpus)}; driver {run.get('driver') or 'unknown'}"
        if gpus
        else "No GPU took part in this run"
    )
    yield tag("p", f"Commit {run.get('commit') or 'unknown'}. {processor_of(run)}. {hardware}.")
    if checked_a_gpu and (whole := [step["whole"] for step in run["steps"] if "whole" in step]):
        yield tag("h3", "Whole jobs")
        yield from whole_jobs(sorted(whole, key=lambda row: row["on"]))
    if "steps" in run:
        yield from checked_steps(run)
    if checked_a_gpu:
        yield from timed_steps(run["steps"])
    for reason in run.get("withheld", []):
        yield tag("p", f"A time was withheld: {reason}.")
    if has_gpu and entries:
        yield tag(
            "p",
            "GPU times run from host memory to host memory, and those with no copies between device "
            "buffers. SpSM is the same job on cuSPARSE's solve and product.",
        )
    jobs = by_job(entry for entry in entries if not entry["sweep"])
    yield from ratios(jobs, has_gpu)
    if charts := [
        (job, e[0]["unit"], lines_of(e, "size")) for job, e in jobs.items() if len({x["size"] for x in e}) > 1
    ]:
        yield tag("h3", "Scaling") + panels(charts, "ms a frame")
        yield tag("p", "The reference is left out of sizes that would take it too long.")
    yield from batches(by_job(entry for entry in entries if entry["sweep"]))
    yield from shares(run, jobs)
    rows = [(e["job"], e["size"], e["series"], e["frames"], 1 / e["each"], error_of(e)) for e in entries]
    head = ("Job", "Size", "Backend", "Frames", "Frames a second", "Error")
    yield f"<details><summary>Every timing</summary>{table(head, rows)}</details>"


def peers(results: Row) -> Iterator[str]:
    rows = [
        row
        for part in (
            "libigl",
            "preparation",
            "factor",
            "blender",
            "playback",
            "retarget",
            "matching",
            "routes",
            "bones",
            "cholesky",
            "cholmod",
            "volumes",
        )
        for row in results.get(part, [])
    ]
    rows = [row for group in by_job(rows).values() for row in group]
    if not rows:
        return
    yield tag("h2", "Beside the peers") + tag(
        "p", "One thread each. SciPy's and POT's matchings are exact, and Pliant's is not."
    )
    yield bars(
        [
            (f"{r['job']}, {r['case']}, {r['size']:,}", r["peer"], r["peer_seconds"] / r["seconds"])
            for r in rows
        ],
        "times as fast as the peer",
    )
    yield table(
        (
            "Job",
            "Case",
            "Size",
            "Peer, ms",
            "Pliant, ms",
            "Ratio",
            "Above the optimum, %",
            "Gain from two threads",
            "Peer's error",
            "Pliant's error",
        ),
        (
            (
                r["job"],
                r["case"],
                r["size"],
                1e3 * r["peer_seconds"],
                1e3 * r["seconds"],
                r["peer_seconds"] / r["seconds"],
                100 * r["gap"] if "gap" in r else None,
                r.get("two_threads"),
                r.get("peer_error"),
                r.get("error"),
            )
            for r in rows
        ),
    )


def from_file_to_file(rows: list[Row]) -> Iterator[str]:
    def cells(r: Row) -> tuple[object, ...]:
        wall, cpu = r["ours"]["wall"], r["ours"]["cpu"]
        others = (cpu / r[peer]["cpu"] if peer in r else "" for peer in ("plain", "baseline"))
        return (r["job"], r["case"], wall, cpu, wall / cpu, *others)

    head = (
        "Command",
        "Case",
        "Wall, s",
        "CPU, s",
        "Wall over CPU",
        "CPU over a plain copy's",
        "Over the baseline's",
    )
    yield tag("h2", "From file to file, on two threads") + table(head, map(cells, rows))
    for r in rows:
        if "in_memory" in r:
            one, two = r["in_memory"]
            rates = [
                ("Wall time, two threads", r["frames_per_second"], two),
                ("User time", r["frames_per_user_second"], one),
            ]
            yield table(
                ("The lake, frames a second of", "The command", "In memory", "Share"),
                ((*rate, rate[1] / rate[2]) for rate in rates),
            )


def commands(results: Row) -> Iterator[str]:
    def joined(values: Iterable[float]) -> str:
        return " / ".join(map(figure_of, values))

    if rows := results.get("gradients"):
        yield tag("h2", "Gradients, on one thread") + table(
            ("Case", "Size", "Solve, ms", "Gradient with its own solve, over that", "From given frames"),
            ((r["case"], r["size"], 1e3 * r["seconds"], r["ratio"], r["warm_ratio"]) for r in rows),
        )
    if rows := results.get("pulls"):
        yield tag("h2", "Pulls by handles, on one thread") + table(
            ("Case", "Build", "Size", "Iterations", "Converged", "From the end", "Whole command, CPU s"),
            (
                (
                    r["case"],
                    r["build"],
                    r["size"],
                    r["iterations"],
                    "yes" if r["converged"] else "no",
                    error_of(r),
                    r["seconds"],
                )
                for r in rows
            ),
        )
    if rows := results.get("files"):
        yield from from_file_to_file(rows)
    if rows := results.get("huge"):
        yield tag("h2", "One frame of a huge mesh, on one thread") + table(
            ("Transfer", "Vertices", "Seconds", "Peak MiB", "Error over the diagonal"),
            ((r["case"], r["size"], r["seconds"], r["peak"], f"{r['error']:.0e}") for r in rows),
        )
    if rows := results.get("growth", []) + results.get("matching-growth", []):
        yield tag("h2", "Growth of whole commands") + table(
            ("Job", "Sizes", "Measure", "Values", "Last step", "Complexity", "Which allows"),
            (
                (
                    r["job"],
                    joined(r["sizes"]),
                    r["what"],
                    joined(r["values"]),
                    r["values"][2] / r["values"][1],
                    r["order"],
                    r["allowed"],
                )
                for r in rows
            ),
        )
    if rows := results.get("playback-growth"):
        yield tag("h2", "Ten times the clips, on one thread") + table(
            ("Case", "Clips", "CPU ms", "With ten times as many", "Ratio"),
            (
                (r["case"], r["clips"], 1e3 * r["seconds"], 1e3 * r["tenfold"], r["tenfold"] / r["seconds"])
                for r in rows
            ),
        )
    if rows := results.get("studio"):
        yield tag("h2", "The studio and the lake, on every core") + table(
            ("Work", "Median, ms", "Worst, ms", "Aim, ms"),
            ((r["case"], 1e3 * r["median"], 1e3 * r["worst"], 1e3 * r["target"]) for r in rows),
        )
    if rows := results.get("streaming"):
        head = ("10,000 vertices", "Peak MiB for 500 frames", "For 5,000")
        yield tag("h2", "Long animations") + table(head, ((r["job"], *r["peaks"]) for r in rows))
    if rows := results.get("reading"):
        yield tag("h2", "Reading a million-vertex OBJ") + table(
            ("Reader", "ms"), ((r["name"], r["milliseconds"]) for r in rows)
        )
    for r in results.get("batch", []):
        row = (r["loop"], r["batch"], r["loop"] / r["batch"], r["again"])
        yield tag("h2", "A thousand mixed jobs") + table(
            ("Shell loop, s", "Batch, s", "Ratio", "Run again, s"), [row]
        )
    for r in results.get("python", []):
        row = (r["native"], r["float64"], r["float32"], 1e6 * r["empty"])
        yield tag("h2", "A transfer from Python") + table(
            ("C++, s", "float64, s", "float32, s", "No frames, µs"), [row]
        )


def render(results: dict[str, Any]) -> str:
    parts = [
        tag("h1", "Pliant benchmarks"),
        tag("p", "Each result was checked before its time was kept. Times are the fastest of several runs."),
    ]
    if rows := results.get("jobs"):
        parts += [tag("h2", f"Whole jobs on {processor_of(results['machine'])}"), *whole_jobs(rows)]
    if rows := results.get("host-share"):
        parts += host_shares(rows)
    for run in (*results.get("merged", []), *results.get("backends", [])):
        parts += machine(run)
    if local := [*peers(results), *commands(results)]:
        here = results["machine"]
        parts += [
            *local,
            tag(
                "p",
                f"These ran on {processor_of(here)}, at commit {here['commit'] or 'unknown'}.",
            ),
        ]
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    head += tag("title", "Pliant benchmarks")
    return (
        f'<!doctype html>\n<html lang="en">{head}<style>{STYLE}</style>\n' + "\n".join(parts) + "\n</html>\n"
    )
