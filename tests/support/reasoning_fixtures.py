"""A scripted model, and a past to ask it about."""

from contextlib import ExitStack

import pytest


@pytest.fixture
def start_model():
    """Takes the arguments of `ModelServer`. A malformed request fails the test at its end."""
    from tests.support.model_server import ModelServer

    with ExitStack() as servers:
        yield lambda *script, **traits: servers.enter_context(ModelServer(*script, **traits))


@pytest.fixture
def start_film(tmp_path):
    """Takes a model server, and any of the model's settings."""
    from tests.support.films import Film

    films = []

    def start(model, **settings):
        films.append(Film(tmp_path / f"film {len(films)}", model.url, **settings))
        return films[-1]

    yield start
    for film in films:
        film.close()
