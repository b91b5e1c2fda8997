"""Measures and tames deeply nested JSON, without recursion.

Decoders recurse until the process's recursion limit. The default is too low for real call traces,
and importing web3 raises it so far that a deep reply would overflow the stack.
"""

import re
from base64 import b64encode
from itertools import accumulate

SAFE_NESTING = 200  # what a decoder manages under the default limit, wherever it is called from
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # as signed bytes: one down, one up
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_STRING = re.compile(rb'"[^"]*"?')
_TOKEN = re.compile(rb'[][{}]|"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


def nesting_of(json: bytes) -> int:
    """How many arrays and objects lie within each other. The text may be cut off."""
    if b"\\" in json:
        json = json.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = json.translate(_STEPS, _NOT_STRUCTURE).replace(b'""', b"")
    return max(accumulate(memoryview(_STRING.sub(b"", marks)).cast("b")), default=0)


def require_shallow(json: bytes) -> bytes:
    """For files, which have no use for depth. Raises ValueError."""
    if nesting_of(json) > SAFE_NESTING:
        raise ValueError(f"it is nested past the limit of {SAFE_NESTING} levels")
    return json


def fold(json: bytes) -> bytes:
    """Turns each array below the safe depth into a string: its JSON, in base64.

    A field that may be so deep is declared as `list[...] | bytes`, and decoded when it is needed.
    An object is folded one level later, so that the items of an array never are.
    """
    parts: list[bytes] = []
    depth = copied = 0
    folding_at = None
    for token in _TOKEN.finditer(json):
        mark = json[token.start()]
        if mark in b"[{":
            depth += 1
            if folding_at is None and depth > SAFE_NESTING + (mark == ord("{")):
                parts.append(json[copied : token.start()])
                copied, folding_at = token.start(), depth
        elif mark in b"]}":
            if depth == folding_at:
                parts.append(b'"%b"' % b64encode(json[copied : token.end()]))
                copied, folding_at = token.end(), None
            depth -= 1
    return b"".join(parts if folding_at else [*parts, json[copied:]])
