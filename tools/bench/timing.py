"""Time and weigh jobs against one another."""

import time
import tracemalloc
from collections.abc import Callable

Job = Callable[[], object]


def race(*jobs: Job, budget: float = 1.0) -> list[float]:
    """Each job's best time in seconds. They take turns, so a busy machine slows them alike."""
    best = [float("inf")] * len(jobs)
    deadline = time.perf_counter() + budget
    rounds = 0
    while rounds < 2 or time.perf_counter() < deadline:
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
        rounds += 1
    return best


def cpu_seconds(job: Job) -> float:
    """The processor time that a job takes. A quick job gets its best of several."""
    times: list[float] = []
    while sum(times) < 0.1:
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def peak_bytes(job: Job) -> int:
    """The most memory that the job holds at once, beyond what was in use before it."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
