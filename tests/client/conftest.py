from collections.abc import Iterator

import pytest

from tests.cli.flows import gallery
from tests.client import flows
from tests.support.project import Project


@pytest.fixture(scope="session")
def served(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Project]:
    """A project whose daemon is shared by the tests, each of which keeps to its own runs."""
    with Project(tmp_path_factory.mktemp("served")) as project:
        project.use(gallery, flows)
        project.daemon()
        yield project
