import threading
import time
from collections import Counter

from benchmarks.harness import Figure, Trial, expect
from benchmarks.rows.fans import on_durable as fans
from benchmarks.rows.fans import workflows as fan_workflows
from benchmarks.rows.postgres import workflows
from benchmarks.rows.postgres.crowd import in_a_crowd
from benchmarks.rows.runs import on_durable as plain
from benchmarks.rows.runs import workflows as run_workflows
from benchmarks.systems import postgres
from benchmarks.systems.durable import running

__all__ = ["in_a_crowd"]

_WAITS = """SELECT wait_event_type FROM pg_stat_activity
            WHERE pid = ANY(%s) AND state IN ('active', 'idle in transaction')"""


def _failing(trial: Trial) -> float:
    with running(trial, workflows) as (client, _), trial.timed():
        runs = client.wait_many(client.start_many(workflows.declined, range(trial.count)))
    expect({run.status for run in runs}, {"failed"})
    return trial.rate()


def _singletons(trial: Trial) -> float:
    with running(trial, workflows) as (client, _), trial.timed():
        runs = client.wait_many(client.start_many(workflows.in_turn, range(trial.count)))
    expect([run.output for run in runs], list(range(1, trial.count + 1)))
    return trial.rate()


def _event_waits(trial: Trial) -> float:
    with running(trial, workflows) as (client, _), trial.timed():
        started = client.start_many(workflows.listener, range(trial.count))
        client.publish("go", 0)
        runs = client.wait_many(started)
    expect([run.output for run in runs], list(range(1, trial.count + 1)))
    return trial.rate()


_PROBES = {
    "runs": plain.async_runs,
    "fan": lambda trial: fans.fan(trial)["rate"],
    "children": fans.children,
    "sequence": plain.sequence,
    "latency": plain.latency,
    "failing": _failing,
    "singletons": _singletons,
    "event_waits": _event_waits,
}
globals().update({name: postgres.on_server(probe) for name, probe in _PROBES.items()})
globals().update({f"far_{name}": postgres.on_server(probe, is_far=True) for name, probe in _PROBES.items()})


def server_cpu(trial: Trial) -> float:
    with postgres.running(trial) as server, running(trial, run_workflows) as (client, _):
        client.status()
        before = postgres.cpu_seconds(server)
        client.wait_many(client.start_many(run_workflows.three_async_steps, range(trial.count)))
        return (postgres.cpu_seconds(server) - before) * 1000 / trial.count


def lock_waits(trial: Trial) -> Figure:
    """Samples what the engines' connections are doing, through plain runs and then a fan of children each."""
    shares = {}
    with postgres.running(trial) as server:
        for name, module, work in (
            (
                "runs",
                run_workflows,
                lambda: client.start_many(run_workflows.three_async_steps, range(trial.count)),
            ),
            (
                "children",
                fan_workflows,
                lambda: client.start_many(fan_workflows.fan_of_children, [trial.count // 8] * 4),
            ),
        ):
            with running(trial, module, processes=4) as (client, _):
                engines = [
                    pid
                    for (pid,) in server.sql(
                        "SELECT pid FROM pg_stat_activity WHERE application_name = 'durable'"
                    )
                ]
                seen, is_over = Counter(), threading.Event()
                sampler = threading.Thread(target=_sample, args=(server, engines, seen, is_over))
                started = work()
                sampler.start()
                expect({run.status for run in client.wait_many(started)}, {"completed"})
                is_over.set()
                sampler.join()
            shares[name] = 100 * seen["Lock"] / seen.total()
    return Figure(max(shares.values()), ", ".join(f"{name} {share:.1f}%" for name, share in shares.items()))


def _sample(server, engines: list[int], seen: Counter, is_over: threading.Event) -> None:
    with server.connect(autocommit=True) as connection:
        while not is_over.is_set():
            seen.update(kind for (kind,) in connection.execute(_WAITS, [engines]))
            time.sleep(0.003)
