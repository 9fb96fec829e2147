"""What holds for every generated type and value. A failure names its seed."""

import gc
import json
import subprocess
import sys
import weakref
from random import Random
from typing import Any

import pytest
from pydantic import BaseModel

from durable_cli import InvalidValue
from durable_cli.model.formats.documents import loads
from durable_cli.model.formats.envelopes import plain_text
from durable_cli.model.values import Codec, codecs, encode_exactly, shapes, untyped
from tests.model.values.generated import changeable_parts, picture, random_type, untyped_value

LIMIT = 2**20
SEEDS = 400


def cases(seeds=SEEDS):
    for seed in range(seeds):
        random = Random(seed)
        hint, make = random_type(random)
        codec = Codec(hint, f"seed {seed}")
        for _ in range(4):
            yield codec, make(random)


@pytest.fixture(params=["small", "large"])
def either_size(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(codecs, "_LARGE", 0)
        monkeypatch.setattr(shapes, "_FEW", 0)


def objects_in(value, ids):
    found, level = [], [value]
    while level:
        found += [each for each in level if id(each) in ids]
        level = gc.get_referents(*(each for each in level if id(each) in ids or isinstance(each, tuple)))
    return found


def test_result_is_copied_exactly_if_anybody_else_holds_any_part_of_it(monkeypatch):
    monkeypatch.setattr(codecs, "_LARGE", 0)
    spared = 0
    for codec, value in cases(150):
        text = codec.encode(value, LIMIT)[0]
        for index in range(min(len(changeable_parts(value)), 12) + 1):
            box = [codec.decode(text)]
            held = objects_in(box[0], changeable_parts(box[0]))[index : index + 1]
            result = codec.hand_over(box, LIMIT)[1]

            assert picture(result) == picture(value), codec.label
            assert not set(map(id, held)) & changeable_parts(result), codec.label
            spared += result is box[0] and bool(changeable_parts(result))
            del result
    assert spared > 50


def test_large_result_that_is_held_weakly_or_holds_a_part_twice_is_copied():
    class Line(BaseModel):
        number: int

    codec = Codec(list[Line], "it")
    alone, watched = ([[Line(number=n) for n in range(2000)]] for _ in "ab")
    reference = weakref.ref(watched[0][7])
    twice = codec.hand_over([[Line(number=1)] * 2000], LIMIT)[1]

    assert codec.hand_over(alone, LIMIT)[1] is alone[0]
    assert codec.hand_over(watched, LIMIT)[1][7] is not reference()
    assert twice[0] is not twice[1]


def test_value_of_any_type_comes_back_exactly_and_shares_nothing(either_size):
    for codec, value in cases():
        before = picture(value)
        text, copy = codec.encode(value, LIMIT)
        loaded = codec.decode(text)

        assert picture(value) == picture(copy) == picture(loaded) == before, codec.label
        assert repr(copy) == repr(loaded), codec.label
        assert not changeable_parts(value) & changeable_parts(copy), codec.label
        assert codec.encode(loaded, LIMIT)[0] == text, codec.label


def test_value_of_another_type_is_refused_or_comes_back_as_its_first_copy():
    refused = 0
    for seed in range(SEEDS):
        random = Random(seed)
        codec, value = Codec(random_type(random, 1).hint, f"seed {seed}"), random_type(random, 1).make(random)
        try:
            text, copy = codec.encode(value, LIMIT)
        except InvalidValue:
            refused += 1
        else:
            assert picture(codec.decode(text)) == picture(copy), seed
            assert picture(copy) == picture(value) or copy == value or copy == list(value), seed
    assert SEEDS / 2 < refused < SEEDS


def test_data_with_no_hint_comes_back_exactly_also_as_a_signal():
    for seed in range(5 * SEEDS):
        value = untyped_value(Random(seed))
        text, copy = untyped().encode(value, LIMIT)

        assert picture(copy) == picture(untyped().decode(text)) == picture(value), seed
        assert repr(copy) == repr(untyped().decode(text)), seed
        assert encode_exactly(value, LIMIT, "it") == text, seed


def test_stored_text_is_strict_json_and_plain_inside_other_text():
    for codec, value in cases(100):
        text = codec.encode(value, LIMIT)[0]
        json.loads(text, parse_constant=pytest.fail)

        assert loads(f'{{"a":{text},"b":[{text}]}}') == {"a": loads(text), "b": [loads(text)]}, codec.label


def test_envelope_that_is_sent_as_data_stays_data():
    for codec, value in cases(100):
        text = codec.encode(value, LIMIT)[0]
        for forged in (text, json.loads(text), {text: text}):
            stored = encode_exactly(forged, LIMIT, "it")

            assert plain_text(stored) == stored
            assert Codec(Any, "it").decode(stored) == forged


def test_text_is_the_same_in_every_process():
    program = (
        "from tests.model.values.test_properties import LIMIT, cases\n"
        "print([codec.encode(value, LIMIT)[0] for codec, value in cases(150)])"
    )
    command = [sys.executable, "-c", program]
    texts = {
        subprocess.check_output(command, env={"PYTHONHASHSEED": seed, "PYTHONPATH": ":".join(sys.path)})
        for seed in "12"
    }

    assert len(texts) == 1
