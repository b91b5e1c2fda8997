"""Puts the template, styles, scripts and data together into one page."""

import base64
import hashlib
from importlib.resources import files
from typing import Any, BinaryIO

import jinja2
import msgspec
from markupsafe import Markup

from scamgraph.words import amount, count

FIRST_LINES = b"<!doctype html>\n<!-- A scamgraph report. -->\n"

# Each needs only those before it.
_LIBRARIES = "array color format interpolate time time-format scale path shape sankey"
_SCRIPTS = "dom graph words panel flow timeline exits lists search main"
_STYLES = "base overview charts tables panel print"


def render_page(file: BinaryIO, data: dict[str, object], **fields: Any) -> None:
    libraries = "\n".join(_read(f"vendor/d3-{name}.min.js") for name in _LIBRARIES.split())
    own = "\n".join(_read(f"page/{name}.js") for name in _SCRIPTS.split())
    script = (
        f'/*\n{_read("vendor/LICENSES.txt")}*/\n{libraries}\n(() => {{\n"use strict";\n{own}}})();'
    )
    style = "\n".join(_read(f"page/{name}.css") for name in _STYLES.split())
    policy = (
        f"default-src 'none'; script-src '{_digest(script)}'; style-src '{_digest(style)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"amount": amount, "counted": count}
    page = templates.get_template("page.html").stream(
        policy=policy,
        script=Markup(script),
        style=Markup(style),
        # With no "<" in it, no text can end the element that holds it.
        data=Markup(msgspec.json.encode(data).replace(b"<", rb"\u003c").decode()),
        **fields,
    )
    file.write(FIRST_LINES)
    page.dump(file, "utf-8")


def _read(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
