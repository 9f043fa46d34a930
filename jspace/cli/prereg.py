"""`jspace prereg`."""

from pathlib import Path
from typing import Annotated

import typer

from jspace.cli.terminal import command_line, exit_codes, say
from jspace.errors import InputError
from jspace.lab.plan.profile import PROFILES

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Write and seal a plan.")


@app.command()
def init(
    profile: Annotated[str, typer.Argument(help=f"One of comparison, {', '.join(PROFILES)}.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")] = Path(
        "plan.toml"
    ),
) -> None:
    """Write a commented plan to edit."""
    with exit_codes():
        from jspace import api
        from jspace.storage.folder import writing

        text = api.template(profile)
        if output.exists():
            raise InputError(f"{output} exists and is left as it is. Name another file with -o.")
        with writing(output):
            output.parent.mkdir(parents=True, exist_ok=True)
            output.write_bytes(text)
        lock = ["--lock", "DISCOVERY/workspace_lock.json"] if b"--lock" in text else []
        say([f"Wrote {output}.", f"Edit it, then: {command_line('prereg', 'seal', output, *lock)}"])


@app.command()
def seal(
    plan: Annotated[str, typer.Argument(help="A plan file, or a profile's name.")] = "plan.toml",
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The seal's folder. By default, prereg/<name>."),
    ] = None,
    lock: Annotated[
        Path | None,
        typer.Option(help="For a confirmation: the workspace_lock.json in a discovery's results."),
    ] = None,
) -> None:
    """Check a plan, and fix it, its panels and the source under one digest."""
    with exit_codes():
        from jspace import api

        sealed = api.seal(plan, output, lock=lock)
        say(
            [
                f"Sealed {sealed.path}"
                if sealed.created
                else f"{sealed.path} already seals this plan; nothing was changed.",
                *(f"  {note}" for note in sealed.notes),
                f"Seal: {sealed.digest}",
                "Publish that digest before you run, somewhere that you cannot edit.",
                f"Next: {command_line('execute', sealed.path)}"
                if sealed.kind == "lab"
                else f"Next: run your code, then {command_line('record', sealed.path, 'TABLE...')}",
            ]
        )


@app.command()
def power(
    effect: Annotated[float, typer.Option(help="The true mean effect, in the metric's units.")],
    spread: Annotated[float, typer.Option(help="The effect's standard deviation between seeds.")],
    plan: Annotated[str, typer.Argument(help="A plan file, a seal or a profile.")] = "plan.toml",
) -> None:
    """Estimate the power of a plan's analysis, and the seeds that 80% would need."""
    with exit_codes():
        from jspace import api
        from jspace.audit.text import power_section, section_lines

        say(section_lines(power_section(*api.power(plan, effect, spread), effect, spread)))
