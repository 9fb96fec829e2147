from benchmarks.harness import Trial, expect
from benchmarks.rows.untuned import work, workflows
from benchmarks.systems.durable import running


def small_models(trial: Trial) -> float:
    return _models(trial, work.SMALL)


def large_models(trial: Trial) -> float:
    return _models(trial, work.LARGE)


def io_steps(trial: Trial) -> float:
    inputs = range(trial.count)
    with running(trial, workflows) as (client, _), trial.timed():
        outputs = [run.output for run in client.wait_many(client.start_many(workflows.three_calls, inputs))]
    expect(outputs, [value + 3 for value in inputs])
    return trial.rate()


def mix(trial: Trial) -> float:
    orders = work.new_orders(trial.count, work.SMALL)
    with running(trial, workflows) as (client, _), trial.timed():
        runs = client.start_many(workflows.mix, orders)
        for number, run in enumerate(runs):
            client.signal(run, "approved", number)
        outputs = [run.output for run in client.wait_many(runs)]
    expect(outputs, [work.mix_result(order.number) for order in orders])
    return trial.rate()


def _models(trial: Trial, size: int) -> float:
    orders = work.new_orders(trial.count, size)
    with running(trial, workflows) as (client, _), trial.timed():
        outputs = [client.result(run) for run in client.start_many(workflows.three_revisions, orders)]
    expect(outputs, [work.revised(order, times=3) for order in orders])
    return trial.rate()
