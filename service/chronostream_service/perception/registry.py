"""The list of perceivers: what each needs and gives, how it is made, and which one `auto` means."""

import importlib.util
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name

import numpy as np

from chronostream_client.wire.sessions import Perception
from chronostream_memory.graph.inputs import Color, Frame
from chronostream_service.perceiver import Embedder, Perceiver, PerceiverRegistry, PerceptionError, Traits
from chronostream_service.perception.remote import RemoteEmbedder, RemotePerceiver
from chronostream_service.perception.settings import PerceptionSettings

_EXTRAS = {
    "open": ("huggingface_hub", "onnx", "onnxruntime", "safetensors", "tokenizers"),
    "models": ("torch", "torchvision", "transformers", "timm", "PIL"),
}


@dataclass(frozen=True)
class Listing:
    factory: str
    """A class in this package. It is imported on first use, and given the settings if it has weights."""
    traits: Traits
    extra: str | None = None
    """What must be installed, unless a remote perceiver is set."""
    warm_up: str | None = None
    """A function in this package that compiles its kernels."""
    why_not_set_up: Callable[[PerceptionSettings], str | None] = lambda _: None


def _is_installed(extra: str) -> bool:
    return all(map(importlib.util.find_spec, _EXTRAS[extra]))


def _why_no_sam3(settings: PerceptionSettings) -> str | None:
    fix = (
        "Perception `sam3` is not set up. Ask for access to the weights of facebook/sam3, "
        "then set CHRONOSTREAM_SAM3_MODEL=facebook/sam3 on every role."
    )
    return None if settings.sam3_model else fix


def _why_no_embedder(settings: PerceptionSettings) -> str | None:
    off = settings.embedding_model == "none"
    return "Perception `open` is turned off. Unset CHRONOSTREAM_EMBEDDING_MODEL." if off else None


PERCEIVERS: dict[Perception, Listing] = {
    "sam3": Listing(
        "sam3:Sam3",
        Traits(needs="color", has_weights=True, finds_phrases=True, embeds=True),
        extra="models",
        why_not_set_up=_why_no_sam3,
    ),
    "open": Listing(
        "geometric:GeometricPerceiver",
        Traits(needs="depth", reads_depth=True, embeds=True, names=True, surveys=True),
        extra="open",
        warm_up="geometric:warm_up",
        why_not_set_up=_why_no_embedder,
    ),
    "geometric": Listing(
        "geometric:GeometricPerceiver", Traits(needs="depth", reads_depth=True), warm_up="geometric:warm_up"
    ),
    "detector": Listing(
        "detector:Detector", Traits(needs="color", has_weights=True, embeds=True), extra="models"
    ),
}
"""`auto` takes the first that is available. The API's `wire.sessions.Perception` has the same names."""


class Perceivers(PerceiverRegistry):
    def __init__(self, settings: PerceptionSettings | None = None) -> None:
        self._settings = settings or PerceptionSettings()
        self._made: dict[str, Perceiver] = {}
        self._embedder: Embedder | None = None
        self._surveyor: Perceiver | None = None
        self._lock = threading.Lock()

    def resolve(self, requested: Perception) -> Perception:
        if requested == "auto":
            return next(name for name in PERCEIVERS if self.why_unavailable(name) is None)
        if reason := self.why_unavailable(requested):
            raise PerceptionError(reason)
        return requested

    def why_unavailable(self, name: Perception) -> str | None:
        """The cause and the fix, or None where it is available. It reads the settings, never the network."""
        if (listing := PERCEIVERS.get(name)) is None:
            return None
        if reason := listing.why_not_set_up(self._settings):
            return reason
        if listing.extra and not self._settings.perceiver_url and not _is_installed(listing.extra):
            return (
                f"Perception `{name}` needs the {listing.extra} extra. In a checkout of Chronostream, run: "
                f"pip install '.[{listing.extra}]'. Or set CHRONOSTREAM_PERCEIVER_URL to a "
                "`chronostream perceiver`."
            )
        return None

    def traits(self, name: Perception) -> Traits | None:
        return PERCEIVERS[name].traits if name in PERCEIVERS else None

    def get(self, name: Perception) -> Perceiver | None:
        with self._lock:
            if name in PERCEIVERS and name not in self._made:
                if reason := self.why_unavailable(name):
                    raise PerceptionError(reason)
                self._made[name] = self._make(name, PERCEIVERS[name])
            return self._made.get(name)

    def embedder(self) -> Embedder | None:
        with self._lock:
            if self._embedder is None and self.why_unavailable("open") is None:
                if url := self._settings.perceiver_url:
                    self._embedder = RemoteEmbedder(url, self._settings)
                else:
                    self._embedder = resolve_name(f"{__package__}.embedding.siglip:Siglip")(self._settings)
            return self._embedder

    def surveyor(self) -> Perceiver | None:
        settings = self._settings
        with self._lock:
            if not self._surveyor and settings.survey_model != "none" and not self.why_unavailable("open"):
                if url := settings.perceiver_url:
                    self._surveyor = RemotePerceiver("surveyor", Traits(needs="color"), url, settings)
                else:
                    self._surveyor = resolve_name(f"{__package__}.surveyor:Surveyor")(settings)
            return self._surveyor

    def try_out(self, name: Perception) -> None:
        """Runs its models on a blank picture. Raises PerceptionError where one cannot be loaded."""
        blank = np.zeros((480, 640, 3), np.uint8)
        if perceiver := self.get(name):
            perceiver.perceive(Frame(0.0, color=Color(blank)), (0, 0, 1), ["cup"])
            if PERCEIVERS[name].traits.embeds and (embedder := self.embedder()):
                embedder.embed_pictures([blank])
            if PERCEIVERS[name].traits.surveys and (surveyor := self.surveyor()):
                surveyor.perceive(Frame(0.0, color=Color(blank)), (0, 0, 1), ())

    def _make(self, name: Perception, listing: Listing) -> Perceiver:
        if listing.traits.has_weights and self._settings.perceiver_url:
            return RemotePerceiver(name, listing.traits, self._settings.perceiver_url, self._settings)
        factory: Callable[..., Perceiver] = resolve_name(f"{__package__}.{listing.factory}")
        return factory(self._settings) if listing.traits.has_weights else factory()

    @staticmethod
    def warm_up(*names: Perception) -> None:
        """By default, all of them."""
        for name in names or PERCEIVERS:
            if function := PERCEIVERS[name].warm_up:
                resolve_name(f"{__package__}.{function}")()
