"""Steps that fork, and the processes of isolated steps."""

import pytest

from tests.daemon.flows import processes
from tests.support.project import Project


def test_a_forked_child_ends_with_its_step_and_runs_no_other(project: Project) -> None:
    project.use(processes)
    payments, forkers = [], []
    for low in range(0, 60, 20):
        forkers.append(project.client.start(processes.forking))
        payments += project.client.start_many(processes.pay, range(low, low + 20))
    project.daemon()

    assert [project.output_of(run) for run in forkers] == [[3, 0, 1] * 4 + [0, 3, 0]] * 3
    project.client.wait_many(payments, 30)
    assert sorted(project.notes()) == sorted(f"charge {number}" for number in range(60))


def test_each_isolated_attempt_starts_from_the_same_process_state(project: Project) -> None:
    project.use(processes)
    first, *later = project.run("start", "meddling", "--wait").json

    assert later == [first, first]


def test_the_undo_of_a_cancelled_isolated_step_finds_its_process_dead(project: Project) -> None:
    project.use(processes)
    project.daemon()
    run = project.client.start(processes.escaping)
    project.wait_for_note("escaped")
    project.client.cancel(run)

    project.wait_for_note("undone")


@pytest.mark.parametrize(
    ("made", "used", "distinct", "imports"),
    [
        ("open('log', 'a')", "made.closed", 1, 2),
        ("open('flows.py', 'rb', buffering=0)", "made.read(5)", 1, 4),
        (
            "concurrent.futures.ThreadPoolExecutor(1); made.submit(int).result()",
            "made.submit(int).result()",
            1,
            4,
        ),
        ("random.Random()", "made.random()", 3, 4),
        ("random", "made.random()", 3, 2),
    ],
)
def test_a_module_is_imported_once_unless_forks_could_not_share_what_it_makes(
    project: Project, made: str, used: str, distinct: int, imports: int
) -> None:
    project.write_module(f"""
        import concurrent.futures, random
        from durable_cli import step, workflow
        from tests.support.probes import note

        note("imported")
        made = {made}

        @step(isolate=True)
        def use() -> str:
            return repr({used})

        @workflow
        async def thrice(ctx) -> list[str]:
            return [await ctx.step(use) for _ in range(3)]
    """)

    assert len(set(project.run("start", "thrice", "--wait").json)) == distinct
    assert len(project.notes()) == imports
