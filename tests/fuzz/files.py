"""A good file of each kind that can be sent, and ways to spoil one."""

import base64
import csv
import io
import re

from PIL import Image

from tests.fuzz import edges
from tests.support.einvoices import BILL, pdf_with
from tests.support.imports import workbook
from tests.support.statements import VARIANTS, WITH_BALANCE

_TABLES = {
    "contacts": "Name,Email,Phone,Country,Currency,Payment days\nBirch,a@birch.example,0113 496 0000,GB,GBP,30\n",
    "items": "SKU,Name,Sales price,Purchase price,Quantity,Unit cost,Reorder level\nJUG-1,Jug,9,4,12,4,2\n",
    "accounts": "Code,Name,Type,Debit,Credit\n1000,Bank,asset,500,\n3000,Capital,equity,,500\n",
    "unpaid_invoices": "Number,Customer,Invoice date,Due date,Amount due,Currency,Exchange rate\n"
    "A-1,Birch,2024-11-15,2024-12-15,120,USD,0.8\n",
}
_VALUE = re.compile(rb"(?<=[>,;:|\n])[^<>,;|\r\n]+")


def _picture(form):
    Image.new("RGB", (8, 8), "teal").save(out := io.BytesIO(), form)
    return out.getvalue()


PICTURES = [_picture(form) for form in ("PNG", "JPEG", "GIF", "WEBP")]
_GOOD = {kind: [table] for kind, table in _TABLES.items()} | {
    "bank_statement": [*WITH_BALANCE.values(), *VARIANTS.values()],
    "einvoice": [BILL],
    "picture": PICTURES,
}
_KIND_OF = {
    "importContacts": "contacts",
    "importBankStatement": "bank_statement",
    "receiveEinvoice": "einvoice",
    "setLogo": "picture",
}


def good_file(dice, tool="", kind=None):
    kind = _KIND_OF.get(tool) or (kind if kind in list(_GOOD) else dice.choice(list(_GOOD)))
    return edges.in_bytes(dice.choice(_GOOD[kind]))


def bad_file(dice, today, content):
    at, chance = dice.randrange(len(content)), dice.random()
    if chance < 0.3 or not (values := list(_VALUE.finditer(content))):
        noise = dice.randbytes(dice.randint(1, 20))
        flipped = content[:at] + noise + content[at + len(noise) :]
        return dice.choice([b"", noise, content[:at], content[at:], content * 2, flipped, flipped, pdf_with(flipped)])
    if chance < 0.45 and (table := next((each for each in _TABLES.values() if each.encode() == content), None)):
        rows = list(csv.reader(table.splitlines()))
        cell = dice.choice([*edges.INTEGERS, 1e308, 1e-300, True]), dice.choice(["General", "dd/mm/yy", "[h]:mm"])
        rows[1][dice.randrange(len(rows[1]))] = cell
        return workbook(rows)
    value = dice.choice(values)
    edge = edges.like(dice, today, value[0].decode(errors="replace"))
    return content[: value.start()] + edges.in_bytes(edge) + content[value.end() :]


def encoded(content):
    return base64.b64encode(content).decode()
