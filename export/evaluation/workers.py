"""Run trainings side by side, with results that do not depend on how many run at once."""

import logging
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import joblib
import torch
from threadpoolctl import threadpool_limits

Result = TypeVar("Result")

_WORKER_BYTES = 2**30  # torch and a network in training, before any data
_MEMORY_SHARE = 0.75  # of the machine's
_MOST_ON_A_GPU = 4  # each holds a context of its own there


def worker_count(jobs: int, bytes_per_job: int = 0) -> int:
    memory = _MEMORY_SHARE * os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limits = [jobs, joblib.cpu_count(), int(memory / (_WORKER_BYTES + bytes_per_job))]
    if torch.cuda.is_available():
        limits.append(_MOST_ON_A_GPU)
    return max(1, min(limits))


def run_jobs(
    jobs: Sequence[Callable[[], Result]], workers: int, done: Callable[[int, Result], None]
) -> list[Result]:
    """The results in order. `done` gets each one's index and result as soon as it ends.

    Workers share large arrays through read-only memory maps. An error or an interruption kills
    them all.
    """
    parallel = joblib.Parallel(
        workers,
        return_as="generator_unordered",
        batch_size=1,
        # Ctrl-C reaches the whole process group, and only this process should answer it.
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
    )
    calls = (joblib.delayed(_alone)(*numbered, len(jobs) > 1) for numbered in enumerate(jobs))
    results = {}
    finishing: Iterator[tuple[int, Result]] = parallel(calls)
    for index, result in finishing:
        results[index] = result
        done(index, result)
    return [results[index] for index in range(len(jobs))]


def _alone(index: int, job: Callable[[], Result], quiet: bool) -> tuple[int, Result]:
    """On one thread, since the order of a sum's terms changes with the count of threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    logging.disable(logging.INFO if quiet else logging.NOTSET)
    try:
        with threadpool_limits(1):
            return index, job()
    finally:
        logging.disable(logging.NOTSET)
        torch.set_num_threads(threads)
