"""Values at and past the edge of what each kind of field takes."""

import base64
import json
import re
from datetime import timedelta

NIL = "00000000-0000-0000-0000-000000000000"
NUMBERS = [
    *(0, -0.0, 1, -1, 0.01, -0.01, 0.005, 0.0001, -0.0001, 1e-6, 1e-10, 1e-300, 0.1 + 0.2, 0.3333, 99.9999, 100, 101),
    *(2**31, 99_999_999, 10**9, 99_999_999_999, -99_999_999_999, 4_999_999_999_999, 9_999_999_999_999),
    *(9_999_999_999_999.99, -9_999_999_999_999.99, 10**15 - 1, 1 - 10**15, 10**15, 2**63, 1e308),
    *("1e-999999999", "0e999999999", "1e999999999", "NaN", "sNaN", "-Infinity", "1_0", "\u0661\u0662"),
]
INTEGERS = [0, 1, -1, 2, 29, 31, 32, 366, 2**15, 10**6, 2**31 - 1, 2**31, -(2**31) - 1, 2**63 - 1, -(2**63), 10**30]
TEXTS = [
    *("", " ", "\0", "a\0b", "\ud800", "a\udfffb", "%", "_", "\\", "'", '"', "{", "{0}{x}", "{{1.x}}", "%s", "$1", "-"),
    *(
        "a\nb",
        "a\r\nBcc: b",
        "\x01\x0b\x1b\x7f",
        "\x85\u2028",
        "\ufffe\uffff",
        "\u200b",
        "\u0301",
        "\u202eabc",
        "ß İ ǆ",
    ),
    *("<b>&amp;]]>", "#[*_`@$", "=1+1", "=?utf-8?q?a=0Ab?=", "../..", "a/b?c#d", "a, b; <c>", "(:*&|!", "null", "[]"),
    *(
        "0",
        "-1",
        "²",
        "\u0661\u0662",
        "9" * 30,
        "9" * 5000,
        "😀",
        "日本語",
        "ﷺ" * 300,
        "x" * 300,
        "x " * 2500,
        "x" * 70_000,
    ),
    # Too varied to compress, so it is too long for an index.
    "".join(chr(0x20000 + n * 7919 % 40_000) for n in range(300)),
    "".join(chr(0x20000 + n * 7919 % 40_000) for n in range(2000)),
]
# None of them names a host.
URLS = ["", "https://", "https://[", "https://:99999", "http://", "//", "mailto:", "https://\0", "https:// /", "x:y"]
EMAILS = [
    "a@b",
    "@",
    "ü@bücher.example",
    "用户@例子.example",
    '"a b"@c.example',
    "a" * 64 + "@b.example",
    "a@xn--.example",
]
DATES = ["0001-01-01", "9999-12-31", "1899-12-31", "1900-01-01", "1900-01-02", "1969-12-31", "2199-12-31", "2199-12-01"]
DATES += ["2024-02-29", "2027-02-30", "20270101", "2027-W01-1"]
MOMENTS = ["0001-01-01T00:00:00+23:59", "0001-01-01T00:00:00", "9999-12-31T23:59:59-23:59", "9999-12-31T23:59:59Z"]
MOMENTS += ["1969-12-31T23:59:59Z", "2027-03-28T01:30:00", 0, 1e11]
MONTHS = ["0000-01", "0001-01", "9999-12", "2027-13", "1900-01", "\u0662\u0660\u0662\u0667-01"]
WRONG_TYPES = [None, True, 0, 1.5, "", "x", [], [None], [[]], {}, {"": {}}, "[]", "{}", float("nan"), float("inf")]
_KEY_PARTS = [NIL, "0001-01-01", "9999-12-31", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "", "x", None]
_KEY_PARTS += [0, -1, 2**31, 2**63, 10**40, 1e308, "1e999999", "1e-999999", "NaN", True]


def day(dice, today):
    near = str(today + timedelta(days=dice.choice([-4000, -366, -31, -1, 0, 1, 31, 366, 4000])))
    return dice.choice([near, dice.choice(DATES)])


def cursor(dice, real=None):
    """One part of a real cursor's key changed, or a key that is made up."""
    key = json.loads(base64.urlsafe_b64decode(real)) if real else [NIL] * dice.randint(1, 3)
    if isinstance(key, list) and key and dice.random() < 0.8:
        key[dice.randrange(len(key))] = dice.choice(_KEY_PARTS)
    else:
        key = dice.choice(_KEY_PARTS)
    return packed(key)


def packed(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode()


def text(dice, today):
    """For where the kind of field is not known, as in a query or a form."""
    kinds = [TEXTS, TEXTS, NUMBERS, INTEGERS, [day(dice, today)], [cursor(dice), NIL], MOMENTS + MONTHS + EMAILS + URLS]
    return str(dice.choice(dice.choice(kinds)))


def like(dice, today, value):
    """An edge of the kind that a field's present text suggests."""
    if dice.random() < 0.6:
        if len(value) == 10 and value[4] == "-":
            return day(dice, today)
        if value.replace(".", "").isdigit():
            return str(dice.choice(NUMBERS + INTEGERS))
    return text(dice, today)


def in_bytes(value):
    """A lone surrogate becomes bytes that are not UTF-8."""
    return value if isinstance(value, bytes) else value.encode(errors="surrogatepass")


def header(dice, today):
    return re.sub(rb"[\x00-\x20\x7f]", b"", in_bytes(text(dice, today)))[:2000]


def damaged(dice, today, value):
    """JSON with one part, at any depth, left out or replaced."""
    if not (isinstance(value, dict | list) and value) or dice.random() < 0.05:
        return dice.choice([dice.choice(WRONG_TYPES), dice.choice(INTEGERS), text(dice, today), text(dice, today)])
    copy = value.copy()
    key = dice.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    if dice.random() < 0.15:
        del copy[key]
    else:
        copy[key] = damaged(dice, today, copy[key])
    return copy
