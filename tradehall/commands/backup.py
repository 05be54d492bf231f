"""Backing up and restoring a whole installation."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from tradehall.console import AsJson, show
from tradehall.problems import SetupProblem

commands = typer.Typer()


@commands.command()
def backup(file: Annotated[Path, typer.Argument(dir_okay=False)], as_json: AsJson = False) -> None:
    """Write everything, the secret key included, to one file. Keep it as you would keep that key."""
    from services.base.settings import Settings
    from tradehall.backup import note_backup, write_backup
    from tradehall.files import private_file
    from tradehall.home import open_home
    from tradehall.migrate import is_empty

    with open_home(Settings()) as home:
        if asyncio.run(is_empty(home.settings)):
            raise SetupProblem("There is nothing to back up: the database is empty. Is TRADEHALL_HOME right?")
        with private_file(file) as target:
            write_backup(home.settings, target)
        asyncio.run(note_backup(home.settings))
    show({"file": str(file), "bytes": file.stat().st_size}, as_json)


@commands.command()
def restore(file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)], as_json: AsJson = False) -> None:
    """Restore a backup into a new data folder or an empty database, and migrate it."""
    from services.base.settings import Settings
    from tradehall.backup import read_backup, secret_keys_in
    from tradehall.home import keep_secret_keys, keys_served_with, open_home
    from tradehall.migrate import is_empty, migrate

    given, keys = Settings(), secret_keys_in(file)
    if given.secret_key and not set(keys) <= set(given.secret_keys):
        raise SetupProblem(
            "This backup needs a key that is neither TRADEHALL_SECRET_KEY nor in TRADEHALL_OLD_SECRET_KEYS. "
            f"To see its keys: tar -xOf {file} manifest.json"
        )
    if not given.secret_key and given.database_url and (given.home / "postgres").exists():
        raise SetupProblem(
            f"{given.home} has a database of its own, whose key the backup's would replace. Set TRADEHALL_SECRET_KEY, "
            "or another TRADEHALL_HOME."
        )
    with open_home(given) as home:
        if not asyncio.run(is_empty(home.settings)):
            raise SetupProblem("This database is in use. Restore into a new TRADEHALL_HOME or an empty database.")
        if not given.secret_key:
            if not set(keys_served_with(given.home)) <= set(keys):
                raise SetupProblem(
                    f"{given.home} has served a database with a key of its own, which the backup's would replace. "
                    "Set TRADEHALL_SECRET_KEY, or another TRADEHALL_HOME."
                )
            keep_secret_keys(given.home, keys)
        asyncio.run(migrate(home.settings, roles_only=True))
        read_backup(home.settings, file)
        asyncio.run(migrate(home.settings))
    show({"restored": str(file), "home": str(given.home)}, as_json)
