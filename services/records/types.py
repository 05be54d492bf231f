"""A kind of business record, declared once in its feature's `records.py`.

Every piece of SQL in a declaration is written on the record's row, which is named `r`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic.alias_generators import to_pascal

from services.identity.permissions import Permission
from services.records.fields import RecordField


@dataclass(frozen=True, slots=True)
class Series:
    """A run of gapless numbers, such as INV-0001."""

    name: str
    # What a workspace starts with. It can choose another.
    prefix: str
    # The rows that were given a number from it.
    where: str = "true"
    number: str = "r.number"
    # The row's place in the series, if that is stored.
    place: str | None = "r.sequence"
    # The rows that came from earlier books with numbers of their own, which the series must not give again.
    brought_in: str = "false"


@dataclass(frozen=True, slots=True)
class QuickSearch:
    """How Ctrl-K shows what the type's search tool finds for a `query`. The names are fields of that tool's items."""

    title: str
    # Shown beside the title. One that is a money field of the record type is shown with its currency.
    hints: Sequence[str] = ()
    # More arguments for the tool.
    arguments: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class ListRule:
    """What is special about the type's list. The names are keys of its fields."""

    # As a caller's `order_by`. Left out, the newest comes first.
    sorted_by: Sequence[str] = ()
    # Totals are split by these besides the currency, where amounts mean different things: money in and money out.
    totals_by: Sequence[str] = ()
    # What a page with no template of its own shows. Left out, the first few fields.
    columns: Sequence[str] = ()
    # In place of the type's `where`, for a list that holds other types' rows too.
    where: str | None = None
    # For a list with a row for each of a record's lines: the join to them, and their fields.
    lines: str = ""
    line_fields: Sequence[RecordField] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class RecordType:
    # What its events begin with: "purchase_order".
    name: str
    noun: str
    plural: str
    # Its place wherever record types are listed, lowest first.
    order: int = 100

    table: str
    # Which of the table's rows are of this type, where types share a table.
    where: str = "true"
    # Tables that hold more of the record, one row each, for the expressions below.
    joins: str = ""
    # How a sentence names one record: "attached receipt.pdf to INV-0007".
    label: str
    # The id of the contact that it belongs to. A merge moves every foreign key to `contacts` by itself.
    contact: str = "NULL::uuid"
    # Whether it is part of the books, so that its files outlast the erasure of its contact.
    in_books: str = "false"
    # What people know it by, which every tool takes in place of its id. It should have an index.
    lookup: str | None = None
    known_by: str = "number"
    # Who else may name it so, for the tools that show them a part of it.
    also_named_with: Permission | None = None
    # The rows that have one, and those that give way to another row with the same.
    lookup_among: str = "true"
    retired: str = "false"
    # The id of the record that took its place, and whether its personal data has been erased.
    merged_into: str = "NULL::uuid"
    erased: str = "false"
    fields: Sequence[RecordField] = ()
    # Columns that other work moves, besides its table's `running` ones. They leave its version as it is, so that a
    # payment does not spoil an open form.
    background: Sequence[str] = ()

    read: Permission
    write: Permission
    # What tools call its id, in arguments and in results.
    id_argument: str
    # More arguments that take its id. Those that end in "{name}_id" need not be listed.
    other_id_arguments: Sequence[str] = ()
    # By name, since the tools import this declaration. The get tool takes `id_argument`.
    search_tool: str | None = None
    # Left out, it is named after the type: getFollowUp. If no feature writes it, it is made from `fields`.
    get_tool: str = ""
    # It takes `id_argument` too, and gives a `Printable`, from which a download link makes the record's PDF.
    print_tool: str | None = None
    # These are given `tags`, `custom` and `external_id`, and the updates `if_version`. A tool that does both is an
    # update. Every result that is, or extends, one of theirs or the get tool's is given those fields and `version`.
    create_tools: Sequence[str] = ()
    update_tools: Sequence[str] = ()
    # What webhooks and apps with the read permission can subscribe to: "created" stands for "{name}.created".
    events: Sequence[str] = ()
    series: Sequence[Series] = ()

    # From the workspace's address. `{}` takes the id.
    page: str | None = None
    icon: str
    quick_search: QuickSearch | None = None
    listing: ListRule = field(default_factory=ListRule)

    # Statements that remove what it says about a contact who is being erased, whose id is $1.
    erase: Sequence[str] = ()
    # A column in which any contact may be named. An erasure blanks the words that name them.
    free_text: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "get_tool", self.get_tool or f"get{to_pascal(self.name)}")

    def series_named(self, name: str) -> Series:
        return next(each for each in self.series if each.name == name)

    @property
    def rows(self) -> str:
        """What follows FROM in a query of these records. Add conditions with AND."""
        return f"{self.table} r {self.joins} WHERE ({self.where})"

    @property
    def listed_rows(self) -> str:
        """The same, for its list."""
        return f"{self.table} r {self.joins} {self.listing.lines} WHERE ({self.listing.where or self.where})"

    @property
    def list_name(self) -> str:
        """As it is in the address of its export: "purchase-orders"."""
        return self.plural.replace(" ", "-")


def union_of(record_types: Iterable[RecordType]) -> str:
    """For a FROM clause: the records of these types."""
    each_type = " UNION ALL ".join(
        f"SELECT '{each.name}', r.id, {each.label}, {each.contact}, {each.in_books} FROM {each.rows}"
        for each in record_types
    )
    return f"({each_type}) records (kind, id, label, contact_id, in_books)"
