"""Runs a batch on a Dask cluster whose workers see the same files under the same paths."""

import logging
import os
import threading
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import dask.config
import distributed

from pliant import _core
from pliant._errors import InputError
from pliant._options import Words

#: Tries again after a worker raised. Dask itself moves the tasks of one that died.
RETRIES = 2
#: Enough for jobs to share their plans and launches, and few enough to share out evenly.
LARGEST_TASK = 32
#: Tasks are cut for at least this many workers on another's cluster, where they may be waiting in a queue.
FEWEST_WORKERS = 16

#: Jobs with their lines of the report.
Lines = list[tuple[int, str]]


class _Worker(NamedTuple):
    #: Unlike the address, never that of a later process.
    id: str
    address: str
    has_nanny: bool


class _Result(NamedTuple):
    ended: Lines
    #: They were on the GPU when it was lost.
    suspects: Lines
    #: They were not started, as it had been lost.
    stranded: Lines
    #: The worker, if it has lost its GPU.
    lost: _Worker | None


class _WorkerState:
    """The batch that a worker process has read, with the plans that its jobs have made so far."""

    lock = threading.Lock()
    run_id = ""
    batch: _core.Batch | None = None


def _run_task(run_id: str, options: Words, folder: Path, digest: str, jobs: list[int]) -> _Result:
    # Each task uses all of its worker's share of the machine.
    with _WorkerState.lock:
        if _WorkerState.batch is None or _WorkerState.run_id != run_id:
            batch = _core.Batch(options, folder)
            if batch.digest() != digest:
                raise InputError("a worker reads other jobs from the jobs file than the client did")
            _WorkerState.batch, _WorkerState.run_id = batch, run_id
        lines = _WorkerState.batch.run(jobs)
    worker = distributed.get_worker()
    return _Result(
        *lines, _Worker(worker.id, worker.address, bool(worker.nanny)) if _core.is_gpu_lost() else None
    )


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
def _connected(cluster: Any, workers: int | None) -> Iterator[tuple[Any, Words]]:
    """A client, and the options that its workers get unless the batch has its own."""
    if isinstance(cluster, distributed.Client):
        yield cluster, {}
        return
    with ExitStack() as stack:
        options = {}
        if cluster is True:
            # Dask would close a nanny that is between two workers 15 s after an earlier one ended.
            stack.enter_context(dask.config.set({"distributed.deploy.lost-worker-timeout": "1 week"}))
            cluster, threads = _local_cluster(workers)
            stack.enter_context(cluster)
            options = {"threads": [str(threads)]}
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


def _expected_workers(client: Any, *, own: bool) -> int:
    """`scale` returns before its workers have arrived, so those that are there say too little."""
    planned = len(getattr(client.cluster, "plan", ()))
    return max(len(client.nthreads()), planned, 1 if own else FEWEST_WORKERS)


def _tasks(batch: _core.Batch, ready: list[int], workers: int) -> Iterator[list[int]]:
    groups = defaultdict(list)
    for job in ready:
        groups[batch.likeness(job)].append(job)
    size = min(max(len(ready) // (4 * workers), 1), LARGEST_TASK)
    for jobs in groups.values():
        yield from (jobs[first : first + size] for first in range(0, len(jobs), size))


class _Run:
    def __init__(
        self, batch: _core.Batch, report: _core.Report, client: Any, options: Words, workers: int
    ) -> None:
        self.batch, self.report, self.client, self.workers = batch, report, client, workers
        self.call = (uuid.uuid4().hex, options, Path.cwd(), batch.digest())
        self.unmet = {job: set(batch.needs(job)) for job in batch.chosen}
        self.dependants = defaultdict(list)
        for job, needs in self.unmet.items():
            for need in needs:
                self.dependants[need].append(job)
        self.suspects: set[int] = set()
        self.replaced: set[str] = set()
        self.running: dict[Any, list[int]] = {}
        self.completed = distributed.as_completed(loop=client.loop)

    def submit(self, jobs: list[int]) -> None:
        future = self.client.submit(_run_task, *self.call, jobs, retries=RETRIES, pure=False)
        self.running[future] = jobs
        self.completed.add(future)

    def start(self, ready: list[int]) -> None:
        for job in sorted(self.suspects.intersection(ready)):
            self.submit([job])
        for jobs in _tasks(self.batch, [job for job in ready if job not in self.suspects], self.workers):
            self.submit(jobs)

    def replace(self, worker: _Worker) -> bool:
        """Ends a worker that has lost its GPU, unless the cluster would be left without any."""
        if worker.id in self.replaced:
            return True
        if worker.has_nanny:
            self.client.restart_workers([worker.address], raise_for_error=False)
        else:
            others = self.client.nthreads().keys() - {worker.address}
            if not others or not self.client.retire_workers([worker.address], close_workers=True):
                return False
        self.replaced.add(worker.id)
        return True

    def recover(self, result: _Result) -> Lines:
        """The jobs that have ended. The others start again, and a suspect fails if it loses a GPU alone."""
        if result.lost is None or not self.replace(result.lost):
            return result.ended + result.suspects + result.stranded
        culprits = [(job, line) for job, line in result.suspects if job in self.suspects]
        again = [job for job, line in result.suspects + result.stranded if (job, line) not in culprits]
        self.suspects.update(job for job, _ in result.suspects)
        self.start(again)
        return result.ended + culprits

    def settle(self, ended: Lines) -> list[int]:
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

    def fetch(self, future: Any) -> _Result:
        jobs = self.running.pop(future)
        try:
            result: _Result = future.result()
            return result
        except Exception as error:
            if len(jobs) > 1 and isinstance(error, distributed.KilledWorker):
                # One of them kills its workers, and should fail alone.
                for job in jobs:
                    self.submit([job])
                jobs = []
            failure = f"on the cluster: {error!r}"
            return _Result([(job, self.batch.failure(job, failure)) for job in jobs], [], [], None)
        finally:
            future.release()

    def finish(self) -> None:
        self.start([job for job, needs in self.unmet.items() if not needs])
        for futures in self.completed.batches():
            # Dask computes again the results that a worker takes with it, which could lose the next GPU too.
            # So all are fetched and released before any worker is replaced.
            for result in [self.fetch(future) for future in futures]:
                self.start(self.settle(self.recover(result)))


def run(batch: _core.Batch, report: _core.Report, options: Words, cluster: Any, workers: int | None) -> None:
    with _connected(cluster, workers) as (client, defaults):
        work = _Run(batch, report, client, defaults | options, _expected_workers(client, own=cluster is True))
        try:
            work.finish()
        finally:
            client.cancel(list(work.running))
