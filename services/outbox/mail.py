"""Mail: sent by SMTP, or saved under the data folder when no server is set."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import format_datetime, parseaddr
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

import structlog
from email_validator import EmailNotValidError, validate_email

from services.base import clock, metrics
from services.base.settings import Settings
from services.db.transaction import Transaction
from services.outbox.queue import enqueue
from services.outbox.smtp import DeliveryStatus, Outcome, hand_over

log = structlog.get_logger()
MAIL_JOB = "mail"
NOT_DELIVERED = (
    "Not delivered: no mail server is set (TRADEHALL_SMTP_URL). It is saved in the data folder, under mail/."
)


class Enclosure(NamedTuple):
    filename: str
    media_type: str
    content: bytes


@dataclass(frozen=True, slots=True)
class Mail:
    to: list[str]
    subject: str
    text: str
    sender_name: str = "Tradehall"
    reply_to: str | None = None
    # PDFs by file name. They do not go through the outbox: the job that sends them makes them.
    pdfs: dict[str, bytes] = field(default_factory=dict)
    cc: Sequence[str] = ()
    enclosures: Sequence[Enclosure] = ()


class MailDelayed(Exception):
    """The mail server has not taken the mail for these recipients yet, so its job must be tried again."""

    def __init__(self, reason: str | None, waiting: Sequence[str] = ()) -> None:
        super().__init__(reason)
        self.waiting = list(waiting)


async def enqueue_mail(db: Transaction, mail: Mail) -> None:
    """For a notice to members. Mail to an outsider goes through `workspaces.mail.queueing.queue_mail`."""
    await enqueue(db, MAIL_JOB, asdict(mail))


async def deliver(settings: Settings, mail: Mail, job_id: UUID) -> None:
    """For mail that has no record on which to show a failure. A recipient who is refused for good is only logged."""
    outcomes = await attempt_delivery(settings, mail, job_id, mail.to)
    if waiting := [address for address, outcome in outcomes.items() if outcome.status is DeliveryStatus.QUEUED]:
        first = outcomes[waiting[0]]
        raise MailDelayed(first.detail or first.reason, waiting)


async def attempt_delivery(
    settings: Settings, mail: Mail, mail_id: UUID, recipients: Sequence[str]
) -> dict[str, Outcome]:
    """Every attempt has the same Message-ID, so that a recipient's server can drop a repeat."""
    message = _compose(settings, mail, mail_id)
    if not settings.smtp_url:
        await asyncio.to_thread(_save, settings.home / "mail" / f"{mail_id}.eml", message)
        return dict.fromkeys(recipients, Outcome(DeliveryStatus.FAILED, NOT_DELIVERED))
    envelope = {address: _with_ascii_domain(address) for address in recipients}
    answers = await hand_over(settings, message, list(envelope.values()))
    outcomes = {address: answers[sent_as] for address, sent_as in envelope.items()}
    for outcome in outcomes.values():
        metrics.mail_recipients.labels(outcome.status).inc()
        if outcome.status is DeliveryStatus.FAILED:
            log.warning("The mail server refused a recipient", mail_id=str(mail_id), reason=outcome.reason)
    return outcomes


def _compose(settings: Settings, mail: Mail, mail_id: UUID) -> EmailMessage:
    sender = parseaddr(settings.mail_from)[1]
    message = EmailMessage()
    message["From"] = Address(_one_line(mail.sender_name), addr_spec=sender)
    message["To"] = ", ".join(map(_with_ascii_domain, mail.to))
    if mail.cc:
        message["Cc"] = ", ".join(map(_with_ascii_domain, mail.cc))
    message["Subject"] = _one_line(mail.subject)
    message["Date"] = format_datetime(clock.now())
    message["Message-ID"] = f"<{mail_id}@{sender.rpartition('@')[2]}>"
    if mail.reply_to:
        message["Reply-To"] = _with_ascii_domain(mail.reply_to)
    message.set_content(mail.text)
    for name, content in mail.pdfs.items():
        message.add_attachment(content, maintype="application", subtype="pdf", filename=_one_line(name))
    for name, media_type, content in mail.enclosures:
        # A part of the type message/* may not be in base64 (RFC 2046), so a saved mail goes as plain bytes.
        maintype, subtype = ("application/octet-stream" if media_type.startswith("message/") else media_type).split("/")
        message.add_attachment(content, maintype=maintype, subtype=subtype, filename=_one_line(name))
    return message


def _with_ascii_domain(address: str) -> str:
    """Every mail server takes a domain such as bücher.example in its ASCII form, and many take no other."""
    if not address.isascii():
        with suppress(EmailNotValidError):  # The validator refuses private domains.
            return validate_email(address, check_deliverability=False).ascii_email or address
    return address


def _one_line(text: str) -> str:
    # The mail library would decode "=?" as an encoded word, which can hold a line break.
    return " ".join(text.replace("=?", "= ?").split())


def _save(path: Path, message: EmailMessage) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = path.with_suffix(".part")
    partial.write_bytes(message.as_bytes())
    partial.replace(path)
