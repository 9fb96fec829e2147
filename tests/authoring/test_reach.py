"""Which steps and children a workflow's code is seen to refer to."""

import functools
import types

import pytest

from durable_cli import step, workflow
from durable_cli.authoring.reach import Reach
from durable_cli.authoring.registry import Registry


@step(compensate=lambda receipt: None)
def charge() -> None: ...


@step
def unused() -> None: ...


@workflow
async def child(ctx):
    await ctx.step(unused)


class Billing:
    @step(name="charge")
    def take(self) -> None: ...

    async def settle(self, ctx):
        await ctx.step(self.take)


class Lazy:
    __dict__ = property(lambda self: pytest.fail("it was woken"))

    def __getattribute__(self, name):
        raise AssertionError("it was woken")


async def helper(ctx):
    await ctx.step(charge)


bill = types.ModuleType("bill")
bill.charge, bill.unused = charge, unused
billing, by_kind, bound, proxy = Billing(), {"card": [charge]}, functools.partial(helper), Lazy()


async def imports(ctx):
    from bill import charge

    await ctx.step(charge)


@pytest.mark.parametrize(
    "use",
    [
        helper,
        imports,
        lambda ctx: ctx.step(bill.charge),
        lambda ctx: billing.settle(ctx),
        lambda ctx: Billing().settle(ctx),
        lambda ctx: [ctx.step(each) for each in by_kind["card"]],
        lambda ctx: (bound(ctx), proxy.charge),
    ],
)
def test_a_step_is_found_however_the_code_comes_by_it_but_not_within_a_child(use):
    @workflow
    async def order(ctx):
        await use(ctx)
        await ctx.child(child)
        await ctx.child("by name")

    reach = Reach(order)

    assert (reach.has_step("charge"), reach.has_step("unused")) == (True, False)
    assert [reach.has_child(name) for name in ("child", "by name", "order")] == [True, True, False]


def test_a_name_that_is_given_at_the_call_is_found():
    @workflow
    async def order(ctx, number: int):
        await ctx.step(charge.options(name=f"pay-{number}"))

    assert Reach(order).has_step("pay-7")


def test_the_undo_of_a_step_in_an_imported_module_is_found():
    @workflow
    async def order(ctx):
        await ctx.step(bill.charge)

    assert list(Registry([order]).undoable_steps(order, "charge")) == [charge]
