"""Installing programs from conda-forge, once for all data folders."""

import asyncio
import hashlib
import os
import platform
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import site_cache_path, user_cache_path

from tradehall.embedded.locks import exclusively
from tradehall.problems import SetupProblem

if TYPE_CHECKING:
    from rattler import RepoDataRecord


@dataclass(frozen=True)
class Programs:
    name: str
    # File names and hashes for the commonest platform. The others are solved from the specifications.
    pins: Path
    specifications: list[str]
    title: str
    megabytes: int
    # What to do when they cannot be had.
    advice: str = "Check the network."


_SERVERS = Programs(
    "servers",
    Path(__file__).with_name("linux-64.txt"),
    ["postgresql 18.*", "valkey-server >=8"],
    "Postgres and Valkey",
    50,
    "Check the network, or set TRADEHALL_DATABASE_URL, TRADEHALL_DATABASE_OWNER_URL and TRADEHALL_REDIS_URL to use "
    "your own servers.",
)


def programs_folder(programs: Programs = _SERVERS) -> Path:
    """The folder that holds them: by default `postgres` and `valkey-server`."""
    # Postgres refuses to run as root, and the user that it runs as instead cannot read root's cache.
    cache = site_cache_path("tradehall") if os.geteuid() == 0 else user_cache_path("tradehall")
    prefix = cache / f"{programs.name}-{hashlib.sha256(programs.pins.read_bytes()).hexdigest()[:12]}"
    if not (prefix / "complete").exists():
        umask = os.umask(0o022)
        try:
            cache.mkdir(parents=True, exist_ok=True)
            with exclusively(cache / "install.lock"):
                if not (prefix / "complete").exists():
                    _install(programs, prefix, cache / "packages")
                    (prefix / "complete").touch()
        finally:
            os.umask(umask)
    return prefix / "bin"


def _install(programs: Programs, prefix: Path, downloads: Path) -> None:
    import rattler

    async def install() -> None:
        pinned = (sys.platform, platform.machine()) == ("linux", "x86_64")
        records = (
            _pinned(programs.pins)
            if pinned
            else await rattler.solve(
                ["conda-forge"], programs.specifications, virtual_packages=rattler.VirtualPackage.detect()
            )
        )
        await rattler.install(records, prefix, cache_dir=downloads, show_progress=sys.stderr.isatty())

    print(f"Downloading {programs.title} (about {programs.megabytes} MB, once)...", file=sys.stderr)
    try:
        asyncio.run(install())
    except Exception as error:
        raise SetupProblem(
            f"{programs.title} could not be installed from conda-forge: {error}. {programs.advice}"
        ) from error


def _pinned(pins: Path) -> list["RepoDataRecord"]:
    from rattler import BuildString, Channel, PackageRecord, RepoDataRecord

    channel = Channel("conda-forge").base_url
    records = []
    for line in pins.read_text().splitlines():
        path, sha256 = line.split()
        subdir, file_name = path.split("/")
        name, version, build = file_name.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
        package = PackageRecord(name, version, BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256))
        records.append(RepoDataRecord(package, file_name, f"{channel.rstrip('/')}/{path}", channel))
    return records
