"""`jspace verify`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from jspace.cli.terminal import exit_codes, say


def verify(
    bundle: Annotated[Path, typer.Argument(help="The results folder.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the audit as JSON.")] = False,
) -> None:
    """Recompute every conclusion of a results folder from its tables."""
    with exit_codes():
        from jspace import api
        from jspace.audit.text import audit_lines

        examination = api.examine(bundle)
        if as_json:
            say(json.dumps(examination.audit.model_dump(), indent=2).splitlines())
        else:
            say(audit_lines(examination))
        if not examination.audit.verified:
            raise typer.Exit(1)
