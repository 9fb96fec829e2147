"""A real `durable web`, and clients of it."""

import re
from typing import Any

import httpx

from tests.support.project import Project
from tests.support.waiting import PATIENCE_SECONDS

TOKEN = "a-token-for-tests"
ODD_IDS = ["a/b/cancel", "what?x=1#y", "100%2F%", ".", "..", ",..", " spaced é+😀 ", "<b>'\"&"]


class Server:
    """`api` has the token; `stranger` has nothing."""

    def __init__(self, project: Project, *arguments: object, token: str = TOKEN, **env: str) -> None:
        self.project = project
        self.process = project.spawn("web", "--port", 0, *arguments, env={"DURABLE_WEB_TOKEN": token, **env})
        self.process.wait_for_log("ready on")
        self.url = re.findall(r"ready on (\S+)", self.process.log)[0]
        self.port = httpx.URL(self.url).port
        self.stranger = self.new_client()
        self.api = self.new_client(headers={"authorization": f"Bearer {token}".strip()})

    @property
    def link(self) -> str:
        return self.process._stdout.read_text().strip()

    def new_client(self, **options: Any) -> httpx.Client:
        # With nothing to verify, no time goes into loading certificates.
        return httpx.Client(
            base_url=self.url, timeout=PATIENCE_SECONDS, trust_env=False, verify=False, **options
        )

    def get(self, path: str, **query: Any) -> Any:
        return self.api.get(path, params=query or None).raise_for_status().json()

    def post(self, path: str, **body: Any) -> Any:
        return self.api.post(path, json=body).raise_for_status().json()

    def start(self, workflow: str, input: Any = None, *, until: str, **options: Any) -> str:
        """Start a run, and return its id once it has this status."""
        run = self.project.client.start(workflow, input, **options)
        return self.project.wait_for_status(run, until).run_id
