"""What a table's rows are to an agent's call, and what a workspace's archive does with them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from services.identity.permissions import Permission


class Role(Enum):
    # A limited agent's change waits for a person. So is a table that nobody has declared.
    SETTING = auto()
    # Daily work. A person who approves a call is shown these.
    RECORD = auto()
    # Part of a record, or a consequence of one. An approval is bound to these too.
    DETAIL = auto()
    # Counters and running totals, which other people's work moves all the time.
    RUNNING = auto()


class Treatment(Enum):
    # The business's own records: written to an archive and read from one.
    CARRIED = auto()
    # Written for people to read. An import never takes it, since it would bring members, credits or duties.
    FOR_REFERENCE = auto()
    # Credentials, work under way, sums that the database keeps, and the trail, which has a file of its own.
    LEFT_OUT = auto()


@dataclass(frozen=True, slots=True, kw_only=True)
class Loading:
    """What is special about reading a table from an archive."""

    # Every workspace starts with such rows and no tool can do without, so an archive that has none is refused.
    required: bool = False
    # SQL values that take the place of the archive's, by column.
    fixed: Mapping[str, str] = field(default_factory=dict)
    # A query that adds a batch in place of a plain INSERT. It is given the rows as JSON, and returns those it added.
    insert: str | None = None
    after_batch: str | None = None
    # After all tables that do not say so.
    last: bool = False
    # Queries that find a fault once the table is loaded, by the words that say what is wrong.
    faults: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Use:
    """A row keeps an undo from archiving the contact, item or account that it refers to."""

    # As it reads after "it has".
    label: str
    # The rows that count. The row is named `t`.
    live: str = "true"


# For rows that outlast the work that made them, or only restate what another table says.
NO_USE = Use("", "false")


@dataclass(frozen=True, slots=True)
class TableRule:
    name: str
    role: Role = Role.SETTING
    # What an approver reads for one row. Left out, it is the table's name.
    noun: str = ""
    # The columns that tell one row from another, to a reader.
    named_by: Sequence[str] = ()
    # The table that holds its lines, their column that refers to it, and their heading.
    lines: tuple[str, str, str] | None = None
    # Columns that an approval is not bound to, because other work moves them.
    running: Sequence[str] = ()
    # Newer columns, bound only if they have a value, so that a call that waited through an upgrade can still run.
    bound_if_set: Sequence[str] = ()
    # Columns that are bound, but mean nothing to a reader or repeat what is shown elsewhere.
    hidden: Sequence[str] = ()
    # Left out, every row counts.
    use: Use | None = None
    # What its row `t` names without a foreign key: an expression for the keys, by "item", "account" or "tax_type".
    mentions: Mapping[str, str] = field(default_factory=dict)
    # What a caller needs to merge away a contact who has such rows, and the words for that after "to".
    merging_needs: tuple[Permission, str] | None = None
    archive: Treatment = Treatment.CARRIED
    loading: Loading = field(default_factory=Loading)


def json_values(column: str, path: str) -> str:
    """For `mentions`: the values at a JSON path in a column."""
    return f"jsonb_path_query(t.{column}::jsonb, '{path}') #>> '{{}}'"
