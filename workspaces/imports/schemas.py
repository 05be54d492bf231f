from decimal import Decimal
from enum import StrEnum
from typing import Annotated, ClassVar, Literal
from uuid import UUID

from pydantic import BaseModel, Field

from services.tools.fields import Args, Bulky, Currency, Day, Line, Name, Text, View
from services.tools.spelling import renamed
from workspaces.banking.statements import KnownLine, Lookalikes


class FileKind(StrEnum):
    CONTACTS = "contacts"
    STATEMENT = "bank_statement"
    ITEMS = "items"
    SUPPLIER_PRICES = "supplier_prices"
    PRICES = "prices"
    ACCOUNTS = "accounts"
    UNPAID = "unpaid_invoices"
    ORDERS = "sales_orders"


RowNumber = Annotated[int, Field(ge=1, le=2_000_000)]


class Correction(Args):
    row: RowNumber
    field: Name = Field(description="One of the preview's fields.")
    value: Text = Field("", description="What to read instead. Leave it out to empty the cell.")


class RowChanges(Args):
    skip_rows: list[RowNumber] = Field(default_factory=list, max_length=5000, description="Rows to leave out.")
    keep_rows: list[RowNumber] = Field(
        default_factory=list, max_length=5000, description="Rows of the preview's left_out to import anyway."
    )
    corrections: list[Correction] = Field(default_factory=list, max_length=2000)

    @property
    def corrected_rows(self) -> dict[int, dict[str, str]]:
        rows: dict[int, dict[str, str]] = {}
        for each in self.corrections:
            rows.setdefault(each.row, {})[each.field] = each.value
        return rows


class ImportFile(RowChanges):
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
    encoding: Line | None = Field(None, description="Such as cp852, if the preview's letters are garbled.")
    from_row: RowNumber | None = Field(
        None, description="Lists the file's rows, differences and left_out from here on."
    )


class ImportFigures(ImportFile):
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(None, description="Only as the user answers, if asked.")
    decimal_mark: Literal["point", "comma"] | None = Field(None, description="Only as the user answers, if asked.")


class ImportUpdates(ImportFigures):
    update_known: bool = Field(False, description="True changes the contacts or items that rows match.")
    clear_empty: bool = Field(False, description="With update_known: true lets an empty cell erase its field.")
    differences_digest: Line | None = Field(None, description="The preview's. Refused if the differences have changed.")


class ImportStatement(ImportFigures):
    account: Line | None = Field(None, description="The bank account's code, if not the main one.")
    account_in_file: Line | None = Field(None, description="Which one, if the file covers several, or all.")
    lookalikes: Lookalikes = None
    out_mark: Line | None = Field(None, description="Only as the user answers, if asked.")
    signs: Literal["signs", "labels", "both", "reversed"] | None = Field(
        None, description="Only as the user answers, if asked."
    )


class ImportRecords(ImportUpdates):
    kind: Annotated[Literal["items", "accounts", "unpaid_invoices", "sales_orders"], renamed("kind", to="type")]
    date: Day | None = Field(None, description="The last day of the old books.")
    side: Literal["sales", "purchase"] | None = Field(None, description="For invoices whose file does not say.")


class _ImportOfPrices(ImportFigures):
    update_known: ClassVar[bool] = True
    currency: Currency | None = Field(None, description="Of the prices, where the file does not say.")
    differences_digest: Line | None = Field(None, description="The preview's. Refused if the differences have changed.")


class ImportSupplierPrices(_ImportOfPrices):
    contact_id: UUID | None = Field(None, description="The supplier, unless the file has a column for them.")
    contact_name: Line | None = None


class ImportPrices(_ImportOfPrices):
    price_list_id: UUID | None = Field(None, description="The list to fill, unless the file has a column for it.")
    name: Line | None = Field(None, description="Instead of price_list_id. A list is added if none has this name.")


class Habits(BaseModel):
    """What the user had to say about a file, kept for the next one that has the same headings."""

    # Their signature.
    headings: str = ""
    # Corrections, by column letter.
    columns: dict[str, str] = Field(default_factory=dict)
    encoding: str | None = None
    # Whether such files have been seen to write money out with a minus.
    has_minus: bool = False
    # Whether one that had no signs was said to be all money out.
    was_all_out: bool = False
    # By argument, such as date_order. They count only where the next file leaves the same question open.
    answers: dict[str, str] = Field(default_factory=dict)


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
    field: str | None = Field(None, description="For corrections.")
    can_keep: bool = Field(False, description="Whether keep_rows settles it, by taking the row as it stands.")

    def __str__(self) -> str:
        place = ", ".join(
            filter(None, (f"Row {self.row}" if self.row else None, self.column and f"column {self.column}"))
        )
        shown = f" ({self.value!r})" if self.value else ""
        return f"{place}{shown}: {self.message}" if place else self.message


class RowQuestion(View):
    row: int
    field: str
    prompt: str
    choices: dict[str, str] = Field(description="Each value that a correction may give, with what it means.")
    required: bool = Field(description="If so, it is among the problems too.")


class FileRow(View):
    row: int
    values: dict[str, str] = Field(description="By field, as the file has them, with any corrections.")


class LeftOut(View):
    row: int
    text: str
    reason: str
    can_keep: bool = Field(description="Whether keep_rows can overrule this.")
    matches: KnownLine | None = Field(None, description="The statement line that this row is taken to be.")


class FieldDifference(View):
    field: str
    was: str
    now: str = Field(description="Empty if it is erased.")


class Difference(View):
    row: int
    record_id: UUID
    record: str
    fields: list[FieldDifference]
    can_keep: bool = Field(False, description="It may be a namesake, whom keep_rows would add instead.")


class Total(View):
    label: str
    currency: str
    amount: Decimal


class Imported(View):
    confirmed: bool = Field(description="False means that nothing was changed: this is what would happen.")
    import_id: UUID | None = Field(description="The call id to give to undoCalls.")
    added: int
    updated: int = 0
    erased: int = Field(0, description="How many fields empty cells erase.")
    already_known: int
    problem_count: int = Field(description="Nothing can be imported until this is 0.")
    problems: list[Problem] = Field(description="The first 100.")
    warnings: list[str]
    totals: list[Total]
    header_row: int | None
    columns: list[ColumnMatch]
    fields: list[str] = Field(description="What a column can be.")
    sample: list[dict[str, str]] = Field(description="The first of what is added, as it was understood.")
    answers: dict[str, str] = Field(default_factory=dict, description="Given now, or remembered for this account.")
    questions: list[RowQuestion] = Field(default_factory=list, description="Ask the user, and answer in corrections.")
    differences: list[Difference] = Field(default_factory=list, description="The first 100 records that change.")
    differences_digest: str | None = None
    left_out_count: int = 0
    left_out: list[LeftOut] = Field(default_factory=list, description="The first 100 rows that are not imported.")
    rows: list[FileRow] = Field(default_factory=list, description="50 of the file's rows, if from_row is given.")
