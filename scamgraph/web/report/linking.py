"""Joins the page's ES modules into one script, so that a report is one file with no build step.

Each module keeps a scope of its own. That is all that it takes, as long as they import by name
and export no variable, which is checked here, and import in no circle, which `make lint` checks.
"""

import posixpath
import re
from collections.abc import Callable

_IMPORT = re.compile(r'^import (?:(\{[\w\s,]+\}) from )?"(\.[\w./]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:const|class|function|async function) (\w+))", re.MULTILINE)
_OTHER_FORM = re.compile(r"^(?:import|export)\b.*", re.MULTILINE)


def link_modules(entry: str, read: Callable[[str], str]) -> str:
    """`read` takes a module's path, and gives its text."""
    linked: dict[str, str] = {}  # each after those that it imports

    def link(path: str) -> None:
        text, imports = read(path), ""
        for names, relative in _IMPORT.findall(text):
            other = posixpath.normpath(posixpath.join(posixpath.dirname(path), relative))
            if other not in linked:
                link(other)
            imports += f'const {names} = modules["{other}"];\n' if names else ""
        body = imports + _EXPORT.sub("", _IMPORT.sub("", text))
        if other_form := _OTHER_FORM.search(body):
            raise ValueError(f"{path} cannot be linked: {other_form[0]}")
        exported = ", ".join(_EXPORT.findall(text))
        linked[path] = f'modules["{path}"] = (() => {{\n{body}return {{ {exported} }};\n}})();\n'

    link(entry)
    return f'(() => {{\n"use strict";\nconst modules = {{}};\n{"".join(linked.values())}}})();'
