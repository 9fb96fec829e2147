import time

from benchmarks.harness import Trial, expect
from benchmarks.rows.signals import workflows
from benchmarks.rows.signals.timing import median_delay_ms, pauses, stamp
from benchmarks.systems.durable import running, wait_for_count

EVENTS = 40


def signal(trial: Trial) -> float:
    sent = []
    with running(trial, workflows) as (client, _):
        run = client.start(workflows.listener, trial.count)
        for number, pause in enumerate(pauses(trial.count)):
            time.sleep(pause)
            sent.append(stamp(number))
            client.signal(run.run_id, "go", number)
        return median_delay_ms(sent, client.result(run))


def event(trial: Trial) -> float:
    sent, received = [], []
    with running(trial, workflows) as (client, _):
        runs = client.start_many(workflows.subscriber, range(trial.count))
        wait_for_count(client, "suspended", trial.count)
        for turn, pause in enumerate(pauses(EVENTS)):
            place = turn * trial.count // EVENTS
            number = runs[place].input
            time.sleep(pause)
            sent.append(stamp(number))
            client.publish("shipped", {"number": number})
            received.append(client.result(runs[place]))
            # Another takes its place, so that the crowd keeps its size.
            runs[place] = client.start(workflows.subscriber, number + trial.count)
        expect(client.status().runs["completed"], EVENTS)
    return median_delay_ms(sent, received)
