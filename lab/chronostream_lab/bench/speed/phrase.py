"""What a question costs when no label explains its noun, among many objects."""

import math
import statistics
import time

import numpy as np

from chronostream_lab.bench.speed.measure import Measure
from chronostream_lab.bench.speed.setup import Setup
from chronostream_memory import History, Memory
from chronostream_memory.geometry.boxes import Box
from chronostream_memory.graph.embeddings import Embedding
from chronostream_memory.graph.history import Past
from chronostream_memory.graph.inputs import Detection, Frame
from chronostream_memory.graph.naming import Naming, Viewpoint
from chronostream_memory.language.setting import Setting
from chronostream_memory.questions import language
from chronostream_memory.vocabulary import NOUNS
from chronostream_service.mapper.captioning import logits_of
from chronostream_service.perception.embedding.captions import prompt
from chronostream_service.perception.embedding.siglip import Siglip
from chronostream_service.perception.settings import PerceptionSettings

OBJECTS = 2000
UNFAMILIAR = ("theremin", "sextant", "gramophone", "samovar", "zither", "astrolabe", "didgeridoo")
QUESTION = "Where is the {}?"
_FAMILIAR = "fire extinguisher"


def run(setup: Setup) -> list[Measure]:
    """In this process, by CPU time. The first phrase loads the text model, and the median leaves that out."""
    siglip = Siglip(PerceptionSettings(device="cpu"))
    past, encodings_ms = _crowd(setup.scaled(OBJECTS), siglip), dict[str, float]()

    def embed(phrase: str) -> Embedding:
        started_s = time.process_time()
        (embedding,) = siglip.embed_phrases([phrase])
        if prompt(phrase) not in siglip.captions:
            encodings_ms.setdefault(phrase, 1000 * (time.process_time() - started_s))
        return embedding

    def besides_encoding_ms(noun: str) -> float:
        started_s, before_ms = time.process_time(), sum(encodings_ms.values())
        language.answer(QUESTION.format(noun), past, setting=Setting(may_miss=True, embed=embed))
        return 1000 * (time.process_time() - started_s) - (sum(encodings_ms.values()) - before_ms)

    pairs = [(besides_encoding_ms(_FAMILIAR), besides_encoding_ms(noun)) for noun in UNFAMILIAR]
    familiar_ms, unfamiliar_ms = map(statistics.median, zip(*pairs, strict=True))
    return [
        Measure("objects", len(past.now.objects), at_least=OBJECTS),
        Measure("text encodings a question", len(encodings_ms) / len(UNFAMILIAR), at_most=1),
        Measure("a text encoding", statistics.median(encodings_ms.values()), "ms"),
        Measure("a question about a label", familiar_ms, "ms"),
        Measure("about an unfamiliar phrase, besides its encoding", unfamiliar_ms, "ms", at_most=10),
    ]


def _crowd(count: int, siglip: Siglip) -> Past:
    """The vocabulary's things, of their usual sizes. Their captions' embeddings stand in for pictures'."""
    memory, history, side = Memory(), History(), math.ceil(math.sqrt(count))
    nouns = [NOUNS[_FAMILIAR], *(noun for noun in NOUNS.values() if noun.label != _FAMILIAR)]
    nouns = [nouns[0], *(nouns[1 + n % (len(nouns) - 1)] for n in range(count - 1))]
    detections = [
        Detection(noun.label, box3d=Box((9.0 * (n // side), 9.0 * (n % side), 1.0), (length_m, 0.1, 0.1)))
        for n, noun in enumerate(nouns)
        for length_m in [float(np.mean(noun.length_m))]
    ]
    history.append(memory.apply(Frame(0.0), detections))
    for thing in list(history.at().now.objects.values()):
        (caption,) = siglip.embed_phrases(NOUNS[thing.label].captions[:1])
        look, seen = Embedding(caption.model, caption.values, 1.0), Viewpoint(1.0, (1.0, 0.0, 0.0), True)
        history.append(memory.apply(Naming(thing.id, seen, look, logits_of(look, siglip, ()))))
    return history.at()
