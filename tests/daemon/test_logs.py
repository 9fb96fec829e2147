import http.server
import json
import sys
import threading

import pytest

from tests.support.waiting import wait_for

FLOWS = """
    import logging
    from opentelemetry import trace
    from durable_cli import step, task, workflow

    logging.basicConfig()

    @step
    def pay(card: str) -> None:
        logging.getLogger("shop").warning("calling the bank\\n<0>forged \\x1b[2J")
        raise ValueError(f"bad card {card}")

    @workflow
    async def sale(ctx, card: str):
        await ctx.step(pay, card)

    @workflow
    async def fails(ctx):
        raise KeyError

    @task(isolate=True)
    def apart() -> None:
        with trace.get_tracer("shop").start_as_current_span("own span") as span:
            logging.getLogger("vault").addFilter(lambda record: setattr(record, "args", ("***",)) or True)
            logging.getLogger("vault").info("the password is %s", "hunter2")
            logging.info(f"said apart in {span.get_span_context().trace_id:032x}")
"""
_AS_JOURNAL = """
import os, durable_cli.cli
os.environ["JOURNAL_STREAM"] = "{0.st_dev}:{0.st_ino}".format(os.fstat(2))
durable_cli.cli.main()
"""
UNDER_JOURNALD = [sys.executable, "-c", _AS_JOURNAL]


def test_users_records_carry_their_run_and_step_and_no_payload_is_logged(project):
    project.write_module(FLOWS)
    daemon = project.daemon("--log-format", "json", "--log-level", "debug")
    project.wait_for_status(project.client.start("sale", "4111-1111", id="s"), "failed")

    log = daemon.stop().stderr
    [record] = [each for each in map(json.loads, log.splitlines()) if each["logger"] == "shop"]

    assert (record["run_id"], record["workflow"], record["step"], record["attempt"]) == (
        "s",
        "sale",
        "pay",
        1,
    )
    assert "run failed (ValueError)" in log and "4111-1111" not in log


def test_lines_have_priorities_under_journald_and_nobody_can_forge_one(project):
    project.write_module(FLOWS)
    daemon = project.daemon(program=UNDER_JOURNALD)
    project.wait_for_status(project.client.start("sale", "x", id="s"), "failed")

    lines = daemon.stop().stderr.splitlines()

    assert [line[:3] for line in lines] == ["<6>", "<4>", "<4>", "<6>"]
    assert lines[1] == r"<4>calling the bank\n<0>forged \x1b[2J  run=s workflow=sale step=pay attempt=1"


def test_json_lines_have_priorities_under_journald(project):
    project.write_module(FLOWS)
    daemon = project.daemon("--log-format", "json", program=UNDER_JOURNALD)
    project.wait_for_status(project.client.start("fails"), "failed")

    lines = daemon.stop().stderr.splitlines()

    assert {(line[:3], json.loads(line[3:])["level"]) for line in lines} == {
        ("<6>", "info"),
        ("<4>", "warning"),
    }


@pytest.mark.parametrize(
    ("source", "flag", "says"),
    [
        ("1 / 0", "--processes=1", "ZeroDivisionError"),
        ("import os; os.kill(os.getpid(), 9)", "--processes=1", "killed by SIGKILL"),
        ("import durable_cli.cli.daemon as it; del it._check_only", "--processes=1", "NameError"),
        ("", "--no-such-flag", "exited with status 2"),
    ],
    ids=["broken module", "killed", "traceback", "wrong flag"],
)
def test_a_failed_start_is_an_error_to_journald(project, source, flag, says):
    project.write_module(source)

    result = project.spawn("daemon", flag, program=UNDER_JOURNALD).wait()

    assert result.status != 0
    assert [line[:3] for line in result.stderr.splitlines() if says in line] == ["<3>"]


@pytest.mark.parametrize(
    ("variables", "name"),
    [
        ({}, "durable"),
        ({"OTEL_RESOURCE_ATTRIBUTES": "team=pay,service.name=shop"}, "shop"),
        ({"OTEL_RESOURCE_ATTRIBUTES": "service.name=shop", "OTEL_SERVICE_NAME": "till"}, "till"),
    ],
)
def test_the_standard_variables_name_the_service(project, variables, name):
    code = """if True:
        from opentelemetry import trace
        from durable_cli.engine.telemetry import export_traces_if_asked
        export_traces_if_asked()
        print(trace.get_tracer_provider().resource.attributes["service.name"])
    """
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:4318",
        **variables,
    }  # no span is made, so none is sent

    assert project.run("-c", code, program=[sys.executable], env=env).stdout.strip() == name


def test_thousands_of_failures_do_not_flood(project):
    project.write_module(FLOWS)
    daemon = project.daemon()
    project.client.wait_many(project.client.start_many("fails", [None] * 1000), "60s")

    log = daemon.stop().stderr

    assert len(log.splitlines()) < 100 and "more like this" in log


def test_standard_variables_send_traces_to_a_collector(project):
    received = []

    class Collector(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        project.write_module(FLOWS)
        endpoint = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "no_proxy": "127.0.0.1",
        }
        daemon = project.daemon(env=endpoint)
        project.wait_for_status(project.client.start("sale", "x"), "failed")
        project.output_of(project.client.start("apart", id="a"))
        daemon.stop()
        wait_for(lambda: b"run sale" in b"".join(received), "the run's span")
        server.shutdown()

    assert b"password is ***" in b"".join(received) and b"hunter2" not in b"".join(received)
    trace = project.client.session.read(lambda tx: tx.value("SELECT trace FROM runs WHERE id = 'a'"))
    for text in ("start sale", "calling the bank", "own span", f"said apart in {trace.split('-')[1]}"):
        assert text.encode() in b"".join(received)
