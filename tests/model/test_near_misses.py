import dataclasses
import json
from decimal import Decimal
from typing import Annotated, Any, Literal, NotRequired

import pytest
from pydantic import AliasChoices, BaseModel, Field, create_model, model_validator
from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

from durable_cli.model.inputs import NearMiss, StoredType, accept, describe_type
from durable_cli.model.values import Codec


def with_code(hint, data):
    accept(Codec(hint, "the type"), data, 10**6)


def by_name(hint, data):
    StoredType(describe_type(hint)).check(json.dumps(data), "it")


both_ways = pytest.mark.parametrize("start", [with_code, by_name])


def pairs(text):
    return [pair.split() for pair in text.split(",")]


def optional(field, hint=Any):
    return create_model("Input", **{field: (hint, None)})


SLIPS = """discont discount, discuont discount, disccount discount, discoun discount, discoumt discount,
    Discount discount, adress address, addres address, ammount amount, quantitiy quantity, curency currency,
    recieved_at received_at, dryrun dry_run, dryRun dry_run, dry-run dry_run, userID user_id, emial email,
    nmae name, seperator separator, max_retires max_retries, shiping_address shipping_address, colour color,
    timout timeout, priorty priority, organisation organization, cancelled canceled, adress2 address2"""
OTHER_KEYS = """user_id user_ip, address1 address2, address address2, line_1 line_2, created_at created_by,
    created_at updated_at, start_date end_date, min_price max_price, county country, state stage, state status,
    states status, contact_id contract_id, altitude latitude, reviewer reviewed, employer employee, lat lng,
    update updated, owned owner, sender render, filling billing, form from, trail trial, _id id, id uid, $ref ref,
    html_url http_url, ssh_url svn_url, sha1 sha256, ipv4 ipv6, cc bcc, to top, iat lat, name game, type typo,
    date data, time timer, price prize, width widths_mm, commit comment, change charge, amount_usd amount_eur,
    amount account, export import, chart_id cart_id, chat_id chart_id, model mode, tile title, tax_id tx_id,
    expires expired, discounted discount, parent payment, zip ip, content context, product produce, review preview"""


@both_ways
@pytest.mark.parametrize(("key", "field"), pairs(SLIPS))
def test_a_slip_is_refused_unless_the_field_is_given_too(start, key, field):
    with pytest.raises(NearMiss, match=f"{key}: no such field; did you mean '{field}'"):
        start(optional(field), {key: 1})
    start(optional(field), {key: 1, field: 1})


@pytest.mark.parametrize(("key", "field"), pairs(OTHER_KEYS))
def test_a_key_that_only_looks_like_a_field_is_ignored(key, field):
    assert accept(Codec(optional(field), "the type"), {key: "given"}, 1000).count("given") == 0


@both_ways
def test_a_plural_is_a_slip_only_if_its_value_suits_the_field(start):
    start(optional("assignees", list[str] | None), {"assignee": "ann"})
    start(optional("discount", Decimal | None), {"discounts": []})
    with pytest.raises(NearMiss, match="did you mean 'tags'"):
        start(optional("tags", list[str] | None), {"tag": ["a"]})


class Item(BaseModel):
    kind: Literal["item"] = "item"
    discount: int = 0


class Gift(BaseModel):
    kind: Literal["gift"]
    discont: int = 0


@dataclasses.dataclass
class Line:
    discount: int = 0


class Row(TypedDict):
    discount: NotRequired[int]


class Tree(BaseModel):
    discount: int = 0
    branches: list["Tree"] = []


class Aliased(BaseModel):
    rebate: int = Field(0, validation_alias=AliasChoices("reduction", "discount"))


class Camel(BaseModel, alias_generator=to_camel):
    line_items: list[Item] = []


class Open(Item, extra="allow"):
    pass


class Renaming(BaseModel):
    color: str = ""
    discount: int = 0

    @model_validator(mode="before")
    @classmethod
    def rename(cls, data):
        return {"color": data.get("colour", ""), **data}


SLIP = {"discont": 5}
Tagged = Annotated[Item | Gift, Field(discriminator="kind")]


@both_ways
@pytest.mark.parametrize(
    ("hint", "data", "path"),
    [
        (Line | None, SLIP, "discont"),
        (Row, SLIP, "discont"),
        (Aliased, SLIP, "discont"),
        (Camel, {"lineItems": [{}, SLIP]}, "lineItems[1].discont"),
        (dict[str, tuple[int, Line]], {"a": [1, SLIP]}, "a[1].discont"),
        (Tree, {"branches": [{"branches": [SLIP]}]}, "branches[0].branches[0].discont"),
        (Tagged, {"kind": "item", **SLIP}, "discont"),
        (Item | Gift | int, SLIP, "discont"),
    ],
)
def test_a_slip_is_found_wherever_it_is(start, hint, data, path):
    with pytest.raises(NearMiss) as refusal:
        start(hint, data)

    assert f"\n  {path}: no such field; did you mean 'discount'?" in refusal.value.message


@both_ways
@pytest.mark.parametrize(
    ("hint", "data"),
    [
        (Open, SLIP),
        (Aliased, {"reduction": 1, **SLIP}),
        (Tagged, {"kind": "gift", **SLIP}),
        (Item | Gift, {"kind": "gift", **SLIP}),
        (dict[str, int] | Item, SLIP),
        (Renaming, {"colour": "red"}),
    ],
)
def test_a_key_that_the_type_has_a_use_for_is_taken(start, hint, data):
    start(hint, data)


def test_only_the_code_can_tell_that_a_validator_leaves_a_key_unread():
    by_name(Renaming, SLIP)
    with pytest.raises(NearMiss):
        with_code(Renaming, SLIP)
