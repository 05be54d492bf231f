"""From a document's text to its PDF, for invoices, statements, quotes and purchase orders alike."""

import base64
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from services.base.pdf import render_pdf
from services.db.transaction import Transaction
from services.tools.fields import Bulky, View
from workspaces.company.logo import read_logo

_FOLDER = Path(__file__).parent


class Printable(View):
    # A tool gives this, and its caller renders it once the transaction is over.
    template: ClassVar[str] = "invoice.typ"

    document: Annotated[dict[str, Any], Bulky]
    logo_base64: Annotated[str, Bulky]

    @classmethod
    async def with_logo(cls, db: Transaction, document: dict[str, Any]) -> Self:
        return cls(document=document, logo_base64=await read_logo(db))

    @property
    def filename(self) -> str:
        return f"{file_stem(self.document['number'])}.pdf"

    async def pdf(self, *, archival: bool = False) -> bytes:
        # Typst's binding takes only text as a file, so the picture goes in with the data.
        data = self.document | {"logo": list(base64.b64decode(self.logo_base64))}
        return await render_pdf(_FOLDER / self.template, data, {"paper.typ": _paper()}, archival=archival)


def file_stem(number: str) -> str:
    return number.replace("/", "-")


@cache
def _paper() -> bytes:
    return (_FOLDER / "paper.typ").read_bytes()
