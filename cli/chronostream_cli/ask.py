"""`chronostream ask`: one question, one answer."""

import json
from typing import Annotated, Literal

import typer

from chronostream_cli.client_flags import At, Json, Url, errors_in_one_line, session_id
from chronostream_cli.console import new_app

app = new_app()


@app.command()
def ask(
    session: Annotated[str, typer.Argument(help="A session's id, or `latest`.")],
    question: Annotated[list[str], typer.Argument(help="In English.")],
    url: Url = None,
    at: At = None,
    option: Annotated[list[str] | None, typer.Option(help="One of several choices. Repeat it.")] = None,
    engine: Annotated[Literal["auto", "geometry", "model"], typer.Option(help="What answers.")] = "auto",
    wait: Annotated[float, typer.Option(help="Seconds to wait for frames that are not yet applied.")] = 10.0,
    as_json: Json = False,
) -> None:
    """Ask a session a question, about now or an earlier moment."""
    from chronostream_client import Session
    from chronostream_client.text import printable

    with errors_in_one_line(), Session(session_id(session, url), url) as attached:
        answer = attached.ask(" ".join(question), at=at, options=option or None, engine=engine, wait_s=wait)
    caveat = f" (so far; inputs still to be applied: {answer.pending})" if answer.pending else ""
    print(json.dumps(answer.model_dump(mode="json")) if as_json else printable(answer.text) + caveat)
