"""What holds for every generated type and value. A failure names its seed."""

import json
import subprocess
import sys
from random import Random
from typing import Any

import pytest

from durable_cli import InvalidValue
from durable_cli.model.documents import loads
from durable_cli.model.envelopes import plain_text
from durable_cli.model.values import Codec, encode_exactly, untyped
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


def test_value_of_any_type_comes_back_exactly_and_shares_nothing():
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
