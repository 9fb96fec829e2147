"""No request to the API acts twice, or on something that has changed since its sender looked."""

import contextlib
import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest

from tests.support.waiting import wait_for
from tests.web.server import TOKEN, Server


@pytest.fixture(scope="module")
def twin(server):
    """Another process on the same database."""
    twin = Server(server.project)
    yield twin
    twin.process.stop()


@pytest.fixture
def name():
    return uuid.uuid4().hex


def post(server, path, idempotency_key, /, **body):
    return server.api.post(path, json=body, headers={"idempotency-key": idempotency_key})


def at_once(servers, path, key, /, **body):
    with ThreadPoolExecutor(6) as pool:
        return list(pool.map(lambda each: post(each, path, key, **body).raise_for_status(), servers * 3))


def refusal(response):
    return response.status_code, response.json()["error"].get("code")


def test_a_start_that_reaches_two_servers_at_once_makes_one_run(server, twin, name):
    answers = at_once([server, twin], "/api/runs", name, workflow="echo", tags=[name])
    [run] = server.project.client.list(tag=name)
    assert {(each.status_code, each.json()["run_id"]) for each in answers} == {(201, run.run_id)}
    assert sorted(each.headers.get("idempotent-replayed", "") for each in answers) == ["", *["true"] * 5]


def test_a_start_whose_answer_was_lost_is_found_by_its_repeat(server, twin, name):
    body, client = json.dumps({"workflow": "echo", "tags": [name]}), server.project.client
    headers = {"authorization": f"Bearer {TOKEN}", "idempotency-key": name}
    with contextlib.closing(HTTPConnection("127.0.0.1", server.port)) as unread:
        unread.request("POST", "/api/runs", body, headers)
        [run] = wait_for(lambda: client.list(tag=name), "the run")
    assert twin.api.post("/api/runs", content=body, headers=headers).json()["run_id"] == run.run_id
    assert len(client.list(tag=name)) == 1


def test_each_kind_of_action_is_carried_out_once(server, twin, name):
    client, both = server.project.client, [server, twin]
    at_once(both, "/api/batches", f"{name} batch", workflow="echo", inputs=[1, 2], tags=[name])
    assert len(client.list(tag=name)) == 2

    id = server.start("relay", 2, until="suspended")
    at_once(both, f"/api/runs/{id}/signal", f"{name} signal", name="pass", data="first")
    client.signal(id, "pass", "second")
    assert server.project.output_of(id) == ["first", "second"]

    at_once(both, "/api/schedules", f"{name} add", name=name, workflow="echo", cron="0 0 1 1 *")
    at_once(both, f"/api/schedules/{name}/trigger", f"{name} trigger")
    post(server, f"/api/schedules/{name}/pause", f"{name} pause")
    client.schedules.resume(name)
    assert post(twin, f"/api/schedules/{name}/pause", f"{name} pause").json()["paused"] is False
    assert [each.event for each in client.schedules.history(name)] == ["resumed", "paused", "triggered"]
    for each in both:
        assert each.api.delete(f"/api/schedules/{name}", headers={"idempotency-key": name}).status_code == 204


def test_a_repeated_retry_leaves_a_run_that_has_failed_again(server, twin, name):
    id = server.start("purchase", name, until="failed")
    for each in (server, twin):
        post(each, f"/api/runs/{id}/retry", name).raise_for_status()
        server.project.wait_for_status(id, "failed")
    assert server.project.notes().count(f"charge {name}") == 2


def test_a_repeated_request_gets_the_first_reply(server, twin, name):
    path = f"/api/runs/{server.start('recital', until='suspended')}/request"
    replies = [post(each, path, name, name="encore", data=0).json() for each in (server, twin)]
    assert replies == [{"reply": {"bows": 1}}] * 2


def test_a_key_is_spent_by_a_success_alone_and_stands_for_one_request(server, name):
    assert post(server, "/api/runs", name, workflow="doubling", input="two").status_code == 400
    assert post(server, "/api/runs", name, workflow="doubling", input=2).status_code == 201
    assert refusal(post(server, "/api/runs", name, workflow="doubling", input=3)) == (409, "key_reused")
    assert refusal(post(server, "/api/queues/post/pause", name)) == (409, "key_reused")
    for key in ("", "k" * 256, "é".encode()):
        assert "Idempotency-Key" in post(server, "/api/runs", key, workflow="echo").json()["error"]["message"]


def test_a_repeat_does_not_start_a_pruned_run_again_and_no_copy_of_its_input_stays(server, name):
    body = {"workflow": "pricing", "input": {"price": "31337"}, "wait": "30s"}
    assert post(server, "/api/runs", name, **body).json()["output"] == "31337"
    client = server.project.client
    client.prune(0, workflow="pricing")
    assert "carried out before" in post(server, "/api/runs", name, **body).json()["error"]["message"]
    assert client.list(workflow="pricing") == []
    assert "31337" not in client.session.read(
        lambda tx: tx.value("SELECT data FROM outcomes WHERE key = ?", name)
    )


def test_a_key_is_forgotten_after_a_day(server, name):
    first = post(server, "/api/runs", name, workflow="echo").json()["run_id"]
    age = "UPDATE outcomes SET at = at - 86400001 WHERE key = ?"
    server.project.client.session.write(lambda tx, now: tx.run(age, name))
    post(server, "/api/runs", f"{name} later", workflow="echo")
    assert post(server, "/api/runs", name, workflow="echo").json()["run_id"] != first


def test_of_retries_that_expect_one_revision_one_is_carried_out(server, twin, name):
    id = server.start("purchase", name, until="failed")
    seen = server.get(f"/api/runs/{id}")["revision"]

    def retry(each):
        return each.api.post(f"/api/runs/{id}/retry", json={"expect": seen})

    with ThreadPoolExecutor(6) as pool:
        assert sorted(each.status_code for each in pool.map(retry, [server, twin] * 3)) == [200] + [409] * 5
    server.project.wait_for_status(id, "failed")
    assert refusal(retry(server)) == (409, "changed")
    assert server.project.notes().count(f"charge {name}") == 2
    assert server.post(f"/api/runs/{id}/retry", expect="failed")["status"] == "pending"


def test_a_revision_lasts_while_a_run_works_and_not_into_the_next_run_of_its_id(server, name):
    client = server.project.client
    seen = server.post("/api/runs", workflow="relay", input=1, id=name)["revision"]
    server.project.wait_for_status(name, "suspended")
    server.post(f"/api/runs/{name}/signal", name="pass", expect=seen)
    server.project.wait_for_status(name, "completed")
    client.start("relay", 1, id=name, if_ended="new")
    assert refusal(server.api.post(f"/api/runs/{name}/cancel", json={"expect": seen})) == (409, "changed")
    assert server.project.wait_for_status(name, "suspended")


def test_a_start_that_expects_a_new_id_names_the_run_that_has_it(server, name):
    body = {"workflow": "echo", "id": name, "expect": "new"}
    assert [post(server, "/api/runs", name, **body).status_code for _ in range(2)] == [201, 201]
    taken = server.api.post("/api/runs", json=body)
    assert (taken.status_code, taken.json()["error"]["run_id"]) == (409, name)


def test_a_schedule_that_somebody_has_steered_refuses_what_was_meant_before(server, name):
    path = f"/api/schedules/{name}"
    seen = server.post("/api/schedules", name=name, workflow="echo", every="200ms")["revision"]
    wait_for(lambda: server.get(path)["last_run"], "a firing, which is no change")
    server.post(f"{path}/pause", expect=seen)
    for verb in ("resume", "trigger"):
        assert refusal(server.api.post(f"{path}/{verb}", json={"expect": seen})) == (409, "changed")
    assert server.post(f"{path}/trigger", expect=server.get(path)["revision"])["workflow"] == "echo"
    server.api.delete(path)


def test_a_sender_can_wait_to_hear_what_became_of_its_signal(server):
    path = f"/api/runs/{server.start('approval', until='suspended')}/signal"
    misnamed = server.post(path, name="aprove", data={"by": "Ann"}, wait="30s")
    misfit = server.post(path, name="approve", data={"by": 1}, wait="30s")
    good = server.post(path, name="approve", data={"by": "Ann"}, wait="30s")
    assert [each["status"] for each in (misnamed, misfit, good)] == ["unread", "set_aside", "taken"]
    assert "waits for signal approve" in misnamed["problem"]
    assert "by: expected" in misfit["problem"]


def test_a_bulk_retry_is_made_once_whichever_servers_get_it_and_whatever_fails_later(server, twin, name):
    project = server.project
    runs = project.client.start_many("purchase", [f"{name}#{n}" for n in range(12)], tags=[name])
    project.client.wait_many(runs, "30s")
    answers = at_once([server, twin], "/api/retry", name, tag=[name], at_most=12)
    project.client.wait_many(runs, "30s")
    server.start("purchase", f"{name}#late", tags=[name], until="failed")
    answers.append(post(twin, "/api/retry", name, tag=[name], at_most=12))

    tally = {"matched": 12, "done": 12, "changed": 0, "refused": 0, "refusals": []}
    assert [each.json() for each in answers] == [tally] * 7
    assert [run.retries for run in project.client.list(tag=name)] == [0] + [1] * 12
    assert refusal(server.api.post("/api/retry", json={"tag": [name], "at_most": 12})) == (409, "changed")


def test_a_bulk_retry_never_repeats_work_that_stands(server, name):
    project, client = server.project, server.project.client
    orders = [f"{name}#{n}" for n in range(3)]
    parent = client.start("bundle", orders)
    since = parent.created_at.isoformat()
    doubtful = client.start("cleaning_up", f"{name}#doubtful")
    client.wait_many([parent, doubtful], "30s")
    project.open(name)

    tally = server.post("/api/retry", since=since)

    assert (tally["matched"], tally["done"] + tally["changed"]) == (5, 4)
    assert [each["run_id"] for each in tally["refusals"]] == [doubtful.run_id]
    assert (client.wait(parent, "30s").status, client.get(doubtful).status) == ("completed", "failed")
    for order in orders:
        work = [line.split()[0] for line in project.notes() if line.endswith(order)]
        assert work == ["pack", "charge", "ship", "refund", "charge", "ship"]


def test_a_bulk_cancel_takes_the_unfinished_runs_of_its_filter(server, name):
    ids = [server.start("relay", 1, tags=[name], until="suspended") for _ in range(2)]
    done, other = (
        server.start("echo", tags=[name], until="completed"),
        server.start("relay", 1, until="suspended"),
    )
    assert server.post("/api/cancel", tag=[name])["done"] == 2
    client = server.project.client
    assert [run.status for run in client.wait_many([*ids, done], "30s")] == [
        "cancelled",
        "cancelled",
        "completed",
    ]
    assert client.get(other).status == "suspended"


def test_a_preview_says_what_a_retry_then_does(server, name):
    id = server.start("bundle", [name], until="failed")
    foreseen = [(each["name"], each["why"]) for each in server.get(f"/api/runs/{id}/retry")]
    assert foreseen == [("charge", "undone"), ("ship", "unfinished")]
    before = len(server.project.notes())
    server.project.open(name)
    server.project.output_of(server.post(f"/api/runs/{id}/retry")["run_id"])
    assert [line for line in server.project.notes()[before:] if name in line] == [
        f"charge {name}",
        f"ship {name}",
    ]

    id = server.start("purchase", f"{name}-other", until="failed")
    assert server.get(f"/api/runs/{id}/retry", from_step="pack")[0]["why"] == "repeated"
    assert server.project.client.get(id).retries == 0


def test_a_forced_cancel_writes_off_what_a_failed_run_could_not_undo(server, name):
    id = server.start("purchase", f"{name} stubborn", until="failed")
    seen = server.get(f"/api/runs/{id}")
    after = post(server, f"/api/runs/{id}/cancel", name, force=True, expect=seen["revision"]).json()
    assert (seen["not_undone"], after["not_undone"], after["status"]) == (1, 0, "failed")


def test_requests_that_arrive_together_each_get_their_own_answer(server, name):
    def start(number):
        workflow = "echo" if number % 10 else "misspelt"
        return post(server, "/api/runs", f"{name}-{number}", workflow=workflow, input=number, tags=[name])

    numbers = [number for number in range(30) for _ in "ab"]
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(start, numbers))

    assert [each.json().get("input", each.status_code) for each in answers] == [
        number if number % 10 else 404 for number in numbers
    ]
    assert sum("idempotent-replayed" in each.headers for each in answers) == 27
    assert len(server.project.client.list(tag=name)) == 27
