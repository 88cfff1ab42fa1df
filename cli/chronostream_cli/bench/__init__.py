"""`chronostream bench`: one module a benchmark."""

import importlib
import pkgutil

from chronostream_cli.console import new_app

app = new_app()


@app.callback()
def bench() -> None:
    """Measure Chronostream. Each benchmark prints its figures beside their targets."""


for module in pkgutil.iter_modules(__path__):
    app.command(module.name)(importlib.import_module(f"{__name__}.{module.name}").run)
