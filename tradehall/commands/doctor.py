"""Naming what a production set-up lacks."""

import asyncio
from dataclasses import asdict

import typer

from tradehall.console import AsJson, show

commands = typer.Typer()


@commands.command()
def doctor(as_json: AsJson = False) -> None:
    """Name what this set-up lacks for production, each with its fix. Changes nothing. Exits 1 on a problem."""
    from services.base.settings import Settings
    from tradehall.doctor.examine import examine
    from tradehall.doctor.findings import Level

    findings = sorted(asyncio.run(examine(Settings())), key=lambda finding: finding.level is not Level.PROBLEM)
    problems = sum(finding.level is Level.PROBLEM for finding in findings)
    if as_json:
        show({"ok": not problems, "findings": [asdict(finding) for finding in findings]}, as_json)
    else:
        for finding in findings:
            typer.echo(f"{finding.level.upper():8} {finding.found}\n{'':8} Fix: {finding.fix}\n")
        typer.echo(f"Problems: {problems}. Warnings: {len(findings) - problems}.")
    raise typer.Exit(1 if problems else 0)
