"""Mail: sent by SMTP, or saved under the data folder when no server is set."""

import asyncio
from dataclasses import asdict, dataclass, field
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import format_datetime, parseaddr
from pathlib import Path
from urllib.parse import unquote, urlsplit
from uuid import UUID

import aiosmtplib

from services.base import clock
from services.base.settings import Settings
from services.db.transaction import Transaction
from services.outbox.queue import enqueue

MAIL_JOB = "mail"
NOT_DELIVERED = (
    "Not delivered: no mail server is set (TRADEHALL_SMTP_URL). It is saved in the data folder, under mail/."
)


@dataclass(frozen=True, slots=True)
class Mail:
    to: list[str]
    subject: str
    text: str
    sender_name: str = "Tradehall"
    reply_to: str | None = None
    # PDFs by file name. They do not go through the outbox: the job that sends them makes them.
    pdfs: dict[str, bytes] = field(default_factory=dict)


async def enqueue_mail(db: Transaction, mail: Mail) -> None:
    await enqueue(db, MAIL_JOB, asdict(mail))


async def deliver(settings: Settings, mail: Mail, job_id: UUID) -> None:
    """The job's id is the Message-ID, so a recipient's server can drop a repeat."""
    message = _compose(settings, mail, job_id)
    if not settings.smtp_url:
        await asyncio.to_thread(_save, settings.home / "mail" / f"{job_id}.eml", message)
        return
    async with smtp_client(settings, timeout=30) as client:
        await client.send_message(message)


def smtp_client(settings: Settings, timeout: float) -> aiosmtplib.SMTP:
    """Entering it connects and signs in."""
    server = urlsplit(settings.smtp_url)
    return aiosmtplib.SMTP(
        hostname=server.hostname,
        port=server.port,
        username=server.username and unquote(server.username),
        password=server.password and unquote(server.password),
        use_tls=server.scheme == "smtps",
        # A password never crosses the network in the clear; without one, TLS is used if offered.
        start_tls=True if server.scheme == "smtp" and server.password else None,
        timeout=timeout,
    )


def _compose(settings: Settings, mail: Mail, job_id: UUID) -> EmailMessage:
    sender = parseaddr(settings.mail_from)[1]
    message = EmailMessage()
    message["From"] = Address(_one_line(mail.sender_name), addr_spec=sender)
    message["To"] = ", ".join(mail.to)
    message["Subject"] = _one_line(mail.subject)
    message["Date"] = format_datetime(clock.now())
    message["Message-ID"] = f"<{job_id}@{sender.rpartition('@')[2]}>"
    if mail.reply_to:
        message["Reply-To"] = mail.reply_to
    message.set_content(mail.text)
    for name, content in mail.pdfs.items():
        message.add_attachment(content, maintype="application", subtype="pdf", filename=_one_line(name))
    return message


def _one_line(text: str) -> str:
    # The mail library would decode "=?" as an encoded word, which can hold a line break.
    return " ".join(text.replace("=?", "= ?").split())


def _save(path: Path, message: EmailMessage) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = path.with_suffix(".part")
    partial.write_bytes(message.as_bytes())
    partial.replace(path)
