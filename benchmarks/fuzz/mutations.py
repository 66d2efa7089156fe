"""Random damage to bytes and to JSON documents."""

import json
import re
from random import Random
from typing import Any

# fmt: off
ODD_TEXTS = [
    "", " ", "\t", "\n", "\r", "\0", '"', "'", "\\", ",", ";", "#", "-", ".", "%",
    "=1+1", "NA", "NULL", "nan", "inf", "-Infinity", "None", "#N/A", "true", "Total",
    "Subtotal", "1e999", "1e-999", "-0", "0x1F", "1_000", "1,234", "1.234,5", "(5)",
    "5-", "$", "5 %", "9" * 19, "9" * 400, "0." + "0" * 400 + "1", "\u0661\u0662",
    "\u00b2", "\u00bd", "0000-00-00", "0001-01-01T00:00+14:00",
    "9999-12-31T23:59:59-12:00", "31/02/2024", "2024-W54", "2024Q5", "13/13/13",
    "24:00:00", "12:61", "1:00 PM", "P1Y", "PT1e9H", "99999999999 days",
    "2024-01-01 00:00:00.1234567891", "2024-01-01T00:00+99:99", "\ufeff", "\u200b",
    "\u2028", "\u0130", "\u00df", "e\u0301", "\U0001f600", "\ufffd", "[", "{}",
    "[1, 2]", "a" * 5000, "ab " * 300, "age", "column_1", "Unnamed: 0",
    "0" * 5000 + "9" * 19,
]
_ODD_NUMBERS = [
    0, 1, -1, 2, 3, 10, 100, 255, 4097, 10_000, 2**31 - 1, 2**31, 2**53 + 1, 2**63,
    -(2**63), 2**64, 10**400, 0.5, 1.0, 1.5, -0.0, 1e-320, 1e-9, 0.999999999, 1e30,
    1e39, 1.7e308, float("nan"), float("inf"),
]
_ODD_BYTES = [
    b"\xff", b"\xff\xff\xff\x7f", b"\xff" * 8, b"\0" * 4, b"\x80", b"\xff\xfe", b"\r\n",
    b"\xed\xa0\x80", b"\\ud800", b"\\u0000", b"\n\n", b'""', b"sep=;\n", b"[" * 2000,
    b"\x1a",
]
# fmt: on
_DIGITS = re.compile(rb"\d+")


def mutated_bytes(rng: Random, content: bytes) -> bytes:
    data = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 4, 10])):
        # Headers and footers steer a parser most.
        reach = rng.choice([64, 512, len(data), len(data)])
        at = rng.randint(0, min(reach, len(data)))
        at = rng.choice([at, len(data) - at])
        span = slice(at, at + rng.choice([1, 1, 4, 30, 300]))
        odd = rng.choice([rng.choice(_ODD_BYTES), rng.choice(ODD_TEXTS).encode()])
        match rng.randrange(8):
            case 0 | 1 if at < len(data):
                data[at] ^= 1 << rng.randrange(8)
            case 2:
                del data[span]
            case 3:
                data[span] *= rng.choice([2, 3, 100])
            case 4:
                data[at : at + len(odd)] = odd
            case 5 if number := _DIGITS.search(bytes(data), at):
                data[slice(*number.span())] = str(rng.choice(_ODD_NUMBERS)).encode()
            case 6:
                del data[at:]
            case _:
                data[at:at] = odd
    return bytes(data)


def odd_value(rng: Random) -> Any:
    others = [None, True, False, [], {}, [[]], [None], {"": {}}, "\ud800"]
    return rng.choice(rng.choice([ODD_TEXTS, _ODD_NUMBERS, _ODD_NUMBERS, others]))


def mutated_json(rng: Random, document: Any) -> Any:
    """A copy, with some values replaced, moved, repeated or removed."""
    root = json.loads(json.dumps([document]))
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        places = list(_places(root))
        holder, key = rng.choice(places)
        other, other_key = rng.choice(places)
        match rng.randrange(10):
            case 0 if holder is not root:
                del holder[key]
            case 1:
                holder[key] = json.loads(json.dumps(other[other_key]))
            case 2:
                holder[key] = [holder[key]] * rng.choice([1, 2, 5])
            case 3 if isinstance(holder, dict):
                name = rng.choice([str(other_key), str(odd_value(rng)), key.upper()])
                holder[name] = holder.pop(key)
            case _:
                holder[key] = json.loads(json.dumps(odd_value(rng)))
    return root[0]


def json_bytes(rng: Random, document: Any) -> bytes:
    """Usually mutated as a document, sometimes as text, and sometimes left whole."""
    chance = rng.random()
    text = json.dumps(mutated_json(rng, document) if chance < 0.5 else document)
    return mutated_bytes(rng, text.encode()) if chance > 0.9 else text.encode()


def _places(holder: Any) -> Any:
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])
