import re

from tests.support.needs import ROOT


def test_the_readmes_example_measures_its_block(server_url, monkeypatch, capsys):
    monkeypatch.setenv("CHRONOSTREAM_URL", server_url)
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    exec(code, {})
    assert 3.5 < float(re.search(r"([\d.]+) cm", capsys.readouterr().out)[1]) < 4.5
