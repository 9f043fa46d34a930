"""The manual's commands run, and it names every command and flag."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from jspace.cli import app
from support.commands import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", read(page), re.DOTALL)


def commands(command=None, name="jspace"):
    command = command or typer.main.get_command(app)
    if not hasattr(command, "commands"):
        return {name: {flag for p in command.params for flag in p.opts if flag.startswith("-")}}
    return {
        k: v for n, c in command.commands.items() for k, v in commands(c, f"{name} {n}").items()
    }


def test_the_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples/shrinkage", tmp_path / "copy"))
    for line in "".join(blocks("docs/tutorial.md", "sh")).splitlines():
        program, *arguments = shlex.split(line)
        if program == "python":
            subprocess.run([sys.executable, *arguments], check=True)
        else:
            result = run(*arguments)
            assert result.exit_code == 0, result.output
    [shown], [plan] = blocks("docs/tutorial.md", "text"), blocks("docs/tutorial.md", "toml")
    assert set(shown.splitlines()) <= set(result.stdout.splitlines())
    assert plan in Path("plan.toml").read_text()


def test_the_api_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [code], names = blocks("docs/commands.md", "python"), {}
    exec(code, names)
    assert names["audit"].claim == "NOT_ESTABLISHED"


def test_every_command_and_flag_is_documented():
    for name, flags in commands().items():
        for word in (name, *flags):
            assert f"`{word}" in read("docs/commands.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_example_commands_exist(page):
    for target in re.findall(r"\]\(([^)#]+)", read(page)):
        assert (page.parent / target).exists()
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        if line.startswith("jspace "):
            [flags] = [f for name, f in commands().items() if f"{line} ".startswith(f"{name} ")]
            assert {word for word in shlex.split(line) if word.startswith("-")} <= flags
