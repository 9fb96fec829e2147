"""Imports a large file of customers, one JSON object a line. Invalid lines are reported and stop nothing.

The file is split into batches, and each is a child run that fans out over its lines. So no journal grows with
the file, and only the batch that a crash cuts off has anything to redo.
"""

import itertools
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from durable_cli import Context, Failure, FatalError, Rejected, Retry, step, workflow

LINES_IN_A_BATCH = 1000


class Import(BaseModel):
    file: Path
    # Without one, the lines are only checked.
    into: Path | None = None


class Batch(Import):
    first_line: int
    offset: int


class Line(BaseModel):
    number: int
    text: str
    into: Path | None


class Customer(BaseModel):
    id: int
    email: str = Field(pattern=r"^[^@\s]+@[^@\s]+$")


class Report(BaseModel):
    imported: int = 0
    problems: list[str] = []


class NotText(FatalError):
    code = "not_text"


@step
def split(request: Import) -> list[Batch]:
    batches: list[Batch] = []
    with request.file.open("rb") as file:
        offset = 0
        for index, line in enumerate(file):
            if index % LINES_IN_A_BATCH == 0:
                batches.append(
                    Batch(file=request.file, into=request.into, first_line=index + 1, offset=offset)
                )
            offset += len(line)
    return batches


@step
def read(batch: Batch) -> list[Line]:
    with batch.file.open("rb") as file:
        file.seek(batch.offset)
        try:
            texts = [line.decode("utf-8-sig").strip() for line in itertools.islice(file, LINES_IN_A_BATCH)]
        except UnicodeDecodeError:
            raise NotText("it is not UTF-8") from None
    return [
        Line(number=n, text=text, into=batch.into) for n, text in enumerate(texts, batch.first_line) if text
    ]


@step(retry=Retry(attempts=3, delay="100ms"))
def save(line: Line) -> None:
    try:
        customer = Customer.model_validate_json(line.text)
    except ValidationError as error:
        problem = error.errors()[0]
        message = ": ".join([f"line {line.number}", *map(str, problem["loc"]), problem["msg"]])
        raise FatalError(message, code="invalid_line") from None
    if line.into:  # a file for each id, so saving twice does no harm
        line.into.mkdir(exist_ok=True)
        (line.into / f"{customer.id}.json").write_text(customer.model_dump_json())


@workflow
async def import_batch(ctx: Context, batch: Batch) -> Report:
    """Import up to a thousand lines."""
    outcomes = await ctx.all_settled(save, await ctx.step(read, batch), concurrency=100)
    problems = [outcome.error for outcome in outcomes if isinstance(outcome, Rejected)]
    return Report(imported=len(outcomes) - len(problems), problems=problems)


@import_batch.on_error(NotText)
async def skip_batch(ctx: Context, failure: Failure[Batch]) -> Report:
    """Report a batch that cannot be read. Its parent gets this result, and goes on."""
    return Report(
        problems=[f"the batch from line {failure.input.first_line} was skipped: {failure.error.message}"]
    )


@workflow
async def import_customers(ctx: Context, request: Import) -> Report:
    """Import a file of JSON lines, and report those that are invalid."""
    reports = await ctx.all(import_batch, await ctx.step(split, request), concurrency=4)
    problems = [problem for report in reports for problem in report.problems]
    return Report(imported=sum(report.imported for report in reports), problems=problems)
