from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from services.tools.fields import Args, Bulky, Day, Line, Name, View


class FileKind(StrEnum):
    CONTACTS = "contacts"
    STATEMENT = "bank_statement"
    ITEMS = "items"
    ACCOUNTS = "accounts"
    UNPAID = "unpaid_invoices"


class ImportFile(Args):
    filename: Name
    content_base64: Annotated[str, Bulky] = Field(description="The file as it is, up to 12 MB.")
    confirm: bool = Field(False, description="Leave it out for a preview. True imports.")
    columns: dict[Line, Line] = Field(
        default_factory=dict,
        max_length=500,
        description='Corrections, from a heading or column letter to one of the preview\'s fields, or to "ignore".',
    )
    header_row: int | None = Field(None, ge=0, le=1000, description="If it was not found. 0 means there is none.")
    sheet: Line | None = Field(None, description="A workbook's sheet, by name.")


class ImportFigures(ImportFile):
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(None, description="Only as the user answers, if asked.")
    decimal_mark: Literal["point", "comma"] | None = Field(None, description="Only as the user answers, if asked.")


class ImportStatement(ImportFigures):
    account: Line | None = Field(None, description="The bank account's code, if not the main one.")
    account_in_file: Line | None = Field(None, description="Which one, if the file covers several.")


class ImportRecords(ImportFigures):
    kind: Literal["items", "accounts", "unpaid_invoices"]
    date: Day | None = Field(None, description="The last day of the old books.")
    side: Literal["sales", "purchase"] | None = Field(None, description="For invoices whose file does not say.")


class ColumnMatch(View):
    letter: str
    heading: str
    field: str | None = Field(description="Null if the column is left out.")
    example: str

    @property
    def label(self) -> str:
        return f"{self.letter} ({self.heading})" if self.heading else self.letter


class Problem(View):
    row: int | None
    column: str | None
    value: str | None
    message: str

    def __str__(self) -> str:
        place = ", ".join(
            filter(None, (f"Row {self.row}" if self.row else None, self.column and f"column {self.column}"))
        )
        shown = f" ({self.value!r})" if self.value else ""
        return f"{place}{shown}: {self.message}" if place else self.message


class Total(View):
    label: str
    currency: str
    amount: Decimal


class Imported(View):
    confirmed: bool = Field(description="False means that nothing was changed: this is what would happen.")
    import_id: UUID | None = Field(description="The call id to give to undoCalls.")
    added: int
    already_known: int
    problem_count: int = Field(description="Nothing can be imported until this is 0.")
    problems: list[Problem] = Field(description="The first 100.")
    warnings: list[str]
    totals: list[Total]
    header_row: int | None
    columns: list[ColumnMatch]
    fields: list[str] = Field(description="What a column can be.")
    sample: list[dict[str, str]] = Field(description="The first of what is added, as it was understood.")
