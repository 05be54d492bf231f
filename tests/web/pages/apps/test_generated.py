import orjson
import pytest

from services.base.ids import new_id
from services.base.refusals import InvalidInput
from services.tools.call import Outcome
from web.pages.apps.generated import inputs_for, read_form
from web.pages.apps.results import parts_of
from web.pages.apps.wording import line_changes, prose


def holding(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


TEXT, NUMBER = {"type": "string"}, {"type": "number"}
ROWS = {"type": "array", "items": holding(hours=NUMBER, billable={"type": "boolean"})}


@pytest.mark.parametrize(
    ("node", "posted", "value"),
    [
        (TEXT, {"": "007"}, "007"),
        (NUMBER, {"": "-.5"}, -0.5),
        (NUMBER, {"": "NaN"}, "NaN"),
        (NUMBER, {"": "1,5"}, "1,5"),
        ({"type": "integer"}, {"": "0"}, 0),
        ({"type": "boolean", "default": True}, {"": "false"}, False),
        ({"type": "boolean"}, {"": "1"}, False),
        ({"type": "integer", "enum": [10, 20]}, {"": "1"}, 20),
        ({"type": "string", "oneOf": [{"const": "r", "title": "Red"}]}, {"": "0"}, "r"),
        ({"type": "array", "items": {"type": "string", "enum": ["a", "b"]}}, {"[]": "1"}, ["b"]),
        ({"type": "array", "items": NUMBER}, {"": "1\r\n\r\n2.5"}, [1, 2.5]),
        (holding(city=TEXT, zip=TEXT), {".f0": "Leeds", ".f1": ""}, {"city": "Leeds"}),
        (ROWS, {"[0].f0": "", "[3].f0": "2", "[3].f1": "0"}, [{"hours": 2, "billable": True}]),
        ({"type": "object"}, {"": '{"any": [1]}'}, {"any": [1]}),
    ],
)
def test_a_field_becomes_the_value_that_the_schema_asks_for(node, posted, value):
    inputs = inputs_for(holding(**{"any [name].": node, "untouched": TEXT}))
    fields = [(f"in.f0{suffix}", text) for suffix, text in posted.items()] + [("in.f1", "")]
    assert read_form(inputs, fields, "in").values == {"any [name].": value}


def test_an_error_stands_at_its_field_though_empty_rows_were_dropped():
    filled = read_form(inputs_for(holding(lines=ROWS)), [("in.f0[0].f0", ""), ("in.f0[4].f0", "x")], "in")
    assert filled.in_form_terms(InvalidInput.at("lines[0].hours", "No.")).fields[0].field == "in.f0[4].f0"
    assert not filled.in_form_terms(InvalidInput.at("lines", "Too few.")).fields


def test_a_long_list_is_a_table_that_says_what_it_leaves_out():
    rows = [{"dueDate": "soon", "invoice_id": "../../sign-out", "unused": None}] * 205
    [table] = parts_of(Outcome(new_id(), orjson.dumps({"result": rows})))
    assert (table.kind, table.labels, len(table.inner), table.left_out) == ("table", ["Due date", "Invoice"], 200, 5)
    assert table.inner[0].inner[1].kind == "text"


def test_only_plain_pictures_are_shown():
    blocks = [{"type": "image", "mimeType": kind, "data": "AA=="} for kind in ("image/png", "image/svg+xml")]
    assert [part.kind for part in parts_of(Outcome(new_id(), None, content=blocks))] == ["image"]


def test_a_listing_keeps_its_words_and_nothing_that_acts():
    html = prose(
        "# Top\n\n<script>x</script> ![i](https://t.example/i.png) [a](javascript:x) [b](/sign-out) [c](https://c.example)"
    )
    assert html.startswith("<h3>Top</h3>")
    assert not any(bad in html for bad in ("<script", "<img", 'href="javascript', 'href="/'))
    assert '<a href="https://c.example" rel="nofollow noopener noreferrer ugc">c</a>' in html


def test_a_difference_shows_lines_that_look_like_its_own_marks():
    assert line_changes("--a\nsame", "same\n@@ b") == [("removed", "--a"), ("same", "same"), ("added", "@@ b")]
    assert line_changes(None, "new") == [("added", "new")]
