"""Logs: lines for a terminal, JSON for anything else. Libraries' messages go the same way, and secrets are hidden."""

import logging
import os
import re
import sys

import structlog
from structlog.typing import EventDict, Processor

from services.base.ids import hide_secrets

_URL_PASSWORD = re.compile(r"(://[^\s/:@]*:)[^\s/]+@")
_SECRET_SETTING = re.compile(r"TRADEHALL_\w*(SECRET|KEY)\w*")


def configure_logs() -> None:
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        # A plain traceback: the richer ones print local variables, which hold secrets.
        structlog.processors.format_exc_info,
        _WithoutSecrets(),
        structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer(),
    ]
    structlog.configure(
        processors=shared,
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        # One write for each line, so that the lines of several workers do not mix.
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    formatter = structlog.stdlib.ProcessorFormatter
    handler = logging.StreamHandler()
    handler.setFormatter(
        formatter(processors=[structlog.stdlib.add_logger_name, formatter.remove_processors_meta, *shared])
    )
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)


class _WithoutSecrets:
    """Our own lines name none, but the text of an error can quote anything."""

    def __init__(self) -> None:
        values = (value for name, value in os.environ.items() if _SECRET_SETTING.fullmatch(name))
        self._secrets = [secret.strip() for value in values for secret in value.split(",") if len(secret.strip()) >= 8]

    def __call__(self, _logger: object, _method: str, line: EventDict) -> EventDict:
        return {name: self._hide(value) if isinstance(value, str) else value for name, value in line.items()}

    def _hide(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return hide_secrets(_URL_PASSWORD.sub(r"\1[secret]@", text).encode(errors="replace")).decode()
