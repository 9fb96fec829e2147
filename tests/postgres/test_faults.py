"""Lost connections, partitions, crashes and wrong clocks lose nothing and repeat no recorded step."""

import os
import signal

import pytest

from durable_cli import Client
from tests.postgres import flows
from tests.support.postgres import PostgresServer
from tests.support.project import Project
from tests.support.proxy import AT_COMMIT


def names(project):
    return [line.split()[0] for line in project.notes()]


@pytest.mark.parametrize("fate", ["lost", "unanswered"])
def test_a_client_that_loses_its_connection_at_commit_writes_once(client, proxy, proxied, fate):
    with Client(proxied) as far:
        far.list()
        sprung = proxy.trap(AT_COMMIT, fate)
        run = far.start(flows.listen)
        assert sprung.is_set()
        sprung = proxy.trap(AT_COMMIT, fate)
        far.signal(run, "go", "once")
        assert sprung.is_set()

    assert [each.run_id for each in client.list()] == [run.run_id]
    assert client.session.read(lambda tx: tx.value("SELECT count(*) FROM inbox")) == 1


@pytest.mark.parametrize("fate", ["lost", "unanswered"])
def test_an_engine_that_loses_its_connection_at_commit_repeats_nothing(project, proxy, proxied, fate):
    project.daemon("--db", proxied)
    run = project.client.start(flows.steps, ["held", "second", "third"])
    project.wait_for_note("held")
    sprung = proxy.trap(b"second", fate)
    project.open("held")

    assert project.output_of(run) == names(project) == ["held", "second", "third"]
    assert sprung.is_set()


def test_a_partitioned_engines_run_moves_after_the_lease_and_others_go_on(project, proxy, proxied):
    project.write("durable.toml", 'lease = "2s"')
    far = project.daemon("--db", proxied)
    run = project.client.start(flows.steps, ["first", "held", "last"])
    project.wait_for_note("held")
    proxy.partition()
    project.daemon()

    assert project.output_of(project.client.start(flows.steps, ["other"])) == ["other"]
    assert len(set(project.wait_for_note("held", 2))) == 1
    project.open("held")
    assert project.output_of(run) == ["first", "held", "last"]
    proxy.heal()
    far.wait_for_log("for dead")
    assert sorted(names(project)) == ["first", "held", "held", "last", "other"]


def test_a_client_that_freezes_in_a_transaction_holds_up_only_that_run(project, proxy, proxied):
    project.write("durable.toml", 'lease = "2s"')
    project.daemon()
    stuck, other = project.client.start_many(flows.listen, [None] * 2)
    project.wait_for_note("before", 2)
    sprung = proxy.trap(b"FOR NO KEY UPDATE", "stalled")
    project.spawn("runs", "cancel", stuck.run_id, "--db", proxied)
    assert sprung.wait(30)

    for run in (stuck, other):
        project.client.signal(run, "go", "on")

    assert project.output_of(other) == project.output_of(stuck) == ["before", "on"]


def test_a_server_crash(postgres, tmp_path):
    with PostgresServer() as server, Project(tmp_path, db=server.new_location()) as project:
        project.use(flows)
        daemon = project.daemon()
        run = project.client.start(flows.steps, ["first", "held", "last"])
        project.wait_for_note("held")
        server.crash()
        project.open("held")
        daemon.wait_for_log("held back")
        server.start()

        assert project.output_of(run) == names(project) == ["first", "held", "last"]


def test_a_daemon_whose_engine_dies_while_the_server_is_down_waits_for_it(postgres, tmp_path):
    with PostgresServer() as server, Project(tmp_path, db=server.new_location()) as project:
        project.use(flows)
        daemon = project.daemon()
        [engine] = project.client.status().engines
        server.stop()
        os.kill(engine.pid, signal.SIGKILL)
        daemon.wait_for_log("will try again")
        server.start()

        assert project.output_of(project.client.start(flows.steps, ["back"])) == ["back"]


@pytest.mark.parametrize("error", [-600, 600])
def test_a_host_with_a_wrong_clock_keeps_the_servers_time(project, error):
    skewed = f"""
        import time
        seconds, nanoseconds = time.time, time.time_ns
        time.time, time.time_ns = lambda: seconds() + {error}, lambda: nanoseconds() + {error} * 10**9
    """
    folder = project.write("skewed/sitecustomize.py", skewed).parent
    env = {"PYTHONPATH": f"{folder}:{project.env['PYTHONPATH']}"}
    project.daemon(env=env)
    later = project.client.start(flows.steps, ["later"], delay="5m")
    project.run("start", "steps", "--data", '["soon"]', "--id", "soon", "--delay", "100ms", env=env)

    assert project.output_of("soon") == ["soon"]
    assert abs((project.client.get("soon").created_at - later.created_at).total_seconds()) < 60
    assert project.client.get(later).status == "suspended"
