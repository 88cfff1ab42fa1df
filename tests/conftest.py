"""Seeds the property tests, and offers every fixture of `tests/support` to every test."""

import os
from pathlib import Path

from hypothesis import settings

# Or every default session would load SigLIP and OWL-ViT. The tests that want them name them.
os.environ["CHRONOSTREAM_EMBEDDING_MODEL"] = os.environ["CHRONOSTREAM_SURVEY_MODEL"] = "none"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

pytest_plugins = [
    f"tests.support.{path.stem}" for path in sorted((Path(__file__).parent / "support").glob("*_fixtures.py"))
]
