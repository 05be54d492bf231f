"""A developer's loop, and the operator's review."""

from __future__ import annotations

import asyncio
import shlex
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tradehall.console import AsJson, show, with_runtime, with_transaction
from tradehall.problems import SetupProblem

if TYPE_CHECKING:
    from marketplace.catalogue.manifest import Manifest
    from marketplace.publishing.publish import Report
    from services.base.settings import Settings
    from services.tools.runtime import Runtime

commands = typer.Typer()
commands.add_typer(app := typer.Typer(help="Apps: develop, publish and review.", no_args_is_help=True), name="app")

ManifestPath = Annotated[Path, typer.Argument(exists=True, help="A tradehall-app.json, or the folder that holds one.")]
AppSlug = Annotated[str, typer.Argument(help="The app's slug.")]
Reason = Annotated[str, typer.Option(help="Why. The developer will read it.")]
Server = Annotated[str | None, typer.Option(envvar="TRADEHALL_SERVER", help="The installation's URL.")]
Token = Annotated[
    str, typer.Option(envvar="TRADEHALL_PUBLISHER_TOKEN", help="From the developer portal.", show_default=False)
]
Headers = Annotated[
    list[str] | None,
    typer.Option("--header", help="'Name: value', for a server that wants a key to list its tools. It is not kept."),
]
MayRun = Annotated[
    list[str] | None,
    typer.Option(
        metavar="TOOL",
        help="Let the test of tenancy call this tool though it changes data. If your server fails the test, "
        "the tool really runs, with made-up arguments.",
    ),
]
_OPERATOR = "the operator's command line"


@dataclass(frozen=True, slots=True)
class _Submission:
    manifest: Any
    headers: dict[str, str]
    may_run: list[str]
    check_only: bool


@app.command()
def new(folder: Annotated[Path, typer.Argument(help="Where to write it. The app's slug comes from its name.")]) -> None:
    """Write a working app on the official SDK, with its manifest and a test."""
    from marketplace.starter import write_starter

    typer.echo(f"Wrote the app {write_starter(folder)} in {folder}. Its README.md says how to run and publish it.")


@app.command()
def dev(
    manifest: ManifestPath = Path(),
    server: Server = None,
    token: Token = "",
    run: Annotated[
        str | None,
        typer.Option(help='The command that starts your server, or "" if you run it. By default it runs app.py.'),
    ] = None,
    setting: Annotated[list[str] | None, typer.Option(help="'name=value', for one of the app's settings.")] = None,
    header: Headers = None,
    may_run: MayRun = None,
) -> None:
    """Run the app, put it in your sandbox whenever a file changes, and print its calls and events there."""
    from tradehall.developing.publisher_api import MANIFEST, PublisherApi
    from tradehall.developing.watching import Watcher

    file = manifest / MANIFEST if manifest.is_dir() else manifest
    _read(file)
    if not server:
        raise SetupProblem("Give the installation's URL with --server, or in TRADEHALL_SERVER.")
    if run is None:
        run = shlex.join([sys.executable, "app.py"]) if file.with_name("app.py").exists() else ""
    settings = {name: value for name, _, value in (pair.partition("=") for pair in setting or ())}
    options = {"headers": _headers(header), "may_run": may_run or [], "settings": settings}
    with suppress(KeyboardInterrupt):
        Watcher(PublisherApi(server, token), file, run, options).run()


@app.command()
def check(
    manifest: ManifestPath,
    server: Server = None,
    token: Token = "",
    header: Headers = None,
    may_run: MayRun = None,
    as_json: AsJson = False,
) -> None:
    """Check a manifest against its running server. With --server, also that it could be published there.

    To test the manifest's tenancy, it calls the tools that only read.
    """
    sent = _Submission(_read(manifest), _headers(header), may_run or [], check_only=True)
    report = _submit(server, token, sent) if server else asyncio.run(_check_here(sent))
    _tell(report, "has no problems", as_json)


@app.command("publish")
def publish_version(
    manifest: ManifestPath,
    server: Server = None,
    token: Token = "",
    email: Annotated[str | None, typer.Option("--as", help="For the operator: the publisher, made if need be.")] = None,
    header: Headers = None,
    may_run: MayRun = None,
    as_json: AsJson = False,
) -> None:
    """Freeze a version, with its tools as the server describes them now, and send it for review.

    To test the manifest's tenancy, it calls the tools that only read.
    """
    from marketplace.publishing.publish import publish
    from marketplace.publishing.publishers import ensure_publisher

    sent = _Submission(_read(manifest), _headers(header), may_run or [], check_only=False)

    async def work(runtime: Runtime) -> Report:
        async with runtime.database.transaction() as db:
            publisher = await ensure_publisher(db, email or "")
        return await publish(runtime, publisher, sent.manifest, sent.headers, may_run=sent.may_run)

    if not email and not server:
        raise SetupProblem("Give --server and --token, or as the operator --as EMAIL.")
    report = with_runtime(work) if email or not server else _submit(server, token, sent)
    _tell(report, "is published. Until it is approved, it installs only in workspaces that its publisher owns", as_json)


@app.command("add-example")
def add_example_app(
    slug: Annotated[str, typer.Argument(help="shop-orders, bank-feed, timesheets or checker.")],
    url: Annotated[str, typer.Option(help="Where you run it, such as https://shop-orders.example.com.")],
    email: Annotated[str, typer.Option("--as", help="The publisher, made if need be.")],
    secret_file: Annotated[Path | None, typer.Option(help="Write its events secret here, and do not print it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Publish and approve one of the apps that come with Tradehall. Start it first."""
    from tradehall.example_apps import add_example, write_secret

    listed = with_runtime(lambda runtime: add_example(runtime, slug, url, email))
    if secret_file:
        write_secret(secret_file, listed.pop("events_secret"))
    show(listed, as_json)


@app.command()
def sign_in(manifest: ManifestPath) -> None:
    """Sign in to your own server, if it asks for OAuth, and print a header to give to --header."""
    import webbrowser

    from marketplace.catalogue.manifest import read_manifest
    from marketplace.publishing.own_token import own_token

    def open_page(url: str) -> None:
        typer.echo(f"Sign in at {url}", err=True)
        webbrowser.open(url)

    given = read_manifest(_read(manifest))
    typer.echo(f"Authorization: Bearer {asyncio.run(own_token(_reaching(given), given, open_page))}")


@app.command()
def approve(slug: AppSlug, version: str, as_json: AsJson = False) -> None:
    """Pass a version through review, so that any workspace can install it."""
    from marketplace.publishing import review

    check = with_transaction(lambda db, _: review.approve(db, slug, version, _OPERATOR)).tenancy_check
    show({"slug": slug, "version": version, "review": "approved"}, as_json)
    if check and check.warning:
        typer.echo(f"Note: tenancy: {check.warning}", err=True)


@app.command()
def reject(slug: AppSlug, version: str, reason: Reason, as_json: AsJson = False) -> None:
    """Turn a version down."""
    from marketplace.publishing import review

    with_transaction(lambda db, _: review.reject(db, slug, version, _OPERATOR, reason))
    show({"slug": slug, "version": version, "review": "rejected"}, as_json)


@app.command()
def suspend(slug: AppSlug, reason: Reason, as_json: AsJson = False) -> None:
    """Stop an app in every workspace at once."""
    from marketplace.publishing import review

    with_transaction(lambda db, _: review.suspend(db, slug, reason))
    show({"slug": slug, "suspended": True}, as_json)


@app.command()
def reinstate(slug: AppSlug, as_json: AsJson = False) -> None:
    """End a suspension."""
    from marketplace.publishing import review

    with_transaction(lambda db, _: review.reinstate(db, slug))
    show({"slug": slug, "suspended": False}, as_json)


@app.command("without-tenancy")
def without_tenancy(as_json: AsJson = False) -> None:
    """List the installations of versions that do not say how they keep workspaces apart."""
    from marketplace.installing.tenancy import unseparated_installations

    found = with_transaction(lambda db, _: unseparated_installations(db))
    if as_json:
        return show({"installations": [one.model_dump() for one in found]}, as_json)
    lines = [
        f"{one.app} {one.version} in {one.workspace}"
        + (f", shared by {one.workspaces} workspaces" * (one.workspaces > 1))
        for one in found
    ]
    return typer.echo("\n".join(lines) or "Every installed app declares its tenancy.")


@app.command("mark-emptied")
def mark_as_emptied(slug: AppSlug, as_json: AsJson = False) -> None:
    """Let another workspace install an app without tenancy, once its developer has deleted the last one's data."""
    from marketplace.installing.tenancy import mark_emptied

    with_transaction(lambda db, _: mark_emptied(db, slug))
    show({"slug": slug, "emptied": True}, as_json)


def _read(path: Path) -> Any:
    from tradehall.developing.publisher_api import load_manifest

    return load_manifest(path)


def _headers(lines: list[str] | None) -> dict[str, str]:
    from marketplace.publishing.publish import read_headers

    return read_headers({name: value for name, _, value in (line.partition(":") for line in lines or ())})


async def _check_here(sent: _Submission) -> Report:
    from marketplace.catalogue.manifest import read_manifest
    from marketplace.publishing.inspection import inspect_app
    from marketplace.publishing.publish import Report

    manifest = read_manifest(sent.manifest)
    return Report.of(manifest, await inspect_app(_reaching(manifest), manifest, sent.headers, may_run=sent.may_run))


def _reaching(manifest: Manifest) -> Settings:
    """On the developer's own machine, the servers that they named may well be private ones."""
    import httpx2

    from services.base.settings import Settings

    urls = [manifest.url, manifest.events_url]
    if oauth := manifest.oauth:
        urls += [oauth.authorization_url, oauth.token_url, oauth.revocation_url]
    try:
        origins = tuple(str(httpx2.URL(url).join("/")) for url in urls if url)
    except httpx2.InvalidURL:
        origins = ()
    return Settings(private_app_origins=(*Settings().private_app_origins, *origins))


def _submit(server: str, token: str, sent: _Submission) -> Report:
    from marketplace.publishing.publish import Report
    from tradehall.developing.publisher_api import PublisherApi

    answer = PublisherApi(server, token).ask("versions", "protocol", asdict(sent))
    return Report(*(answer[field.name] for field in fields(Report)))


def _tell(report: Report, outcome: str, as_json: bool) -> None:
    if as_json:
        return show(asdict(report), as_json)
    lines = [f"{report.slug} {report.version} {outcome}.", f"Tools: {', '.join(report.tools) or 'none'}"]
    return typer.echo("\n".join([*lines, *(f"Note: {note}" for note in report.notes)]))
