"""Pictures and phrases as directions in an image-text model's space, and how well they match."""

from collections.abc import Sequence

import msgspec
import numpy as np
from scipy.special import expit

from chronostream_memory.geometry.arrays import Floats

LOGITS_PER_COSINE = 115.0
"""SigLIP's learnt temperature: this turns a difference of cosines into log-odds."""
MATCH = 0.5
"""From this `phrase_scores` on, a picture shows what the phrase says."""
RESEMBLES = 0.1
"""From this on it may, and "no" would be rash."""
SAME_LOOK = 0.9
"""The cosine from which two pictures may show the very same thing."""

_PHRASE_ALLOWANCE = 1.5  # In log-odds. The best of a thousand captions beats a true phrase by about this.
_STEPS = 127


class Embedding(msgspec.Struct, frozen=True, array_like=True, gc=False):
    model: str
    """Only embeddings of one model can be compared."""
    values: bytes
    """A direction, as int8."""
    baseline: float = 0.0
    """A picture's cosine to the vocabulary's best caption, which a phrase must rival."""

    @classmethod
    def of(cls, model: str, vector: Floats, baseline: float = 0.0) -> "Embedding":
        scale = _STEPS / max(float(np.abs(vector).max()), 1e-12)
        return cls(model, np.rint(vector * scale).astype(np.int8).tobytes(), float(baseline))

    @property
    def vector(self) -> Floats:
        """Of unit length."""
        return unit_vectors([self]).ravel()

    def blended(self, other: "Embedding", rate: float) -> "Embedding":
        """With another picture of the same thing, which weighs `rate`. Another model's replaces it."""
        if other.model != self.model:
            return other
        mean = (1 - rate) * self.vector + rate * other.vector
        # Views that differ make a short mean, and bringing it back to unit length raises all its cosines.
        baseline = ((1 - rate) * self.baseline + rate * other.baseline) / np.linalg.norm(mean)
        return Embedding.of(self.model, mean, baseline)


def unit_vectors(embeddings: Sequence[Embedding]) -> Floats:
    """A row for each. There must be some, and of one model."""
    rows, lengths = _rows(embeddings)
    rows /= lengths[:, None]
    return rows


def _rows(embeddings: Sequence[Embedding]) -> tuple[Floats, Floats]:
    """And their lengths."""
    values = np.frombuffer(b"".join([each.values for each in embeddings]), np.int8)
    rows = values.reshape(len(embeddings), -1).astype(np.float32)
    return rows, np.sqrt(np.maximum(np.vecdot(rows, rows), 1))


def similarities(query: Embedding, others: Sequence[Embedding]) -> Floats:
    """Cosines, and -1 where the model differs."""
    cosines = np.full(len(others), -1, np.float32)
    if places := [place for place, other in enumerate(others) if other.model == query.model]:
        rows, lengths = _rows([others[place] for place in places])
        cosines[places] = rows @ query.vector / lengths
    return cosines


def phrase_scores(phrase: Embedding, pictures: Sequence[Embedding]) -> Floats:
    """From 0 to 1: the chance that the phrase fits each picture as well as any noun of the vocabulary."""
    return scores_of(similarities(phrase, pictures), pictures)


def scores_of(cosines: Floats, pictures: Sequence[Embedding]) -> Floats:
    """The `phrase_scores` of a phrase with these `similarities`."""
    margins = cosines - np.array([each.baseline for each in pictures], np.float32)
    scores: Floats = expit(LOGITS_PER_COSINE * margins + _PHRASE_ALLOWANCE)
    return scores
