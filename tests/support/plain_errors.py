"""Every page that a test fetches is read for an error, a warning or a question that was meant for an agent."""

import re
from functools import cache
from urllib.parse import urlsplit

from services.base.ids import ID_PATTERN
from tests.support.markup import select

# The audit and developer views show calls as they were made.
_TECHNICAL = re.compile(r"/(activity|developers|operator)\b")
# What a person typed is quoted back to them, and an address may hold anything. A merge field is for people to type.
_THEIR_OWN = re.compile(r"(?<!\w)'[^']*'|\"[^\"]*\"|\S+@\S+|https?://\S+|\{\w+\}")
_HAS = "contains(concat(' ', normalize-space(@class), ' '), ' {} ')".format
_ERRORS = f"""//*[@class][{_HAS("bad")} or {_HAS("alert")} and {_HAS("warn")}]//text()
    | //div[@class='empty']//text() | //*[@aria-labelledby='question']//text()"""


@cache
def _code_names(runtime):
    schemas = "".join(tool.definition.decode() for tool in runtime.tools.values())
    return {*runtime.tools, *re.findall(r'"([a-z]+(?:_[a-z0-9]+)+)"', schemas)}


def require_plain_errors(runtime, url, html):
    if _TECHNICAL.search(urlsplit(str(url)).path):
        return
    said = " ".join(" ".join(select(html, _ERRORS)).split())
    ours = _THEIR_OWN.sub("", said)
    found = [*re.findall(ID_PATTERN, ours), *_code_names(runtime).intersection(re.findall(r"\w+", ours))]
    assert not found, f"{url} shows {found} to a person: {said}"
