"""A whole installation in one file: the database, the secret keys that wrap what is in it, and saved mail.

The database streams through in both directions, so neither memory nor scratch space grows with it.
"""

import asyncio
import io
import json
import os
import re
import shutil
import subprocess
import tarfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from urllib.parse import unquote, urlsplit

from services.audit.keys import AUDIT_KEYS
from services.base.settings import FromEnvironment, Settings
from services.base.vault import Vault
from services.db.database import plain_url
from tradehall.embedded.programs import programs_folder
from tradehall.files import private_file
from tradehall.migrate import as_owner
from tradehall.problems import SetupProblem

FORMAT = "tradehall-backup/1"
_MANIFEST, _DATABASE = "manifest.json", "database.dump"
# What else in the data folder is worth keeping. The rest belongs to the servers that run there.
_KEPT = ("mail/*.eml", "demo*")
# What would tie a dump to its owner's name, or to Postgres 17 and later.
_PORTABLE = (
    (re.compile(rb"^(CREATE POLICY owner ON \S+ TO ).+( USING \(true\);)$"), rb"\1CURRENT_USER\2"),
    (re.compile(rb"^(ALTER DEFAULT PRIVILEGES) FOR ROLE .+?( (?:IN SCHEMA|REVOKE|GRANT) )"), rb"\1\2"),
    (re.compile(rb"^SET transaction_timeout = 0;$"), b""),
)


class BackupSettings(FromEnvironment):
    # A folder with pg_dump, pg_restore and psql. By default those of the embedded server, downloaded if need be.
    postgres_programs: Path | None = None


def write_backup(settings: Settings, target: IO[bytes]) -> None:
    """The database is read as one snapshot, so the service can keep running. The target must be seekable."""
    keys = asyncio.run(_keys_needed(settings))
    entry = _entry(_DATABASE, 0)
    # The size is known only afterwards. In this format a header is one block, however large that is.
    target.write(entry.tobuf(tarfile.GNU_FORMAT))
    # The owner's own policy shows it every row.
    with _program(settings, "pg_dump", "--format=custom", "--enable-row-security") as (_, dump):
        shutil.copyfileobj(dump, target)
    entry.size = target.tell() - tarfile.BLOCKSIZE
    target.write(bytes(-entry.size % tarfile.BLOCKSIZE))
    target.seek(0)
    target.write(entry.tobuf(tarfile.GNU_FORMAT))
    target.seek(0, os.SEEK_END)
    # Asked again, since a change of key may have begun meanwhile.
    old = (keys | asyncio.run(_keys_needed(settings))) - {settings.secret_key}
    with tarfile.open(fileobj=target, mode="w") as archive:
        for path in (path for pattern in _KEPT for path in settings.home.glob(pattern) if path.is_file()):
            with suppress(FileNotFoundError):
                archive.add(path, str(path.relative_to(settings.home)))
        # Last, so that a file that was cut short has none.
        manifest = json.dumps({"format": FORMAT, "secret_key": settings.secret_key, "old_secret_keys": sorted(old)})
        archive.addfile(_entry(_MANIFEST, len(manifest)), io.BytesIO(manifest.encode()))


async def note_backup(settings: Settings) -> None:
    """For `tradehall doctor`. A database that is about to be migrated may have nowhere to note it."""
    async with as_owner(settings) as connection:
        if (await connection.exec_driver_sql("SELECT to_regclass('backups')")).scalar():
            await connection.exec_driver_sql("INSERT INTO backups DEFAULT VALUES")


def secret_keys_in(backup: Path) -> list[str]:
    """The one that was current comes first."""
    try:
        with tarfile.open(backup) as archive:
            archive.getmember(_DATABASE)
            manifest = json.load(archive.extractfile(_MANIFEST) or io.BytesIO())
        if manifest["format"] != FORMAT:
            raise SetupProblem(f"{backup} was written by a later release. Upgrade Tradehall to restore it.")
        return [manifest["secret_key"], *manifest.get("old_secret_keys", ())]
    except (KeyError, TypeError, ValueError, tarfile.TarError) as error:
        raise SetupProblem(f"{backup} is not a whole Tradehall backup.") from error


def read_backup(settings: Settings, backup: Path) -> None:
    """Into an empty database, whole or not at all."""
    with tarfile.open(backup) as archive:
        with _program(settings, "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", f"--output={os.devnull}", "-q") as (
            session,
            _,
        ):
            session.write(b"BEGIN;\n")
            with (
                ThreadPoolExecutor(1) as feeder,
                _program(None, "pg_restore", "--no-owner", "--no-comments", "--file=-") as (dump, script),
            ):
                feeder.submit(_feed, archive.extractfile(_DATABASE) or io.BytesIO(), dump)
                session.writelines(_portable(script))
            # Reached only once the whole dump has been read. Without statistics, the first queries would crawl.
            session.write(b"SET client_min_messages = error;\nANALYZE;\nCOMMIT;\n")
        for member in archive:
            path = Path(member.name)
            is_inside = len(path.parts) <= 2 and not path.is_absolute() and ".." not in path.parts
            if is_inside and member.isfile() and any(map(path.match, _KEPT)):
                _copy(archive, member, settings.home / path)


async def _keys_needed(settings: Settings) -> set[str]:
    """A backup with the wrong key would seem whole until the day that it was needed."""
    vault = Vault(*settings.secret_keys)
    async with as_owner(settings) as connection:
        sealed = (await connection.exec_driver_sql("SELECT sealed_private FROM audit_keys")).scalars()
        needed = {vault.sealed_by(AUDIT_KEYS.purpose, value) for value in sealed}
        if (await connection.exec_driver_sql("SELECT to_regclass('secret_keys')")).scalar():
            needed.update((await connection.exec_driver_sql("SELECT id FROM secret_keys")).scalars())
    if not needed <= set(vault.ids):
        raise SetupProblem(
            "This database needs a secret key that is not set here, so the backup could not be restored. Set "
            "TRADEHALL_SECRET_KEY and TRADEHALL_OLD_SECRET_KEYS as the servers have them."
        )
    return {key for key in settings.secret_keys if Vault(key).ids[0] in needed}


def _portable(script: Iterable[bytes]) -> Iterator[bytes]:
    in_data = False
    for line in script:
        if in_data:
            in_data = line != b"\\.\n"
        elif line.startswith(b"COPY ") and line.endswith(b" FROM stdin;\n"):
            in_data = True
        else:
            for pattern, replacement in _PORTABLE:
                line = pattern.sub(replacement, line)
        yield line


def _entry(name: str, size: int) -> tarfile.TarInfo:
    entry = tarfile.TarInfo(name)
    entry.size, entry.mode, entry.mtime = size, 0o600, int(time.time())
    return entry


def _feed(source: IO[bytes], pipe: IO[bytes]) -> None:
    # If this fails, the reader finds its input cut short and says so.
    with pipe:
        shutil.copyfileobj(source, pipe)


def _copy(archive: tarfile.TarFile, member: tarfile.TarInfo, target: Path) -> None:
    try:
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SetupProblem(f"The database is restored, but saved mail cannot be written: {error}.") from error
    with private_file(target) as output:
        shutil.copyfileobj(archive.extractfile(member) or io.BytesIO(), output)


@contextmanager
def _program(database: Settings | None, name: str, *arguments: str) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The standard input and output of one of Postgres's programs, connected as the owner if given settings."""
    command, environment = [str((BackupSettings().postgres_programs or programs_folder()) / name), *arguments], {}
    if database:
        url = urlsplit(plain_url(database.database_owner_url))
        # The password goes in the environment, to keep it out of the process list.
        host = url.netloc.rpartition("@")[2]
        public = url._replace(netloc=f"{url.username}@{host}" if url.username else host).geturl()
        environment = {"PGPASSWORD": unquote(url.password)} if url.password else {}
        command += ["--no-password", f"--dbname={public}"]
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(command, env=os.environ | environment, stdin=pipe, stdout=pipe, stderr=pipe)
    except OSError as error:
        raise SetupProblem(f"{command[0]} cannot be run: {error.strerror}. See TRADEHALL_POSTGRES_PROGRAMS.") from error
    assert process.stdin
    assert process.stdout
    assert process.stderr
    with ThreadPoolExecutor(1) as reader:
        errors = reader.submit(process.stderr.read)
        try:
            yield process.stdin, process.stdout
        except BaseException as error:
            # A program that has stopped reading has failed, and its own words say more than the broken pipe.
            if not (isinstance(error, BrokenPipeError) and name == "psql"):
                process.kill()
                raise
        finally:
            with suppress(BrokenPipeError):
                process.stdin.close()
            process.stdout.close()
            process.wait()
    with process.stderr:
        if process.returncode:
            raise SetupProblem(f"{name} failed, and nothing was changed: {errors.result().decode().strip()}")
