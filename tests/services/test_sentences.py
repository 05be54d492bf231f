"""Reads the source: a sentence that a person may be shown holds no tool's name, argument's name or id."""

import ast
import re
from fnmatch import fnmatch
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = ("services", "marketplace", "workspaces", "web")
# Their readers are programs, models, app developers or the operator, who need the exact names.
FOR_OTHER_READERS = (
    "*/checks.py",
    "marketplace/catalogue/*",
    "marketplace/examples/*",
    "marketplace/publishing/*",
    "services/agent/prompt.py",
    "services/oauth/*",
    "services/upkeep/*",
    "web/mcp/sdk.py",
    "web/oauth/consent.py",
    "web/rest/openapi.py",
)
NOT_REFUSALS = {
    # Part of an argument's description.
    "workspaces/company/payment_terms.py": {"payment_days", "after_date", "after_month_end", "day_of_next_month"},
    # Faults of ours, which go to the log.
    "workspaces/invoicing/settling.py": {"charge.id", "credit.id"},
    "workspaces/ledger/journal.py": {"new.source_id"},
    # The SQL of a computed column.
    "workspaces/contacts/models.py": {"num_nonnulls", "account_code", "jsonb_path_query_array"},
    # The typesetter's own error.
    "services/base/typesetting.py": {"error.message"},
}
AGENTS_KEYWORDS = {"next_step", "description"}
# Of these calls, the argument that only an agent reads.
AGENTS_POSITION = {"Message": 1, "with_sentence": 0}
NEVER_SHOWN = re.compile(r"log\.\w+|TypeError|RuntimeError|AssertionError|Counter|Histogram|Gauge|re\.\w+")

IS_SENTENCE = re.compile(r"^(?![a-z]).*?\S+ [a-z{]\S* .*[.?](\s|$)|^[A-Z][a-z]+ \S+[.?]$", re.DOTALL)
IS_SQL = re.compile(r"\b(SELECT|UPDATE|INSERT|DELETE|WHERE)\b")
CODE_NAME = re.compile(r"(?<![\w@/.{-])[a-z]+(?:(?:_[a-z0-9]+)+|(?:[A-Z][a-z]+)+)(?![\w@/-])")
# An id, a tool's name, or a message with its next step in it.
CODE_VALUE = re.compile(r"(?<!vat)(\b|_)id('\])?$|\btool\.name$|\b(refusal|error)\.message$")


def faults_in(node):
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if isinstance(node, ast.keyword) and node.arg in AGENTS_KEYWORDS:
        return
    if isinstance(node, ast.JoinedStr | ast.Constant):
        yield from faults_in_text(node)
        return
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Call):
        called = ast.unparse(node.func)
        if NEVER_SHOWN.fullmatch(called):
            return
        if (position := AGENTS_POSITION.get(called, len(node.args))) < len(node.args):
            children.remove(node.args[position])
    for child in children:
        yield from faults_in(child)


def faults_in_text(node):
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    text = "".join(str(part.value) if isinstance(part, ast.Constant) else "{}" for part in parts)
    if IS_SENTENCE.search(text) and not IS_SQL.search(text):
        values = [ast.unparse(part.value) for part in parts if isinstance(part, ast.FormattedValue)]
        for found in (*CODE_NAME.findall(text), *filter(CODE_VALUE.search, values)):
            yield node.lineno, found


def test_no_sentence_holds_a_name_from_the_code_or_an_id():
    files = [path.relative_to(ROOT) for package in PACKAGES for path in (ROOT / package).rglob("*.py")]
    faults = [
        f"{path}:{line}: {found}"
        for path in files
        if not any(fnmatch(str(path), pattern) for pattern in FOR_OTHER_READERS)
        for line, found in faults_in(ast.parse((ROOT / path).read_text()))
        if found not in NOT_REFUSALS.get(str(path), ())
    ]
    assert not faults, "Say it plainly, and move these to the next step:\n" + "\n".join(faults)


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ('Conflict("To cancel it use voidInvoice.")', ["voidInvoice"]),
        ('warnings.append("It needs an exchange_rate.")', ["exchange_rate"]),
        ('NotFound(f"Reverse that first: {refund.id}.")', ["refund.id"]),
        ("Conflict(f\"Use that item, {row['item_id']}, instead.\")", ["row['item_id']"]),
        ('problem = f"It was not sent. {refusal.message}"', ["refusal.message"]),
        ('Message("Give the exchange_rate.", "Use updateInvoice for that.")', ["exchange_rate"]),
        ('Conflict("Void it instead.", next_step=f"Call voidInvoice with {invoice.id}.")', []),
        ('InvalidInput.at("unit_price", "Write to tax_office@acme.example about it.")', []),
    ],
)
def test_the_reader_finds_what_it_is_meant_to(source, found):
    assert [name for _, name in faults_in(ast.parse(source))] == found
