import re

from tests.support.needs import ROOT


def test_the_library_example_prints_what_the_page_says(capsys):
    page = (ROOT / "docs" / "concepts.md").read_text()
    code, printed = re.search(r"```python\n(.*?)```\n```text\n(.*?)```", page, re.DOTALL).groups()
    exec(code, {})
    assert capsys.readouterr().out == printed
