import json
import random

import pytest

from durable_cli.model.formats.deltas import find_delta
from durable_cli.model.formats.payloads import Payloads


def words(random, count):
    return "".join(random.choices(random.choice(["ab", "é😀 abcdefgh", "x"]), k=count))


def edited(random, text):
    for _ in range(random.randint(0, 5)):
        start = random.randint(0, len(text))
        end = min(start + random.choice([0, 1, 50, 5000]), len(text))
        moved = text[random.randint(0, len(text)) :][:3000]
        text = (
            text[:start]
            + random.choice(["", words(random, random.choice([1, 99, 4000])), moved])
            + text[end:]
        )
    return text


@pytest.mark.parametrize("seed", range(5))
def test_every_text_comes_back_whatever_was_stored_before_it(seed):
    rng, writer = random.Random(seed), Payloads()
    texts = [words(rng, size) for size in (0, 95, 3000, 40_000)]
    for _ in range(100):
        texts.append(edited(rng, rng.choice(texts[-6:])))
    held = [writer.store(text, rng.choice("ab")) for text in texts]

    for order in (range(len(texts)), rng.sample(range(len(texts)), len(texts))):
        reader = Payloads()
        assert [reader.read(held[index]) for index in order] == [texts[index] for index in order]
    assert all(
        find_delta(text, base).apply(base) == text for text, base in zip(texts, texts[::-1], strict=True)
    )


@pytest.mark.parametrize("content", ["random", "the same", "one letter"])
@pytest.mark.parametrize("change", ["appended", "prepended", "slid", "in two lists"])
def test_history_costs_what_it_gains(content, change):
    rng = random.Random(0)

    def message(number):
        text = {
            "random": rng.randbytes(500).hex(),
            "the same": "Dear customer, " * 66,
            "one letter": "x" * 1000,
        }
        return {"number": number, "text": text[content]}

    old, new = [message(n) for n in range(200)], message(200)
    before = {"turn": 9, "first": old[:100], "second": old[100:], "tokens": 999}
    after = before | {"turn": 10, "tokens": 1000}
    after["first"] = {"prepended": [new, *old[:100]], "slid": [*old[1:100], new]}.get(
        change, [*old[:100], new]
    )
    after["second"] = before["second"] + [new] * (change == "in two lists")

    delta = find_delta(json.dumps(after), json.dumps(before))

    assert delta.apply(json.dumps(before)) == json.dumps(after)
    assert len(delta.new) + 6 * len(delta.pieces) < 3000


@pytest.mark.parametrize("cut", [1, 150])
def test_parts_that_have_moved_are_found_among_repeated_phrases(cut):
    items = [f"{number:06} " + "some words " * 90 for number in range(300)]
    base, text = json.dumps({"items": items}), json.dumps(items[cut:] + items[:cut])

    delta = find_delta(text, base)

    assert delta.apply(base) == text
    assert len(delta.new) + 6 * len(delta.pieces) < 1000
