"""`chronostream doctor`: is each part that the service leans on working?"""

import dataclasses
import json
from typing import Annotated

import typer

from chronostream_cli.console import new_app
from chronostream_cli.serving import Store
from chronostream_cli.settings_errors import settings_in_one_line

app = new_app()


@app.command()
def doctor(
    store: Store = None, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False
) -> None:
    """Check the store, the model and the perceiver that the CHRONOSTREAM_* settings name."""
    from chronostream_client.text import printable
    from chronostream_service.doctor import examine
    from chronostream_service.perception.registry import Perceivers
    from chronostream_service.reasoning.settings import ModelSettings
    from chronostream_service.settings import Settings

    with settings_in_one_line():
        parts = Settings(store=store) if store else Settings(), ModelSettings(), Perceivers()
    checks = []
    for check in examine(*parts):
        checks.append(check)
        if not as_json:
            print(f"{check.part:<10} {check.status:<8} {printable(check.detail)}", flush=True)
    if as_json:
        print(json.dumps({"checks": [dataclasses.asdict(check) for check in checks]}))
    raise typer.Exit(1 if any(check.status == "failed" for check in checks) else 0)
