import pytest

from durable_cli import Client
from durable_cli.model.locations import read_location
from tests.postgres import flows
from tests.support.project import Project
from tests.support.proxy import Proxy


@pytest.fixture
def url(postgres):
    return postgres.new_location()


@pytest.fixture
def client(url):
    with Client(url) as client:
        client.publish("created")
        yield client


@pytest.fixture
def project(tmp_path, url):
    with Project(tmp_path, db=url) as project:
        project.use(flows)
        yield project


@pytest.fixture
def proxy(postgres):
    with Proxy(postgres.port) as proxy:
        yield proxy


@pytest.fixture
def proxied(postgres, proxy, url):
    """The same schema as `url`, by way of the proxy."""
    return read_location(url.whole.replace(f":{postgres.port}/", f":{proxy.port}/"), "the proxy")
