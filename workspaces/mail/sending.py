"""The job's side of a mail: sending it to whoever still waits, and recording what the mail server said."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from datetime import datetime
from uuid import UUID

from services.base import clock
from services.base.outages import persist
from services.base.refusals import InvalidInput
from services.calls.jobs import MAX_ATTEMPTS
from services.db.transaction import Transaction
from services.identity.authenticate import tenant_of
from services.identity.roles import emails_of_those_who_may
from services.outbox.mail import NOT_DELIVERED, Enclosure, Mail, MailDelayed, attempt_delivery, enqueue_mail
from services.outbox.smtp import DeliveryStatus, Outcome
from services.tools.module import Job
from services.tools.runtime import Runtime
from workspaces.mail.deliveries import EMPTY_CONTENT
from workspaces.mail.models import OutgoingMail
from workspaces.mail.queueing import MailKind, Message, insert_mail, new_mail

# Given the stored mail and its plain form, it adds what cannot be stored: the PDF, or a secret link.
Compose = Callable[[OutgoingMail, Mail], Awaitable[Mail]]
# An outcome waits this long for Postgres to come back, since losing it would send the mail again.
_RECORD_SECONDS = 120
_ABANDONED = Outcome(DeliveryStatus.FAILED, "Sending it was interrupted, and it will not be tried again.")


class Withdrawn(Exception):
    """Raised by a `Compose` when the mail must no longer go. Its message is the reason that users read."""


async def send_queued(runtime: Runtime, job: Job, kind: MailKind, compose: Compose) -> None:
    """Raises while any recipient still waits, so that the job is tried again for them alone."""
    async with runtime.database.transaction(job.workspace_id) as db:
        mail = await db.get(OutgoingMail, UUID(job.payload.get("mail_id", str(job.id))))
        if mail is None:  # Erased with its contact.
            return
        recipients = await db.fetch(
            "SELECT address, status, is_copy FROM mail_recipients WHERE mail_id = $1 ORDER BY position", mail.id
        )
        enclosures = await _enclosures_of(db, mail)
    waiting = [address for address, status, _ in recipients if status == DeliveryStatus.QUEUED]
    if waiting and job.attempt > MAX_ATTEMPTS:
        await _record(runtime, mail, dict.fromkeys(waiting, _ABANDONED), is_news=True)
    elif waiting:
        to, cc = ([address for address, _, is_copy in recipients if is_copy == copied] for copied in (False, True))
        plain = Mail(to, mail.subject, mail.text or "", mail.sender_name, mail.reply_to, cc=cc, enclosures=enclosures)
        await _attempt(runtime, job, mail, waiting, lambda: compose(mail, plain))
    async with runtime.database.transaction(job.workspace_id) as db:
        if kind.sent_column:
            await _correct_sent_time(db, kind.sent_column, mail, job.payload.get("sent_before"))
        await db.execute(f"UPDATE mails SET {EMPTY_CONTENT} WHERE id = $1", mail.id)
        if mail.files:
            await db.execute("DELETE FROM mail_files WHERE mail_id = $1", mail.id)


async def _enclosures_of(db: Transaction, mail: OutgoingMail) -> list[Enclosure]:
    if not mail.files:
        return []
    rows = await db.fetch("SELECT position, media_type, content FROM mail_files WHERE mail_id = $1 ORDER BY 1", mail.id)
    return [Enclosure(mail.files[n - 1]["filename"], media_type, content) for n, media_type, content in rows]


async def adopt_job(db: Transaction, job: Job, kind: MailKind, record_id: UUID, message: Message) -> None:
    """Give a mail its rows when its job was queued by a release that kept the message in the job itself."""
    if await db.get(OutgoingMail, job.id) is None:
        await insert_mail(db, new_mail(db, kind, record_id, message) | {"id": job.id})


async def _attempt(
    runtime: Runtime, job: Job, mail: OutgoingMail, waiting: list[str], compose: Callable[[], Awaitable[Mail]]
) -> None:
    def for_all(status: DeliveryStatus, reason: str) -> dict[str, Outcome]:
        return dict.fromkeys(waiting, Outcome(status, reason))

    cause, is_news = None, True
    try:
        outcomes = await attempt_delivery(runtime.settings, await compose(), mail.id, waiting)
        # Whoever sends mail with no mail server set is told so by the tool.
        is_news = bool(runtime.settings.smtp_url)
    except Withdrawn as withdrawn:
        outcomes, is_news = for_all(DeliveryStatus.FAILED, str(withdrawn)), False
    except InvalidInput as refusal:
        outcomes = for_all(DeliveryStatus.FAILED, f"Its PDF could not be made. {refusal.sentence}")
    except Exception as error:
        outcomes, cause = for_all(DeliveryStatus.QUEUED, "The mail could not be prepared."), error
    delayed = next((each for each in outcomes.values() if each.status is DeliveryStatus.QUEUED), None)
    if job.attempt >= MAX_ATTEMPTS:
        outcomes = {address: _given_up(outcome) for address, outcome in outcomes.items()}
    await persist(lambda: _record(runtime, mail, outcomes, is_news=is_news), _RECORD_SECONDS)
    if delayed and job.attempt < MAX_ATTEMPTS:
        raise cause or MailDelayed(delayed.detail or delayed.reason)


def _given_up(outcome: Outcome) -> Outcome:
    if outcome.status is not DeliveryStatus.QUEUED:
        return outcome
    return replace(outcome, status=DeliveryStatus.FAILED, reason=f"It was tried for three days. {outcome.reason}")


async def _record(runtime: Runtime, mail: OutgoingMail, outcomes: Mapping[str, Outcome], *, is_news: bool) -> None:
    async with runtime.database.transaction(mail.workspace_id) as db:
        await db.execute("SELECT FROM mails WHERE id = $1 FOR NO KEY UPDATE", mail.id)
        # A mail that was withdrawn while the server was taking it has still been sent.
        changed = await db.fetch(
            """UPDATE mail_recipients r SET status = o.status, reason = o.reason
               FROM unnest($2::text[], $3::text[], $4::text[]) o (address, status, reason)
               WHERE r.mail_id = $1 AND r.address = o.address AND (r.status = 'queued' OR o.status = 'sent')
               RETURNING r.address, r.status, r.reason""",
            mail.id,
            list(outcomes),
            [outcome.status for outcome in outcomes.values()],
            [outcome.reason for outcome in outcomes.values()],
        )
        failures = [f"{address}: {reason}" for address, status, reason in changed if status == DeliveryStatus.FAILED]
        if failures and is_news:
            await db.execute("UPDATE mails SET failed_at = $2, dismissed_at = NULL WHERE id = $1", mail.id, clock.now())
            await _tell_sender(runtime, db, mail, failures)


async def _tell_sender(runtime: Runtime, db: Transaction, mail: OutgoingMail, failures: list[str]) -> None:
    """If the sender has left, or may no longer see the record, those who may see it are told instead."""
    allowed = await emails_of_those_who_may(db, [mail.permission])
    sender = await db.fetchval("SELECT email FROM known_people WHERE id = $1", mail.person_id)
    if to := [sender] if sender in allowed else allowed:
        workspace = await tenant_of(db, runtime.settings)
        listed = "\n".join(failures)
        text = (
            f'The email "{mail.subject}" was not delivered to:\n\n{listed}\n\n'
            f"Check the address, and then send it again from this page:\n{workspace.address}{mail.path}\n"
        )
        await enqueue_mail(db, Mail(to, f"Not delivered: {mail.subject}", text))


async def _correct_sent_time(
    db: Transaction, sent_column: tuple[str, str], mail: OutgoingMail, sent_before: str | None
) -> None:
    """A record counts as sent only by a mail that reached someone, or may yet. `sent_before` is for the record
    whose earlier mail has no rows here, as in a workspace that came from an archive."""
    table, column = sent_column
    same_kind = "FROM mails m WHERE m.record_id = $1 AND m.kind = $2"
    stands = "EXISTS (SELECT FROM mail_recipients WHERE mail_id = m.id AND (status <> 'failed' OR reason = $6))"
    await db.execute(
        f"""UPDATE {table} SET {column} = greatest(
                (SELECT max(created_at) {same_kind} AND {stands}),
                (SELECT $5::timestamptz WHERE NOT EXISTS (SELECT {same_kind} AND created_at = $5))
            ) WHERE id = $1 AND {column} <= $4 AND NOT EXISTS (SELECT {same_kind} AND m.id = $3 AND {stands})""",
        mail.record_id,
        mail.kind,
        mail.id,
        mail.created_at,
        sent_before and datetime.fromisoformat(sent_before),
        NOT_DELIVERED,
    )
