"""Runs a batch on a Dask cluster whose workers see the same files under the same paths."""

import logging
import os
import threading
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import distributed

from pliant import _core
from pliant._errors import InputError

#: Tries again after a worker raised. Dask itself moves the tasks of one that died.
RETRIES = 2
#: Enough for jobs to share their plans and launches, and few enough to share out evenly.
LARGEST_TASK = 32


class _WorkerState:
    """The batch that a worker process has read, with the plans that its jobs have made so far."""

    lock = threading.Lock()
    run_id = ""
    batch: _core.Batch | None = None


def _run_task(
    run_id: str, arguments: list[str], folder: Path, digest: str, jobs: list[int]
) -> list[tuple[int, str]]:
    # Each task uses all of its worker's share of the machine.
    with _WorkerState.lock:
        if _WorkerState.batch is None or _WorkerState.run_id != run_id:
            batch = _core.Batch(arguments, folder)
            if batch.digest() != digest:
                raise InputError("a worker reads other jobs from the jobs file than the client did")
            _WorkerState.batch, _WorkerState.run_id = batch, run_id
        return _WorkerState.batch.run(jobs)


def _local_cluster(workers: int | None) -> tuple[Any, int]:
    """On loopback, with a worker for each GPU, or one without; and the threads that each may use."""
    gpus = sum(device.backend == _core.Backend.cuda and device.available for device in _core.devices())
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(gpus)))).split(",")
    count = workers or max(gpus, 1)
    common = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}

    def worker(number: int) -> dict[str, Any]:
        environment = {"CUDA_VISIBLE_DEVICES": visible[number % gpus]} if gpus else {}
        options = {
            **common,
            "nthreads": 1,
            "memory_limit": 0,
            "env": environment,
            "silence_logs": logging.ERROR,
        }
        return {"cls": distributed.Nanny, "options": options}

    cluster = distributed.SpecCluster(
        {number: worker(number) for number in range(count)},
        {"cls": distributed.Scheduler, "options": {**common, "port": 0}},
        silence_logs=logging.ERROR,
    )
    return cluster, max(len(os.sched_getaffinity(0)) // count, 1)


@contextmanager
def _connected(cluster: Any, workers: int | None) -> Iterator[tuple[Any, list[str]]]:
    """A client, and the options that its workers get unless the batch has its own."""
    if isinstance(cluster, distributed.Client):
        yield cluster, []
        return
    with ExitStack() as stack:
        options = []
        if cluster is True:
            cluster, threads = _local_cluster(workers)
            stack.enter_context(cluster)
            options = [f"--threads={threads}"]
        named = isinstance(cluster, str | os.PathLike)
        where = (
            {"scheduler_file": os.fspath(cluster)}
            if named and Path(cluster).is_file()
            else {"address": cluster}
        )
        try:
            client = stack.enter_context(distributed.Client(**where, set_as_default=False))
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"{cluster}: no Dask scheduler answers there: {error}") from None
        yield client, options


def _tasks(batch: _core.Batch, ready: list[int], workers: int) -> Iterator[list[int]]:
    kin = defaultdict(list)
    for job in ready:
        kin[batch.kinship(job)].append(job)
    size = min(max(len(ready) // (4 * workers), 1), LARGEST_TASK)
    for jobs in kin.values():
        yield from (jobs[first : first + size] for first in range(0, len(jobs), size))


class _Run:
    def __init__(self, batch: _core.Batch, report: _core.Report, client: Any, arguments: list[str]) -> None:
        self.batch, self.report, self.client = batch, report, client
        self.call = (uuid.uuid4().hex, arguments, Path.cwd(), batch.digest())
        self.unmet = {job: set(batch.needs(job)) for job in batch.chosen}
        self.dependants = defaultdict(list)
        for job, needs in self.unmet.items():
            for need in needs:
                self.dependants[need].append(job)
        self.running: dict[Any, list[int]] = {}
        self.completed = distributed.as_completed(loop=client.loop)

    def submit(self, jobs: list[int]) -> None:
        future = self.client.submit(_run_task, *self.call, jobs, retries=RETRIES, pure=False)
        self.running[future] = jobs
        self.completed.add(future)

    def start(self, ready: list[int]) -> None:
        for jobs in _tasks(self.batch, ready, max(len(self.client.nthreads()), 1)) if ready else ():
            self.submit(jobs)

    def settle(self, ended: list[tuple[int, str]]) -> list[int]:
        """Reports how these jobs ended, and returns those that can now run."""
        ready = []
        while ended:
            job, line = ended.pop()
            succeeded = self.report.add(job, line)
            for dependant in (d for d in self.dependants[job] if d in self.unmet):
                self.unmet[dependant].discard(job)
                if not succeeded:
                    del self.unmet[dependant]
                    ended.append((dependant, self.batch.orphaned(dependant, job)))
                elif not self.unmet[dependant]:
                    ready.append(dependant)
        return ready

    def finish(self) -> None:
        self.start([job for job, needs in self.unmet.items() if not needs])
        for future in self.completed:
            jobs = self.running.pop(future)
            try:
                ended = future.result()
            except Exception as error:
                if len(jobs) > 1 and isinstance(error, distributed.KilledWorker):
                    # One of them kills its workers, and should fail alone.
                    for job in jobs:
                        self.submit([job])
                    continue
                ended = [(job, self.batch.failure(job, f"on the cluster: {error!r}")) for job in jobs]
            self.start(self.settle(ended))


def run(
    batch: _core.Batch, report: _core.Report, arguments: list[str], cluster: Any, workers: int | None
) -> None:
    with _connected(cluster, workers) as (client, options):
        if any(word.startswith("--threads") for word in arguments):
            options = []
        work = _Run(batch, report, client, [*options, *arguments])
        try:
            work.finish()
        finally:
            client.cancel(list(work.running))
