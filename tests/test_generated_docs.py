"""`--help`, and the parts of the manual that are made from it and from the rules."""

import re

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from scamgraph.cli.main import app
from tests.generated_docs import COMMAND, DOCS, commands, generated_pages


def test_the_manual_has_every_option_threshold_and_rule_as_it_is():
    stale = [path.name for path, text in generated_pages().items() if path.read_text() != text]
    assert not stale, f"Run `{COMMAND}` to bring {', '.join(stale)} up to date."


def test_the_manual_names_no_option_that_does_not_exist():
    root = get_command(app)
    options = (one for _, command in [("", root), *commands(root)] for one in command.params)
    known = {name for one in options for name in (*one.opts, *one.secondary_opts)} | {"--help"}
    for page in DOCS.glob("*.md"):
        named = re.findall(r"`(--[a-z-]+)[ `]", page.read_text())
        assert {*named} <= known, page.name


@pytest.mark.parametrize("name", ["", "labels", *dict(commands(get_command(app)))])
def test_help_shows_no_python_type_and_cuts_no_word(name):
    shown = CliRunner(env={"COLUMNS": "80"}).invoke(app, [*name.split(), "--help"]).output
    assert "Usage:" in shown
    assert not re.findall(r"<[a-z].*?>|\w…", shown), "Give the option a metavar, or shorter words."


def test_the_version_is_the_changelogs_newest():
    newest = re.search("^## (.*)", (DOCS.parent / "CHANGELOG.md").read_text(), re.MULTILINE)[1]
    assert CliRunner().invoke(app, ["--version"]).output == f"scamgraph {newest}\n"
