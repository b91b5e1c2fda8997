"""The page's modules, joined into one script."""

import pytest

from scamgraph.web.report.linking import link_modules


def test_each_module_runs_once_in_a_scope_of_its_own(browser):
    modules = {
        "own/main.js": 'import "./twice.js";\nimport {\n  said,\n} from "../said.js";\n'
        'const name = "main";\nsaid.push(name);\ndocument.title = said;\n',
        "own/twice.js": 'import { said } from "../said.js";\n'
        'const name = "twice";\nsaid.push(name);\n',
        "said.js": 'export const said = ["first"];\n',
    }
    with browser.new_page() as page:
        page.add_script_tag(content=link_modules("own/main.js", modules.__getitem__))
        assert (page.title(), page.evaluate("typeof said")) == ("first,twice,main", "undefined")


@pytest.mark.parametrize("line", ["export let count = 0;", 'import all from "./other.js";'])
def test_a_form_that_would_change_its_meaning_is_refused(line):
    with pytest.raises(ValueError, match="cannot be linked"):
        link_modules("main.js", lambda _: line)
