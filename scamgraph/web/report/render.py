"""Puts a template, the styles, the scripts and their data together into one page."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

import msgspec
from markupsafe import Markup

from ingest.version import VERSION
from scamgraph.web.report.linking import link_modules
from scamgraph.web.templates import templates

FIRST_LINES = b"<!doctype html>\n<!-- A scamgraph report. -->\n"

# Each needs only those before it.
_D3 = (
    "array color format interpolate time time-format scale path shape sankey "
    "dispatch selection drag timer ease transition zoom"
)
_LIBRARIES = [*(f"d3-{name}" for name in _D3.split()), "dagre"]
_STYLES = "base overview charts network tables panel forms print"


def render_page(
    template: str, data: dict[str, object], *, is_live: bool = False, **fields: Any
) -> bytes:
    """A live page asks its server for what a file carries in `data`."""
    script = _script(is_live)
    style = "\n".join(_read(f"page/{name}.css") for name in _STYLES.split())
    policy = (
        f"default-src 'none'; script-src '{_digest(script)}'; style-src '{_digest(style)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    encoded = msgspec.json.encode(data | {"is_live": is_live})
    page = (
        templates("report/page")
        .get_template(template)
        .render(
            policy=policy + "; connect-src 'self'" * is_live,
            script=Markup(script),
            style=Markup(style),
            # With no "<" in it, no text can end the element that holds it.
            data=Markup(encoded.replace(b"<", rb"\u003c").decode()),
            is_live=is_live,
            version=VERSION,
            **fields,
        )
    )
    return FIRST_LINES + page.encode()


@cache
def _script(is_live: bool) -> str:
    libraries = "\n".join(_read(f"vendor/{name}.min.js") for name in _LIBRARIES)
    own = link_modules(f"scripts/{'live' if is_live else 'file'}/main.js", _read)
    licences = _read("vendor/LICENSES.txt")
    return f"/*\n{licences}*/\n{libraries}\n{own}"


def _read(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
