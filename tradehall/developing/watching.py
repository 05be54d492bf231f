"""`tradehall app dev`: on each change, restart the app and put it in the sandbox, and print what happens there."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import typer
import watchfiles

from marketplace.catalogue.manifest import read_manifest
from services.base.refusals import Refusal
from tradehall.developing.app_process import AppProcess
from tradehall.developing.publisher_api import PublisherApi, load_manifest
from tradehall.problems import SetupProblem

# An app's own database or log must not restart it.
_SOURCE = (".py", ".js", ".mjs", ".cjs", ".ts", ".tsx", ".jsx", ".go", ".rb", ".php", ".rs", ".html", ".css")
_NOT_GENERATED = watchfiles.DefaultFilter()


class Watcher:
    def __init__(self, api: PublisherApi, manifest: Path, command: str, options: Mapping[str, Any]) -> None:
        self._api, self._manifest, self._options = api, manifest.resolve(), options
        self._app = AppProcess(command, manifest.parent) if command else None
        self._secrets: dict[str, str] = {}
        self._slug = ""
        # None until the first answer, which holds what happened before this command began.
        self._seen: set[str] | None = None
        self._last_problem = ""

    def run(self) -> None:
        """Until it is interrupted."""
        changes = watchfiles.watch(
            self._manifest.parent, watch_filter=self._is_source, yield_on_timeout=True, rust_timeout=1000
        )
        try:
            # The first step starts the watching, so that a file saved during the first build is noticed.
            for step, changed in enumerate(changes):
                try:
                    if changed or not step:
                        self._last_problem = ""
                        self._build()
                    if self._slug:
                        self._print_activity()
                except (SetupProblem, Refusal) as problem:
                    self._complain(problem.message if isinstance(problem, Refusal) else str(problem))
        finally:
            if self._app:
                self._app.stop()

    def _is_source(self, change: watchfiles.Change, path: str) -> bool:
        inside = str(Path(path).relative_to(self._manifest.parent))
        return path == str(self._manifest) or (path.endswith(_SOURCE) and _NOT_GENERATED(change, inside))

    def _build(self) -> None:
        manifest = read_manifest(given := load_manifest(self._manifest))
        self._restart(manifest.url)
        build = self._api.ask("builds", "installed", {"manifest": given, **self._options})
        secrets = {f"TRADEHALL_{name.upper()}": value for name, value in build["secrets"].items()}
        if secrets != self._secrets:
            self._secrets = secrets
            if not self._app:
                typer.echo("Start the app with these, which work only for builds:")
                typer.echo("\n".join(f"  {name}={value}" for name, value in secrets.items()))
            self._restart(manifest.url)
        self._slug = manifest.slug
        self._print_activity()
        for note in build["report"]["notes"]:
            typer.echo(f"Note: {note}")
        typer.secho(f"{manifest.slug} {build['installed']} is in your sandbox: {build['page']}", fg="green")

    def _restart(self, url: str) -> None:
        if self._app:
            self._app.restart(url, self._secrets | {"TRADEHALL_SERVER": self._api.server})

    def _print_activity(self) -> None:
        happenings = self._api.ask(f"builds/{self._slug}/activity", "items")["items"]
        for each in happenings:
            if self._seen is not None and each["key"] not in self._seen:
                at = datetime.fromisoformat(each["at"]).astimezone()
                line = f"{at:%H:%M:%S}  {each['kind']:8}  {each['name']}  {each['outcome']}  {each['detail']}"
                # A record's text must not send commands to the terminal.
                typer.echo("".join(letter if letter.isprintable() else " " for letter in line))
        self._seen = {each["key"] for each in happenings}

    def _complain(self, problem: str) -> None:
        if problem != self._last_problem:
            typer.secho(f"{problem}\nSave a file to try again, or press Ctrl-C to stop.", fg="red", err=True)
        self._last_problem = problem
