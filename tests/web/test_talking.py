"""A stream and requests, through the API, the page and the command line, with a real daemon."""

import json

from tests.web.server import Server

LINES = [f"<b>line {line}\x1b[2J" for line in range(3)]


def events(response):
    event = {}
    for line in response.iter_lines():
        name, _, value = line.partition(": ")
        if name in ("id", "event", "data"):
            event[name] = json.loads(value) if name == "data" else value
        elif not line and event:
            yield event
            event = {}


def test_events_come_while_the_run_goes_on_and_resume_after_the_last(server):
    id = server.start("recital", until="suspended")
    path = f"/api/runs/{id}"

    with server.api.stream("GET", f"{path}/stream", headers={"last-event-id": "1"}) as response:
        following = events(response)
        first = [next(following), next(following)]
        refusal = server.api.post(f"{path}/request", json={"name": "encore", "data": 1})
        misfit = server.api.post(f"{path}/request", json={"name": "encore", "data": "x"})
        silence = server.api.post(f"{path}/request", json={"name": "other", "timeout": "10ms"})
        assert server.post(f"{path}/request", name="encore", data=0) == {"reply": {"bows": 1}}
        last, end = following

    assert [(each["id"], each["data"]["attempt"], each["data"]["data"]) for each in first] == [
        ("2", 2, LINES[1]),
        ("3", 2, LINES[2]),
    ]
    assert (last["data"]["data"], end) == ({"the": "end"}, {"event": "end", "data": {"status": "completed"}})
    assert [(each.status_code, each.json()["error"]["code"]) for each in (refusal, misfit)] == [
        (422, "tired"),
        (422, "invalid_value"),
    ]
    assert (silence.status_code, silence.json()["error"]["may_apply"]) == (504, False)
    assert server.api.post(f"{path}/request", json={"name": "encore"}).status_code == 409
    assert server.api.get(f"{path}/stream", headers={"last-event-id": "x"}).status_code == 400
    assert server.api.get("/api/runs/none/stream").status_code == 404
    assert server.stranger.get(f"{path}/stream").status_code == 401
    page = server.api.get(f"/runs/{id}").text
    assert "attempt 2 of recite" in page and "&lt;b&gt;line 2" in page and "<b>line" not in page


def test_the_command_line_tails_and_asks(server):
    id, project = server.start("recital", until="suspended"), server.project
    tail = project.spawn("runs", "tail", id)
    tail.wait_for_log("attempt 2 of recite begins")

    assert f"durable request {id} encore" in project.run("runs", "inspect", id).stdout
    assert "one is enough" in project.refused("request", id, "encore", "--data", "1", status=1)
    assert "never will" in project.refused("request", id, "other", "--timeout", "10ms", status=124)
    assert project.run("request", id, "encore", "--data", "0").json == {"bows": 1}

    result = tail.wait()
    assert (result.status, result.stdout.splitlines()) == (
        0,
        [*(each.replace("\x1b", "\\x1b") for each in LINES), '{"the":"end"}'],
    )
    assert project.json("runs", "tail", id, "--after", 3)["offset"] == 4


def test_a_start_can_wait_for_its_result(server):
    assert server.post("/api/runs", workflow="doubling", input=21, wait="30s")["output"] == 42
    assert server.post("/api/runs", workflow="relay", input=1, wait="10ms")["status"] != "completed"
    assert (
        server.api.post("/api/runs", json={"workflow": "doubling", "input": 1, "wait": "1h"}).status_code
        == 400
    )


def test_a_request_that_was_withdrawn_unread_is_shown(project):
    project.run("start", "recital", "--id", "unheard")
    project.refused("request", "unheard", "encore", "--data", "1", "--timeout", "10ms", status=124)

    assert "request encore" in project.run("runs", "inspect", "unheard").stdout
    assert "encore" in Server(project).api.get("/runs/unheard").raise_for_status().text
