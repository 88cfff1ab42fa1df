"""SigLIP itself. These download it."""

import functools
import re

import numpy as np
import pytest

from chronostream_client import Session
from chronostream_memory.graph.embeddings import MATCH, RESEMBLES, Embedding, phrase_scores, similarities
from chronostream_service.embedded import running
from chronostream_service.perceiver import PerceptionError
from chronostream_service.perception.embedding import captions
from chronostream_service.perception.registry import Perceivers
from chronostream_service.perception.server import PerceiverServer
from chronostream_service.perception.settings import PerceptionSettings
from chronostream_service.settings import Settings
from tests.support import needs

needs.module("onnxruntime")

MODEL = PerceptionSettings.model_fields["embedding_model"].default


@functools.cache
def perceivers():
    return Perceivers(PerceptionSettings(embedding_model=MODEL, device="cpu"))


def office():
    import cv2

    return cv2.imread(str(min((needs.shared("recordings/hololens-office") / "images").iterdir())))[..., ::-1]


def test_the_package_holds_the_whole_vocabulary_as_the_model_embeds_it(tmp_path):
    def refuse(texts):
        pytest.fail(f"Run `python -m chronostream_service.perception.embedding`: it lacks {texts}.")

    text, packaged = next(iter(captions.embedded_captions(MODEL, tmp_path, refuse).items()))
    assert text == "a photo of a chair."
    # With its article it is the same prompt. With a second full stop it is not, and so is computed.
    (computed,) = perceivers().embedder().embed_phrases(["chair."])
    assert similarities(computed, [packaged]) > 0.999


def test_another_models_vocabulary_is_embedded_once(tmp_path):
    asked = []

    def embed(texts):
        asked.extend(texts)
        return [Embedding.of("another", np.ones(4))] * len(texts)

    first = captions.embedded_captions("another", tmp_path, embed)
    assert captions.embedded_captions("another", tmp_path, embed) == first
    assert asked == list(first)


def test_the_cpu_towers_agree_with_transformers():
    needs.module("transformers")
    import torch

    from chronostream_service.perception.embedding.checkpoint import Checkpoint
    from chronostream_service.perception.embedding.siglip import pixels_of
    from chronostream_service.perception.embedding.torch_towers import TorchTowers

    checkpoint, embedder = Checkpoint(MODEL), perceivers().embedder()
    towers = TorchTowers(checkpoint, torch.device("cuda" if torch.cuda.is_available() else "cpu"))
    (picture,) = towers.encode_pictures(pixels_of(office(), checkpoint.side_px)[None])
    (phrase,) = towers.encode_tokens(checkpoint.tokens([captions.prompt("odd thing")]))
    assert similarities(Embedding.of(MODEL, picture), embedder.embed_pictures([office()])) > 0.95
    assert similarities(Embedding.of(MODEL, phrase), embedder.embed_phrases(["odd thing"])) > 0.999


def test_a_remote_embedder_gives_what_a_local_one_does_and_phrases_tell_pictures_apart():
    pictures, phrases = [office(), np.full((50, 90, 3), (220, 20, 20), np.uint8)], ["plain red background"]
    with running(PerceiverServer(Settings(), PerceptionSettings(perceiver_port=0), perceivers())) as server:
        remote = Perceivers(PerceptionSettings(embedding_model=MODEL, perceiver_url=server.url)).embedder()
        seen, (red,) = remote.embed_pictures(pictures), remote.embed_phrases(phrases)
    assert seen[1:] == perceivers().embedder().embed_pictures(pictures[1:])
    room, colour = phrase_scores(red, seen)
    assert room < RESEMBLES and colour > MATCH


def test_a_model_that_is_no_siglip_names_the_setting(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "clip"}')
    with pytest.raises(PerceptionError, match=r"not a SigLIP.*CHRONOSTREAM_EMBEDDING_MODEL"):
        Perceivers(PerceptionSettings(embedding_model=str(tmp_path))).try_out("open")


def test_the_readmes_block_is_still_a_red_block_once_it_is_named(start_server, monkeypatch):
    monkeypatch.setenv("CHRONOSTREAM_URL", start_server(perceivers=perceivers()))
    (code,) = re.findall(r"```python\n(.*?)```", (needs.ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    exec(code.replace("create(", "create(pace='every_frame', "), names := {})
    with Session(names["session"].id) as session:
        (thing,) = session.graph().objects
        assert (session.info().perception, thing.name) == ("open", "red block")
        assert 0.5 < thing.labels[0].score < 1
