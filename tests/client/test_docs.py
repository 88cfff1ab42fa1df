"""The client as its page presents it."""

import ast
import re
import sys
import tomllib

from tests.support import needs
from tests.support import recording_writers as writers

CLIENT = needs.ROOT / "clients/python"


def test_the_examples_print_what_the_page_says(tabletop_walk, server_url, tmp_path, monkeypatch, capsys):
    writers.folder(tmp_path / "scan", tabletop_walk)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CHRONOSTREAM_URL", server_url)
    page = (needs.ROOT / "docs/client.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```\n(?:```text\n(.*?)```)?", page, re.DOTALL)
    names = {}

    assert len(examples) == page.count("```python") > 0
    for code, printed in examples:
        exec(code, names)

        assert capsys.readouterr().out == printed, code


def test_the_clients_own_package_declares_what_it_imports():
    alone, whole = (
        tomllib.loads((root / "pyproject.toml").read_text())["project"] for root in (CLIENT, needs.ROOT)
    )
    imported = set()
    for path in (CLIENT / "chronostream_client").rglob("*.py"):
        for statement in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                imported.add((getattr(statement, "module", None) or statement.names[0].name).split(".")[0])

    def names(requirements):
        packages = {re.match(r"[\w-]+", name)[0].replace("-", "_") for name in requirements}
        return {{"opencv_python_headless": "cv2", "pyyaml": "yaml"}.get(name, name) for name in packages}

    optional = names(name for extra in alone["optional-dependencies"].values() for name in extra)
    outside = imported - sys.stdlib_module_names - optional - {"chronostream_client", "mcp", "mcp_types"}
    assert outside == names(alone["dependencies"]) <= names(whole["dependencies"])
    assert alone["version"] == whole["version"]
