"""The parts of the manual that are made from the code. To write them anew:

python -m tests.generated_docs
"""

import re
from collections import Counter, defaultdict
from dataclasses import fields
from pathlib import Path

from typer.main import get_command

from graphgen.rules.grounds import MEANINGS, Rule
from graphgen.rules.policy import POLICY
from scamgraph.cli.main import app

DOCS = Path(__file__).parents[1] / "docs"
COMMAND = "python -m tests.generated_docs"
SHARED_FROM = 3  # commands that take an option, for it to stand among the shared ones
INTRODUCTION = f"""# Commands

This page is made from `--help`, by `{COMMAND}`. An option that several commands take
stands once, under [shared options](#shared-options). A command's `--help` shows which it takes.
[Settings and exit codes](reference.md) have a page of their own.
"""
WALK_PANELS = ("The walk", "Its biases")
WALKS = """
## Options of the walks

These set the random walks behind [embeddings](datasets.md#embeddings). The biases are named as in
the Aparecium paper, and the defaults are in brackets.

"""


def commands(group, name=""):
    """Each command that does something, with its whole name."""
    for word, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name}{word} ")
        else:
            yield name + word, command


def _row(parameter):
    if parameter.param_type_name == "argument":
        usage = parameter.metavar
    else:
        names = ", ".join([*parameter.opts, *parameter.secondary_opts])
        usage = f"{names} {parameter.metavar or ''}".strip()
    return f"- `{usage}`: {parameter.help}\n"


def _section(name, command, own, said):
    """`said` has the command under which each earlier row stands. No row is given twice."""
    arguments = [one.metavar for one in command.params if one.param_type_name == "argument"]
    rows = "".join(_row(one) for one in own if _row(one) not in said)
    again = defaultdict(list)
    for one in own:
        if _is_option(one) and _row(one) in said:
            again[said[_row(one)]].append(f"`{one.opts[0]}`")
    rows += "".join(f"- {', '.join(names)}: As for `{first}`.\n" for first, names in again.items())
    text = f"\n## `{' '.join([name, *arguments])}`\n\n{' '.join(command.help.split())}\n"
    return f"{text}\n{rows}" if rows else text


def _is_option(parameter):
    return parameter.param_type_name == "option"


def commands_page():
    root = get_command(app)
    (chain,) = (one for one in root.params if one.name == "chain")
    every = {
        name: (command, [one for one in command.params if one.help and one is not chain])
        for name, command in commands(root)
    }
    uses = Counter(_row(one) for _, own in every.values() for one in own if _is_option(one))
    shared = {row for row, count in uses.items() if count >= SHARED_FROM}
    page, said = INTRODUCTION, {}
    for name, (command, own) in every.items():
        page += _section(name, command, [one for one in own if _row(one) not in shared], said)
        said = {_row(one): name for one in own} | said
    walk = [_row(one) for one in every["embed"][1] if one.rich_help_panel in WALK_PANELS]
    page += f"\n## Shared options\n\n{''.join(sorted({*shared, _row(chain)} - {*walk}))}"
    return page + WALKS + "".join(walk)


def _shown(value, unit):
    if unit == "seconds":
        if value % 86_400 == 0:
            return f"{value / 86_400:g} day{'s' * (value > 86_400)}"
        return f"{value / 3_600:.0f} hours" if value >= 7_200 else f"{value:g} seconds"
    return {"dollars": f"${value:,}", "share": f"{100 * value:g}%"}.get(unit, f"{value:,}")


def _thresholds():
    limits = ((one.name, one.default, *one.metadata.values()) for one in fields(POLICY))
    return "".join(f"| `{name}` | {_shown(n, unit)} | {said} |\n" for name, n, unit, said in limits)


def _rules():
    kinds = {
        rule: "weak" if rule.is_weak else "inference" if rule.is_inference else "fact"
        for rule in Rule
    }
    return "".join(f"| `{rule}` | {kind} | {MEANINGS[rule]} |\n" for rule, kind in kinds.items())


def _with_table(page, heading, rows):
    """The page with these rows in the first table under that heading."""
    table = re.compile(rf"^(## {heading}\n(?s:.*?)---\|\n)(?:\|.*\n)*", re.MULTILINE)
    assert table.search(page), f"There is no table under {heading}."
    return table.sub(lambda found: found[1] + rows, page, count=1)


def generated_pages():
    tracing = DOCS / "tracing.md"
    text = _with_table(tracing.read_text(), "Thresholds", _thresholds())
    return {tracing: _with_table(text, "Grounds", _rules()), DOCS / "commands.md": commands_page()}


if __name__ == "__main__":
    for path, content in generated_pages().items():
        path.write_text(content)
