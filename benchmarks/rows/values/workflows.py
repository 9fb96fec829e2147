"""What our daemon loads for these rows: a workflow and a step for each shape, with its type hint."""

from typing import Any

from benchmarks.rows.values import work
from durable_cli import Workflow, step, workflow


def _workflow(shape: str) -> Workflow[Any, Any]:
    hint = work.SHAPES[shape].hint

    @step(name=f"rotate_{shape}")
    def rotate(items: hint) -> hint:
        return work.rotated(items)

    @workflow(name=shape)
    async def three_rotations(ctx, items: hint) -> hint:
        for _ in range(3):
            items = await ctx.step(rotate, items)
        return items

    return three_rotations


orders, decimals, stamps, strings, dicts, unset = map(_workflow, work.SHAPES)
