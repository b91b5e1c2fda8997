"""Fits the messages of the commands to the page, whose user can pass no flag."""

import re

from ingest.http.secrets import redact

# One that `serve` takes too is advice that holds.
_FLAG = r"(?<![\w-])--(?!explorer|rpc|chain|no-sync|mirror)[a-z][a-z-]+"
_REWORDINGS = {
    "run its command:": "trace the line below it:",
    r"scamgraph crawl (--chain \S+ )?--seeds (?=0x)": "",
    rf",? or pass {_FLAG}| \({_FLAG}\)": "",
    rf"(?<=[.;] )[^.;\n]*{_FLAG}[^.\n]*\.": "the command line has an option for this.",
    r"\. the command line": ". The command line",
}


def for_the_page(message: object) -> str:
    text = redact(str(message))
    for pattern, plain in _REWORDINGS.items():
        text = re.sub(pattern, plain, text)
    return text
