"""The vocabulary's captions, embedded once: on a CPU that takes minutes.

The default model's come with the package. After a change to the vocabulary, this brings them up to date:

    python -m chronostream_service.perception.embedding
"""

import hashlib
import logging
import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from chronostream_memory.graph.embeddings import Embedding
from chronostream_memory.vocabulary import CAPTIONS

PACKAGED = Path(__file__).with_suffix(".msgpack")

_BATCH = 64
_NEEDS_NO_ARTICLE = re.compile(r"(?:an?|the|some\w*|any\w*)\b|(?:(?! of ).)*[^s]s(?: of |$)")

log = logging.getLogger(__name__)


def prompt(phrase: str) -> str:
    """In lower case, as SigLIP was trained."""
    words = " ".join(phrase.lower().split())
    article = "" if _NEEDS_NO_ARTICLE.match(words) else "an " if words.startswith(tuple("aeiou")) else "a "
    return f"a photo of {article}{words}."


def embedded_captions(
    model: str, cache: Path, embed: Callable[[Sequence[str]], list[Embedding]]
) -> dict[str, Embedding]:
    """By prompt. `embed` is given the prompts that neither the package nor the cache holds."""
    prompts = list(dict.fromkeys(prompt(caption) for captions in CAPTIONS.values() for caption in captions))
    path = cache / f"captions-{hashlib.sha256(model.encode()).hexdigest()[:16]}.msgpack"
    known = _read(PACKAGED, model) | _read(path, model)
    missing = [text for text in prompts if text not in known]
    for start in range(0, len(missing), _BATCH):
        log.info("Embedding the vocabulary with %s: %d of %d. That happens once.", model, start, len(missing))
        batch = missing[start : start + _BATCH]
        known.update(zip(batch, embed(batch), strict=True))
        try:
            write(path, known)
        except OSError as error:
            log.warning("It cannot be kept (%s). Set CHRONOSTREAM_CACHE to a folder that is writable.", error)
    return {text: known[text] for text in prompts}


def write(path: Path, embeddings: dict[str, Embedding]) -> None:
    """Whole or not at all, since processes share the folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(msgspec.msgpack.encode(embeddings))
        draft.replace(path)


def _read(path: Path, model: str) -> dict[str, Embedding]:
    try:
        stored = msgspec.msgpack.decode(path.read_bytes(), type=dict[str, Embedding])
    except (OSError, msgspec.DecodeError):
        return {}
    return {text: embedding for text, embedding in stored.items() if embedding.model == model}
