"""What a feature adds to the product. Each feature's `module.py` has one, named MODULE."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

from services.audit.mentions import Mentions
from services.base.vault import SealedColumn
from services.db.transaction import Row, Transaction
from services.identity.caller import Caller, Tenant
from services.records.datasets import Dataset
from services.tools.context import Context
from services.tools.inspection import Inspector
from services.tools.runtime import Declarations, Runtime

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Job:
    id: UUID
    workspace_id: UUID
    payload: dict[str, Any]
    attempt: int


# Runs at least once, so it must tolerate a repeat. If it raises, it is tried again later.
JobHandler = Callable[[Runtime, Job], Awaitable[None]]
# Yields a sentence for each breach of an invariant. It reads one consistent snapshot.
Check = Callable[[Transaction, Tenant], AsyncIterator[str]]


@dataclass(frozen=True, slots=True)
class Schedule:
    """Work for the whole installation, done about every `seconds` by one of the job workers."""

    run: Callable[[Runtime], Awaitable[None]]
    seconds: int


class Expiry(NamedTuple):
    """A row goes once its column `dated_by`, which needs an index, is older than `kept`, if `only_if` holds."""

    name: str
    table: str
    dated_by: str
    kept: str = "0"
    only_if: str = "true"
    # A column that is emptied, where the row itself stays.
    emptied: str | None = None


class IdRange(NamedTuple):
    """The rows with `first <= id < before`."""

    first: UUID
    before: UUID


@dataclass(frozen=True, slots=True)
class TextSearch:
    """A table whose text may name a contact who is being erased. It is gone through a stretch at a time."""

    table: str
    # Gives the number of calls that it erased from the trail.
    erase: Callable[[Transaction, Mentions, IdRange], Awaitable[int]]
    # The rows that count towards a stretch. An index must give them in order of id.
    only: str = "true"

    @property
    def name(self) -> str:
        return f"{self.table} where {self.only}"


@dataclass(frozen=True, kw_only=True)
class Module(Declarations):
    """Its declarations, and the work that it does when something happens elsewhere."""

    # What `queryData` reads, besides or in place of the dataset that each record type has.
    datasets: Sequence[Dataset] = ()
    # Gives a new workspace its starting rows.
    setup: Callable[[Transaction, Tenant], Awaitable[None]] | None = None
    checks: Sequence[Check] = ()
    jobs: Mapping[str, JobHandler] = field(default_factory=dict)
    schedules: Sequence[Schedule] = ()
    sealed: Sequence[SealedColumn] = ()
    # Given each audit entry exactly once, seconds after its call, in a transaction of the entry's workspace.
    after_calls: Callable[[Runtime, Transaction, Sequence[Row]], Awaitable[None]] | None = None
    # Removes what is linked to a contact who is being erased, where no record type's `erase` does.
    erase_contact: Callable[[Context, UUID], Awaitable[None]] | None = None
    # Given the id of a connection that a person has just revoked.
    after_revocation: Callable[[Context, UUID], Awaitable[None]] | None = None
    text_searches: Sequence[TextSearch] = ()
    # What it does for features below it, which cannot import it. Each is of a class that such a feature defines.
    hooks: Sequence[object] = ()
    # Whether it still has something to send for a workspace that is being deleted.
    delays_deletion: Callable[[Transaction], Awaitable[bool]] | None = None
    expiring: Sequence[Expiry] = ()
    # The app with this slug as it acts for a member, within what it was granted earlier. None if it is not installed.
    app_caller: Callable[[Runtime, Caller, str, Iterable[str]], Awaitable[Caller | None]] | None = None
    # The names of the installed apps, by slug.
    installed_apps: Callable[[Runtime, Tenant], Awaitable[Mapping[str, str]]] | None = None
    # Says what the rows that a call wrote amount to. Exactly one module has it.
    inspector: Inspector | None = None


def modules_of(runtime: Runtime) -> list[Module]:
    return [each for each in runtime.declarations if isinstance(each, Module)]


def hooks_of(runtime: Runtime, kind: type[T]) -> T:
    """Exactly one module has them."""
    [found] = all_hooks(runtime, kind)
    return found


def all_hooks(runtime: Runtime, kind: type[T]) -> list[T]:
    return [each for module in modules_of(runtime) for each in module.hooks if isinstance(each, kind)]


def job_handlers(runtime: Runtime) -> dict[str, JobHandler]:
    """By the kind of job. Get it with `runtime.part`."""
    return {kind: handler for module in modules_of(runtime) for kind, handler in module.jobs.items()}


def inspector_of(runtime: Runtime) -> Inspector:
    """Get it with `runtime.part`."""
    [found] = [module.inspector for module in modules_of(runtime) if module.inspector]
    return found
