from benchmarks.harness import Trial, expect
from benchmarks.rows.fans.on_durable import lateness_beside
from benchmarks.rows.large import workflows
from benchmarks.rows.large.workflows import MEGABYTE
from benchmarks.systems.durable import database_of, running, wait_for_count

# Fewer and longer messages than in the row for disk, to keep the set-up short. The histories are as large.
TURNS_OF_A_WAKING_RUN = 100


def history_on_disk(trial: Trial) -> float:
    with running(trial, workflows) as (client, _):
        run = client.start(workflows.chat, trial.count)
        client.publish("wake")
        expect(client.result(run), MEGABYTE)
    return database_of(trial).stat().st_size / MEGABYTE


def histories_waking(trial: Trial) -> float:
    with running(trial, workflows) as (client, _):
        runs = client.start_many(workflows.chat, [TURNS_OF_A_WAKING_RUN] * trial.count)
        wait_for_count(client, "suspended", trial.count)
    with running(trial, workflows) as (client, daemon), trial.timed():
        client.publish("wake")
        expect([run.output for run in client.wait_many(runs)], [MEGABYTE] * trial.count)
        return daemon.peak_memory_mb()


def large_results(trial: Trial) -> float:
    return _beyond_the_body(trial, workflows.makes)


def large_arguments(trial: Trial) -> float:
    return _beyond_the_body(trial, workflows.makes_and_measures)


def timers_beside_models(trial: Trial) -> float:
    return lateness_beside(trial, workflows, workflows.revises)


def _beyond_the_body(trial: Trial, workflow) -> float:
    with running(trial, workflows) as (client, daemon), trial.timed():
        expect(client.result(client.start(workflow, trial.count)), trial.count * MEGABYTE)
        return daemon.peak_memory_mb() - trial.count
