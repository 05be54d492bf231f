"""Which files are taken."""

import base64
import binascii
import re
import unicodedata

from pydantic import Field

from services.base.refusals import InvalidInput, TooLarge
from services.base.settings import FromEnvironment

MAX_MEGABYTES = 10
MAX_BYTES = MAX_MEGABYTES * 2**20
MAX_FILES = 25
_OFFICE = "application/vnd.openxmlformats-officedocument"
# Nothing that a browser or a desktop runs when it is opened. The type served comes from here, never from the sender.
MEDIA_TYPES = {
    "pdf": "application/pdf",
    "png": "image/png",
    "jpg": "image/jpeg",
    "jpeg": "image/jpeg",
    "gif": "image/gif",
    "webp": "image/webp",
    "heic": "image/heic",
    "tif": "image/tiff",
    "tiff": "image/tiff",
    "txt": "text/plain",
    "csv": "text/csv",
    # An e-invoice. As XML it could carry a script, so it is never served as XML.
    "xml": "application/octet-stream",
    "eml": "message/rfc822",
    "docx": f"{_OFFICE}.wordprocessingml.document",
    "xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    "odt": "application/vnd.oasis.opendocument.text",
    "ods": "application/vnd.oasis.opendocument.spreadsheet",
}


class AttachmentSettings(FromEnvironment):
    attachment_megabytes: int = Field(2000, ge=0, description="The room for files in each workspace.")


def media_type_of(filename: str) -> str | None:
    stem, _, ending = filename.rpartition(".")
    return MEDIA_TYPES.get(ending.lower()) if stem else None


def plain_name(given: str) -> str:
    """Without a folder, or the invisible characters that can disguise a name's ending."""
    return "".join(c for c in re.split(r"[/\\]", given)[-1] if not unicodedata.category(c).startswith("C")).strip()


def clean_name(given: str) -> str:
    if media_type_of(name := plain_name(given)) is None:
        raise InvalidInput.at("filename", f"A file's name must end in one of: {', '.join(MEDIA_TYPES)}.")
    return name


def decode(content_base64: str) -> bytes:
    try:
        content = base64.b64decode("".join(content_base64.split()), validate=True)
    except (binascii.Error, ValueError):
        raise InvalidInput.at(
            "content_base64", "This is not base64. Encode the file's bytes, and only those."
        ) from None
    if len(content) > MAX_BYTES:
        raise TooLarge.at("content_base64", f"A file may be {MAX_MEGABYTES} MB at most. Make it smaller, or split it.")
    if not content:
        raise InvalidInput.at("content_base64", "The file is empty.")
    return content
