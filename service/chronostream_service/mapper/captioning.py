"""Which labels a picture's embedding speaks for: the vocabulary's, and the session's own."""

import functools

import numpy as np

from chronostream_memory.geometry.arrays import Floats
from chronostream_memory.geometry.colors import COLOR_NAMES
from chronostream_memory.graph.embeddings import LOGITS_PER_COSINE, Embedding, unit_vectors
from chronostream_memory.tracking.state.recognition import MAX_LOGITS
from chronostream_memory.vocabulary import CAPTIONS
from chronostream_service.perceiver import Embedder

_LABELS = tuple(label for label, captions in CAPTIONS.items() for _ in captions)
_CAPTIONS = tuple(caption for captions in CAPTIONS.values() for caption in captions)


def logits_of(embedding: Embedding, embedder: Embedder, own: tuple[str, ...]) -> dict[str, float]:
    """The likeliest labels' log-odds against the best. A label is as good as its best caption."""
    labels = _LABELS + tuple(map(_label_for, own))
    vector = embedding.vector
    tables = (_vectors(embedder, embedding.model, phrases) for phrases in (_CAPTIONS, own) if phrases)
    cosines = np.concatenate([table @ vector for table in tables])
    logits: dict[str, float] = {}
    for place in np.argsort(-cosines, kind="stable").tolist():
        logits.setdefault(labels[place], round(LOGITS_PER_COSINE * float(cosines[place] - cosines.max()), 2))
        if len(logits) == MAX_LOGITS:
            break
    return logits


@functools.lru_cache(64)
def _vectors(embedder: Embedder, model: str, phrases: tuple[str, ...]) -> Floats:
    """`model` is part of the key, since a remote perceiver may be given another."""
    return unit_vectors(embedder.embed_phrases(phrases))


def _label_for(phrase: str) -> str:
    """The fold names colours, so "red cup" gives "cup"."""
    words = phrase.lower().split()
    return " ".join(words[len(words) > 1 and words[0] in (*COLOR_NAMES, "grey") :])
