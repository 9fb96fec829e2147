"""Jobs that compute hold back more threads, but never a job for good."""

import asyncio
import threading
import time

from durable_cli.engine.threads import Threads


def compute():
    until = time.thread_time() + 0.003
    while time.thread_time() < until:
        pass


def run_all(jobs):
    """Each job is a function and its priority. They are all submitted before any is taken."""

    async def main():
        loop = asyncio.get_running_loop()
        threads, outcomes = Threads(loop), [loop.create_future() for _ in jobs]
        threads._one_is_waking = True
        for (job, priority), outcome in zip(jobs, outcomes, strict=True):
            threads.submit(job, lambda result, error, to=outcome: to.set_result(error or result), priority)
        threads._one_is_waking = False
        threads._wake_one()
        try:
            return await asyncio.wait_for(asyncio.gather(*outcomes), 30)
        finally:
            threads.close()

    return asyncio.run(main())


def test_jobs_that_wait_for_each_other_all_get_a_thread_among_jobs_that_compute():
    barrier = threading.Barrier(20, timeout=20)

    results = run_all([(compute, 0), (barrier.wait, 0)] * 20)

    assert sorted(results[1::2]) == list(range(20))


def test_job_starts_behind_one_that_computes_without_end():
    started = threading.Event()

    def spin():
        while not started.is_set():
            pass
        return "stopped"

    assert run_all([(compute, 0)] * 5 + [(spin, 0), (started.set, 0)])[5] == "stopped"


def test_higher_priority_passes_the_jobs_that_wait():
    taken = []

    async def main():
        threads = Threads(asyncio.get_running_loop())
        threads._one_is_waking = True  # so that they wait, and this thread takes them all
        for priority in (1, 1, 1, 5):
            threads.submit(lambda priority=priority: taken.append(priority), lambda *_: None, priority)
        threads._run_jobs()

    asyncio.run(main())

    assert taken == [5, 1, 1, 1]


def test_loop_that_waits_for_quick_jobs_gives_the_rest_a_thread_when_one_blocks():
    has_begun = threading.Event()

    async def main():
        loop = asyncio.get_running_loop()
        threads, outcomes = Threads(loop), [loop.create_future() for _ in range(3)]
        threads._loop_waits = True  # before any is taken, so that no thread wakes another
        for job, outcome in zip((int, lambda: has_begun.wait(30), has_begun.set), outcomes, strict=True):
            threads.submit(job, lambda result, error, to=outcome: to.set_result(error or result))
        threads.wait_briefly()
        try:
            return await asyncio.wait_for(asyncio.gather(*outcomes), 60)
        finally:
            threads.close()

    assert asyncio.run(main()) == [0, True, None]
