"""`chronostream demo`."""

import sys
import threading
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from chronostream_cli.client_flags import errors_in_one_line
from chronostream_cli.console import fail, new_app, require_extra

app = new_app()


@app.command()
def demo(
    url: Annotated[
        str | None, typer.Option(help="A running server to fill. Default: an embedded one, which passes.")
    ] = None,
    picture: Annotated[Path, typer.Option(dir_okay=False, help="Where to write the animation.")] = Path(
        "demo.gif"
    ),
    seed: Annotated[int, typer.Option(min=0, help="Chooses the places and the shuffle.")] = 0,
    stay: Annotated[
        bool | None, typer.Option(help="Keep an embedded server up. The default is to in a terminal.")
    ] = None,
) -> None:
    """Play a shell game and a robot task in the simulator, each into a session."""
    require_extra("sim", "mujoco", "PIL")
    if not picture.parent.is_dir():
        fail(f"--picture: there is no folder {picture.parent}")
    tell = partial(print, flush=True)
    tell(
        f"{'Playing into ' + url if url else 'Starting a server'}. A first run compiles kernels for a while."
    )

    from chronostream_lab.demo.acts import DemoError, hide_and_restore, open_session, shell_game
    from chronostream_lab.demo.film import Film
    from chronostream_service.embedded import embedded_server

    film = Film()
    with errors_in_one_line(), nullcontext(url) if url else embedded_server() as server:
        try:
            for name, act in (("shell game", shell_game), ("hide and restore", hide_and_restore)):
                with open_session(server, name) as session:
                    tell(f"\n{name.capitalize()}: {session.url}/viewer/?session={session.id}")
                    act(session, film, tell, seed)
            film.save(picture)
        except (DemoError, OSError) as error:
            fail(str(error))
        tell(f"\nWrote {picture}.")
        if not url and (sys.stdin.isatty() and sys.stdout.isatty() if stay is None else stay):
            with suppress(KeyboardInterrupt):
                tell("The viewer stays up at the addresses above. Press Ctrl-C to end.")
                threading.Event().wait()
