"""Files of jobs. docs/batches.md describes them."""

import json
import os
from typing import Any, Unpack

from pliant import _core
from pliant._errors import InputError
from pliant._execution import Execution, settled
from pliant._files import File


def run(arguments: list[str], cluster: Any, workers: int | None, *, silent: bool) -> list[dict[str, Any]]:
    """`arguments` are those of `pliant batch`."""
    if workers is not None and workers < 1:
        raise InputError(f"a cluster needs a worker or more, not {workers}")
    batch = _core.Batch(arguments)
    report = _core.Report(batch, silent)
    if cluster is None or cluster is False:
        batch.run_all(report)
    else:
        try:
            from pliant import _cluster
        except ImportError as error:
            raise InputError(f"a cluster needs Dask; install pliant[dask] ({error})") from None
        _cluster.run(batch, report, arguments, cluster, workers)
    report.finish()
    return [json.loads(line) for line in report.lines]


def run_batch(
    jobs: File,
    *,
    cluster: Any = None,
    workers: int | None = None,
    shard: tuple[int, int] | str | None = None,
    fps: float | None = None,
    cache: int | None = None,
    force: bool = False,
    report: File | None = None,
    state: File | None = None,
    progress: bool = False,
    **execution: Unpack[Execution],
) -> list[dict[str, Any]]:
    """Runs a jobs file as `pliant batch` does, and returns its report's entries, failures included.

    `cluster` is True for a local Dask cluster of `workers` processes; or a scheduler's address or file,
    or a `distributed` client or cluster.
    """
    options: dict[str, Any] = {key.replace("_", "-"): value for key, value in settled(execution).items()}
    options |= {
        "memory": options.get("memory") or None,
        "report": report,
        "state": state,
        "fps": fps,
        "cache": cache,
    }
    options["shard"] = "/".join(map(str, shard)) if isinstance(shard, tuple | list) else shard
    arguments = [f"--{key}={value}" for key, value in options.items() if value is not None]
    arguments += ["--force"] * force + ["--", os.fspath(jobs)]
    return run(arguments, cluster or (True if workers else None), workers, silent=not progress)
