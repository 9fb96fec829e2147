"""What a workflow's type makes of data from outside, with the type's code at hand or without it."""

from durable_cli.model.formats.erasure import ERASED, ERASURE
from durable_cli.model.inputs.admission import accept, admit, receive
from durable_cli.model.inputs.catalog import (
    StoredType,
    describe_type,
    is_secret_schema,
    stored_type,
    without_secret_values,
)
from durable_cli.model.inputs.refusals import NearMiss
from durable_cli.model.values.refusals import SecretRefused

__all__ = [
    "ERASED",
    "ERASURE",
    "NearMiss",
    "SecretRefused",
    "StoredType",
    "accept",
    "admit",
    "describe_type",
    "is_secret_schema",
    "receive",
    "stored_type",
    "without_secret_values",
]
