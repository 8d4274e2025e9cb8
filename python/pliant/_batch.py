"""Files of jobs. docs/batches.md describes them."""

import json
from typing import Any

from pliant import _core, _options
from pliant._errors import InputError
from pliant._files import File

_KEYWORDS = _core.batch_keywords() + _options.COMMON


def run(
    options: _options.Words, cluster: Any, workers: int | None, *, silent: bool, quiet: bool = False
) -> list[dict[str, Any]]:
    """`options` are those of `pliant batch`."""
    if workers is not None and workers < 1:
        raise InputError(f"a cluster needs a worker or more, not {workers}")
    batch = _core.Batch(options)
    report = _core.Report(batch, silent, quiet)
    try:
        if cluster is None or cluster is False:
            batch.require_backend()
            report.run_all()
        else:
            try:
                from pliant import _cluster
            except ImportError as error:
                raise InputError(f"a cluster needs Dask; install pliant[dask] ({error})") from None
            _cluster.run(batch, report, options, cluster, workers)
    except (KeyboardInterrupt, SystemExit):
        report.interrupt()
        raise
    report.finish()
    return [json.loads(line) for line in report.lines]


@_options.documented(_KEYWORDS[1:])
def run_batch(
    jobs: File, *, cluster: Any = None, workers: int | None = None, progress: bool = False, **options: Any
) -> list[dict[str, Any]]:
    """Runs a jobs file as `pliant batch` does, and returns its report's entries, failures included.

    `cluster` is True for a local Dask cluster of `workers` processes; or a scheduler's address or file,
    or a `distributed` client or cluster. `shard` may be a pair of numbers too.
    """
    if isinstance(shard := options.get("shard"), tuple | list):
        options["shard"] = "/".join(map(str, shard))
    words = _options.to_words(_KEYWORDS, {**options, "jobs": jobs})
    return run(words, cluster or (True if workers else None), workers, silent=not progress)
