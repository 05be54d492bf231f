"""`tradehall app new`: a working app, with its manifest and a test."""

import json
import re
from pathlib import Path
from string import Template

from marketplace.catalogue.manifest import MAX_TOOL_NAME, read_manifest
from services.base.refusals import InvalidInput

_FILES = Path(__file__).with_name("files")
_MAX_SLUG = MAX_TOOL_NAME - len("_showCustomer")


def write_starter(folder: Path) -> str:
    """Returns the app's slug, which is made from the folder's name. Nothing that exists is overwritten."""
    words = re.findall(r"[a-z0-9]+", folder.resolve().name.lower())
    slug = "-".join(words)[:_MAX_SLUG].rstrip("-") or "my-app"
    values = {"slug": slug, "name": slug.replace("-", " ").capitalize(), "prefix": slug.replace("-", "_")}
    files = {file.stem: Template(file.read_text("utf-8")).substitute(values) for file in _FILES.glob("*.template")}
    read_manifest(json.loads(files["tradehall-app.json"]))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if taken := [name for name in files if (folder / name).exists()]:
            raise InvalidInput(f"{folder} already has {', '.join(sorted(taken))}. Name a new folder.")
        for name, text in files.items():
            (folder / name).write_text(text, "utf-8")
    except OSError as error:
        raise InvalidInput(f"{folder} cannot be written: {error.strerror}.") from None
    return slug
