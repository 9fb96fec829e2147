"""One client is shared by threads and by forked processes."""

import sys
from concurrent.futures import ThreadPoolExecutor

from tests.cli.flows import gallery
from tests.support.project import Project


def test_threads_each_get_their_own_results(served: Project) -> None:
    client = served.client
    with ThreadPoolExecutor(8) as threads:
        results = threads.map(lambda n: client.result(client.start(gallery.doubling, n), 30), range(100))

        assert list(results) == [2 * n for n in range(100)]


def test_a_client_that_was_in_use_works_on_both_sides_of_forks(served: Project) -> None:
    script = served.write(
        "forks.py",
        """
        import os
        from concurrent.futures import ThreadPoolExecutor
        from durable_cli import Client
        from tests.cli.flows.gallery import doubling

        client = Client()

        def double(number):
            return client.result(client.start(doubling, number), 20)

        def in_a_child(number):
            if child := os.fork():
                return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), double(number)
            os._exit(double(number))

        double(0)
        with ThreadPoolExecutor(4) as threads:
            print(*threads.map(in_a_child, range(12)))
    """,
    )
    result = served.run(script, program=[sys.executable, "-W", "ignore::DeprecationWarning"])

    assert (result.stdout.strip(), result.stderr) == (" ".join(str((2 * n, 2 * n)) for n in range(12)), "")


def test_a_client_that_is_never_closed_ends_quietly_after_another_process_has_written(
    project: Project,
) -> None:
    script = project.write(
        "unclosed.py",
        """
        import subprocess, sys
        from durable_cli import Client

        client = Client()
        client.start("anything", "x")
        if len(sys.argv) == 1:
            subprocess.run([sys.executable, __file__, "other"], check=True)
        else:
            for _ in range(12):  # enough for a checkpoint
                client.start("anything", "x" * 1_000_000)

        def keeps_the_globals_until_the_end(): ...
        """,
    )

    assert project.run(script, program=[sys.executable]).stderr == ""
