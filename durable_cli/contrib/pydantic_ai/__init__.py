"""Durable agents: capabilities for a pydantic-ai `Agent` that is run in a workflow's body."""

from importlib.util import find_spec

from durable_cli.model.problems import InputError

if find_spec("pydantic_ai") is None:
    raise InputError("agents need the pydantic-ai-slim package", "install durable with its extra [agents]")

from durable_cli.contrib.pydantic_ai.approvals import Approvals, Decision, PendingCall
from durable_cli.contrib.pydantic_ai.capability import Durability
from durable_cli.contrib.pydantic_ai.reach import make_agents_searchable

make_agents_searchable()

__all__ = ["Approvals", "Decision", "Durability", "PendingCall"]
