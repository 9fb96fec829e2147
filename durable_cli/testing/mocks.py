"""Makes mocks, and refuses one that would replace nothing: the real step would run in its place."""

from __future__ import annotations

import gc
from typing import Any
from unittest.mock import Mock

from durable_cli.authoring.steps import Step
from durable_cli.authoring.workflows import Workflow
from durable_cli.model.names import check_choice
from durable_cli.model.problems import InputError, NotFound, did_you_mean

_OPTIONS = ("return_value", "side_effect", "wraps", "spec", "spec_set")


def new_mock(name: str, options: dict[str, Any]) -> Mock:
    for option in options:
        check_choice(option.partition(".")[0], _OPTIONS, "mock option")
    return Mock(name=name, **{"return_value": None, **options})


def step_name(step: object) -> str:
    if isinstance(step, Workflow) and not step.is_job:
        raise InputError(f"{step.name} is a workflow, and only steps and jobs are mocked", "mock its steps")
    if isinstance(step, Step | Workflow):
        return step.name
    # An undo may be a plain function.
    name, known = str(getattr(step, "__name__", step)), _names_in_use()
    if name not in known:
        raise NotFound(
            f"no step or job is named {name!r}{did_you_mean(name, known)}",
            "import its module first, or pass the step itself, such as mock(charge.options(name=...))",
        )
    return name


def _names_in_use() -> set[str]:
    """Nothing lists the steps: they are found only as bodies call them, which is after they are mocked."""
    found = [each for each in gc.get_objects() if issubclass(type(each), Step | Workflow)]
    return {vars(each).get("name", "") for each in found if isinstance(each, Step) or each.is_job}
