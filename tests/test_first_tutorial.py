"""Types the first tutorial into the shell that it opens, and compares what is printed."""

import os
import re
import subprocess

from tests.test_manual import EXAMPLE, PATH, ROOT, assert_shows_what_is_printed

PAGE = ROOT / "docs/tutorial-victim.md"


def test_it_goes_from_an_address_to_a_letter(tmp_path):
    text = PAGE.read_text()
    opening = re.search(r"```console\n(.*)", text)[1]
    typed = "set -e\n" + "".join(code for _, code in EXAMPLE.findall(text))
    own = {"PATH": PATH, "ETH_RPC_URL": "http://127.0.0.1:9"}  # which the shell must not ask
    done = subprocess.run(
        opening.split(),
        input=typed,
        cwd=tmp_path,
        env=os.environ | own,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "127.0.0.1:9 " not in done.stderr
    assert_shows_what_is_printed(PAGE, done.stdout)
    letter = " ".join(re.sub("<[^>]+>", "", (tmp_path / "tether/letter.html").read_text()).split())
    quotes = re.findall("^> (.*)", text, re.MULTILINE)
    assert quotes and [quoted for quoted in quotes if quoted not in letter] == []
    assert "ordered these withdrawals" in (tmp_path / "birch/letter.html").read_text()
