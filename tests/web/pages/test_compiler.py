"""Our compiler writes what Jinja's own does."""

from decimal import Decimal

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from jinja2 import Environment, UndefinedError
from markupsafe import Markup

from web.pages.kit.templates import environment

SOURCE = """\
{% macro box(text, kind="") %}<p class="{{ kind }}">{{ text }}{{ kwargs }}
{{ caller(text) if caller is defined }}</p>{% endmacro %}
{{ value }}{{ value if value }}{{ box(value, class=value) }}{{ box(*[value], **{"kind": value}) }}
{% for each in [value] %}{% call(inner) box(each) %}{{ inner ~ box(each) }}{% endcall %}{% endfor %}
{% set kept %}{{ value }}{% endset %}{{ kept }}{% block last %}{{ value }}{% endblock %}{{ self.last() }}"""
OURS = environment().from_string(SOURCE)
JINJAS = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(SOURCE)


class Text(str):
    pass


@settings(derandomize=True, deadline=None)
@given(st.text("<>&'\"a é\n") | st.text() | st.integers() | st.floats() | st.booleans())
@example(Text("<b>"))
@example(Markup("<b>"))
@example(["<b>"])
@example(Decimal("1.50"))
def test_a_value_is_escaped_as_jinja_escapes_it(value):
    assert OURS.render(value=value) == JINJAS.render(value=value)


def test_none_is_nothing_and_an_unknown_name_is_an_error():
    template = environment().from_string("[{{ value }}]")
    assert template.render(value=None) == "[]"
    with pytest.raises(UndefinedError):
        template.render()
