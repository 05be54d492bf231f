"""SQL keeps to the order that imports do: it names no table, view or function of a feature that it could not import."""

import ast
import re
import tomllib
from pathlib import Path

import pytest

from services.base.discovery import modules_named
from services.records.rollup_sql import rollup_scripts
from tradehall.features import FEATURE_PACKAGES, all_tables
from tradehall.sql_files import ROOT, current_sql

CONTRACTS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
# Upper case only, as all SQL here is written, so that a sentence such as "from invoices" is not taken for it.
IS_SQL = re.compile(r"\b(SELECT|FROM|JOIN|UPDATE|INSERT INTO|WHERE|CALL|CREATE|TRUNCATE|LOCK)\b")
TABLE = re.compile(
    r"\b(?:FROM|JOIN|UPDATE|INTO|TABLE|ON|USING|SETOF|TRUNCATE|LOCK)\s+(?:ONLY\s+)?(?:public\.)?\"?(\w+)\b(?!\.)"
)
# The later tables of "FROM a x, b y".
FROM_LIST = re.compile(r"\b(?:FROM|USING)\s+(?:\w+(?:\([^()]*\))?(?:\s+(?:AS\s+)?[a-z]\w*)?\s*,\s*)+\w+")
CALLED = re.compile(r"(?<![.\w])(\w+)\(")
OWN_NAME = re.compile(r"(\w+)(?: \([\w, ]+\))? AS (?:NOT )?(?:MATERIALIZED )?\(")
DEFINED = re.compile(r"CREATE OR REPLACE (FUNCTION|PROCEDURE|VIEW) (\w+)")
ADVICE = (
    "Each of these files has SQL that names a table, view or function of a feature which it may not import, by the "
    "order in pyproject.toml. Move the SQL up to that feature and reach it through `hooks` in its MODULE, as "
    "StockHooks does, or move the table's model down."
)


def rank(path, contract):
    """The place of a file's layer in a contract, from the top, and the layer's name."""
    parts = Path(path).with_suffix("").parts
    if "containers" in contract:
        if parts[0] not in contract["containers"]:
            return None
        parts = parts[1:]
    for place, layer in enumerate(contract["layers"]):
        if parts[0] in re.findall(r"\w+", layer):
            return place, parts[0]
    return None


def may_use(user, owner):
    for contract in (contract for contract in CONTRACTS if contract["type"] == "layers"):
        mine, theirs = rank(user, contract), rank(owner, contract)
        if mine and theirs and mine != theirs and theirs[0] <= mine[0]:
            return False
    return True


def sql_in(source):
    """Each string that holds SQL, with a mark where a value is formatted in."""
    nodes = list(ast.walk(ast.parse(source)))
    skipped = {id(part) for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
    skipped |= {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            text = "".join(part.value if isinstance(part, ast.Constant) else "_" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in skipped:
            text = node.value
        else:
            continue
        if IS_SQL.search(text):
            yield text


def sql_texts():
    """The files, and the SQL of each module's declarations under the path of that module."""
    yield from ((path, text) for path, text in current_sql().items() if path.endswith(".sql"))
    for file in modules_named("module", *FEATURE_PACKAGES):
        if module := getattr(file, "MODULE", None):
            path = Path(file.__file__).relative_to(ROOT).as_posix()
            yield from ((path, text) for text in rollup_scripts(module.rollups).values())
            yield from ((path, f"DELETE FROM {rule.table} WHERE {rule.only_if}") for rule in module.expiring)
            for dataset in module.datasets:
                read = ", ".join(each.expression for each in dataset.fields)
                joins = " ".join([dataset.joins, *dataset.optional_joins.values()])
                yield path, f"SELECT {read} FROM {dataset.table} r {joins} WHERE {dataset.where}"
            for declared in module.record_types:
                fields = ", ".join([declared.label, declared.contact, *(each.expression for each in declared.fields)])
                yield path, f"SELECT {fields} FROM {declared.rows}"


def python_texts():
    for package in FEATURE_PACKAGES:
        for path in (ROOT / package).rglob("*.py"):
            yield from ((path.relative_to(ROOT).as_posix(), sql) for sql in sql_in(path.read_text()))


@pytest.fixture(scope="module")
def against_the_order():
    relations, functions = {}, {}
    for package in FEATURE_PACKAGES:
        for path in (ROOT / package).rglob("models.py"):
            for name in re.findall(r'__tablename__ = "(\w+)"', path.read_text()):
                relations[name] = path.relative_to(ROOT)
    assert set(relations) >= set(all_tables().tables)
    for path, text in sql_texts():
        for kind, name in DEFINED.findall(text):
            (relations if kind == "VIEW" else functions)[name] = path

    def find(path, sql):
        sql = re.sub(r"--.*", "", sql)
        listed = [name for found in FROM_LIST.findall(sql) for name in re.findall(r",\s*(\w+)", found)]
        tables = {*TABLE.findall(sql), *listed} - set(OWN_NAME.findall(sql))
        used = [(name, relations.get(name)) for name in tables]
        used += [(name, functions.get(name)) for name in CALLED.findall(sql)]
        return {name for name, owner in used if owner and not may_use(path, owner)}

    return find


def test_no_sql_names_a_table_or_function_of_a_higher_layer(against_the_order):
    found = sorted(
        {f"{path}: {name}" for path, sql in [*sql_texts(), *python_texts()] for name in against_the_order(path, sql)}
    )
    assert not found, "\n".join([*found, ADVICE])


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("workspaces/ledger/x.py", 'f"SELECT {a} FROM accounts a JOIN invoices i ON {b}"', {"invoices"}),
        ("workspaces/ledger/x.py", '"SELECT 1 FROM accounts a, deals d"', {"deals"}),
        ("workspaces/contacts/x.py", '"SELECT amount_due(a, b, c)"', {"amount_due"}),
        ("workspaces/sales/x.py", '"UPDATE stock_levels SET on_hand = 0"', {"stock_levels"}),
        ("services/calls/x.py", '"INSERT INTO contacts VALUES (1)"', {"contacts"}),
        ("marketplace/x.py", '"DELETE FROM contacts"', {"contacts"}),
        ("workspaces/sales/x.py", '"SELECT 1 FROM deals, invoices, workspaces"', set()),
        ("workspaces/ledger/x.py", '"WITH items AS (SELECT 1) SELECT * FROM items"', set()),
    ],
)
def test_the_check_tells_what_goes_against_the_order(against_the_order, path, source, expected):
    [sql] = sql_in(f"query = {source}")
    assert against_the_order(path, sql) == expected
