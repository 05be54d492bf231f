"""The programs that read the files in infra/."""

import os
import subprocess
from pathlib import Path

import pytest

from tradehall.embedded.programs import Programs, programs_folder

_PROGRAMS = Programs(
    "infra",
    Path(__file__).with_name("linux-64.txt"),
    ["caddy", "docker-compose", "etcd", "kubernetes-helm", "kubernetes-server"],
    "Helm, Compose, Caddy and Kubernetes' API server",
    120,
)


@pytest.fixture(scope="session")
def programs():
    return programs_folder(_PROGRAMS)


@pytest.fixture(scope="session")
def run(programs, tmp_path_factory):
    """Runs one in infra/, with a home of its own, so that it knows none of this user's clusters or settings."""
    clean = {"PATH": os.defpath, "HOME": str(tmp_path_factory.mktemp("home"))}

    def run(program, *arguments, fails=False, **variables):
        done = subprocess.run(
            [programs / program, *arguments],
            cwd=Path(__file__).parents[2] / "infra",
            env=clean | variables,
            capture_output=True,
            text=True,
        )
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stderr if fails else done.stdout

    return run
