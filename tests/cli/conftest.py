from collections.abc import Iterator

import pytest

from tests.cli.flows import gallery
from tests.support.project import Project


@pytest.fixture
def project(project: Project) -> Project:
    project.use(gallery)
    return project


@pytest.fixture(scope="session")
def history(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Project]:
    """Runs in every status, each with its workflow's name for an id, and no daemon. Only to be read."""
    with Project(tmp_path_factory.mktemp("history")) as project:
        project.use(gallery)
        daemon, client = project.daemon(), project.client
        for workflow, input, status in [
            ("doubling", 21, "completed"),
            ("delivery", "vase", "failed"),
            ("parked", None, "blocked"),
            ("patient", None, "suspended"),
            ("approval", None, "suspended"),
            ("listener", "rain", "suspended"),
            ("family", None, "failed"),
            ("wide", 1000, "completed"),
            ("long", 100, "completed"),
            ("noisy", gallery.HOSTILE, "failed"),
        ]:
            tags = ["all", "even" if len(workflow) % 2 == 0 else "odd"]
            project.wait_for_status(client.start(workflow, input, id=workflow, tags=tags), status)
        project.wait_for_status(client.start("approval", id="called-off"), "suspended")
        project.wait_for_status(client.cancel("called-off"), "cancelled")
        daemon.stop()
        client.start("echo", id="a-run-whose-id-is-much-longer-than-half-of-a-terminal")
        yield project
