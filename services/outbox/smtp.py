"""Handing a message to the mail server, and reading its answer for each recipient."""

from collections.abc import Sequence
from dataclasses import dataclass
from email.message import EmailMessage
from enum import StrEnum
from urllib.parse import unquote, urlsplit

import aiosmtplib

from services.base.settings import Settings

# "Authentication required" (RFC 4954) is about the operator's settings, not about the mail, so the mail waits.
_SIGN_IN_FIRST = 530
_LONGEST_ANSWER = 300


class DeliveryStatus(StrEnum):
    QUEUED = "queued"
    SENT = "sent"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Outcome:
    status: DeliveryStatus
    # For the sender to read.
    reason: str | None = None
    # For the operator alone, since it can name the mail server.
    detail: str | None = None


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


async def hand_over(settings: Settings, message: EmailMessage, recipients: Sequence[str]) -> dict[str, Outcome]:
    """A recipient stays queued after a 4xx answer, or if the server cannot be reached or signed in to."""
    outcomes: dict[str, Outcome] = {}
    try:
        async with smtp_client(settings, timeout=30) as client:
            outcomes = await _send(client, message, recipients)
    except (aiosmtplib.SMTPException, OSError) as error:
        refused = isinstance(error, aiosmtplib.SMTPAuthenticationError)
        reason = f"The mail server {'did not accept the password' if refused else 'could not be reached'}."
        return outcomes or dict.fromkeys(recipients, Outcome(DeliveryStatus.QUEUED, reason, repr(error)))
    return outcomes


async def _send(client: aiosmtplib.SMTP, message: EmailMessage, recipients: Sequence[str]) -> dict[str, Outcome]:
    others = Outcome(DeliveryStatus.SENT)
    try:
        # A refusal of only some recipients is returned, not raised.
        answers, _ = await client.send_message(message, recipients=recipients)
        refused = {address: _outcome_of(*answer) for address, answer in answers.items()}
    except aiosmtplib.SMTPRecipientsRefused as error:
        refused = {each.recipient: _outcome_of(each.code, each.message) for each in error.recipients}
    except aiosmtplib.SMTPRecipientRefused as error:
        refused = {error.recipient: _outcome_of(error.code, error.message)}
        others = Outcome(DeliveryStatus.QUEUED, "The mail server closed the connection.")
    except aiosmtplib.SMTPResponseException as error:
        refused, others = {}, _outcome_of(error.code, error.message)
    except aiosmtplib.SMTPNotSupported:
        plain = [address for address in recipients if address.isascii()]
        unsupported = Outcome(DeliveryStatus.FAILED, "The mail server takes only addresses in plain English letters.")
        if not plain or len(plain) == len(recipients):
            return dict.fromkeys(recipients, unsupported)
        message.replace_header("To", ", ".join(plain))
        del message["Cc"]
        return dict.fromkeys(recipients, unsupported) | await _send(client, message, plain)
    return {address: refused.get(address, others) for address in recipients}


def _outcome_of(code: int, answer: str) -> Outcome:
    # Postgres stores neither a NUL nor the surrogate that stands for a byte which is not UTF-8.
    said = "".join(filter(str.isprintable, " ".join(answer.split())))[:_LONGEST_ANSWER]
    if code >= 500 and code != _SIGN_IN_FIRST:
        return Outcome(DeliveryStatus.FAILED, f"The mail server refused it: {code} {said}")
    return Outcome(DeliveryStatus.QUEUED, f"The mail server put it off: {code} {said}")
