"""Which perceivers this server has, and which one `auto` means."""

import importlib.util
import threading
from typing import Literal, TypeAlias

from chronostream_service.perception.perceiver import Perceiver, PerceptionError
from chronostream_service.perception.settings import PerceptionSettings

Perception: TypeAlias = Literal["client", "geometric", "detector", "sam3", "none"]

_MODELS: tuple[Perception, ...] = ("sam3", "detector")
"""The best first."""
_MODEL_PACKAGES = ("torch", "torchvision", "transformers", "timm", "PIL")


class Perceivers:
    """Hands out one shared perceiver of each kind. No method loads weights: a first frame does."""

    def __init__(self, settings: PerceptionSettings | None = None) -> None:
        self._settings = settings or PerceptionSettings()
        self._made: dict[str, Perceiver] = {}
        self._lock = threading.Lock()

    def resolve(self, requested: Perception | Literal["auto"], profile: str) -> Perception:
        """What a session will use. Raises PerceptionError where this server lacks what it asks for."""
        if requested == "auto":
            models = _MODELS if profile == "room" else ()
            return next((name for name in models if self.why_unavailable(name) is None), "geometric")
        if reason := self.why_unavailable(requested):
            raise PerceptionError(reason)
        return requested

    def why_unavailable(self, name: Perception) -> str | None:
        """The cause and the mend, or None where it is available. It reads the settings, never the network."""
        if name not in _MODELS:
            return None
        if name == "sam3" and not self._settings.sam3_model:
            return (
                "Perception `sam3` is not set up. Ask for access to the weights of facebook/sam3, "
                "then set CHRONOSTREAM_SAM3_MODEL=facebook/sam3 on every role."
            )
        if not self._settings.perceiver_url and not all(map(importlib.util.find_spec, _MODEL_PACKAGES)):
            return (
                f"Perception `{name}` needs the models extra. In a checkout of Chronostream, run: "
                "pip install '.[models]'. Or set CHRONOSTREAM_PERCEIVER_URL to a `chronostream perceiver`."
            )
        return None

    def get(self, name: Perception) -> Perceiver | None:
        """None for `client` and `none`, where the server perceives nothing."""
        if name in ("client", "none"):
            return None
        with self._lock:
            if name not in self._made:
                if reason := self.why_unavailable(name):
                    raise PerceptionError(reason)
                self._made[name] = self._make(name)
            return self._made[name]

    def _make(self, name: Perception) -> Perceiver:
        # Imported here, so that a process pays only for the perceivers that its sessions use.
        if name == "geometric":
            from chronostream_service.perception.geometric import GeometricPerceiver

            return GeometricPerceiver()
        if self._settings.perceiver_url:
            from chronostream_service.perception.remote import RemotePerceiver

            return RemotePerceiver(name, self._settings.perceiver_url, self._settings)
        if name == "sam3" and self._settings.sam3_model:
            from chronostream_service.perception.sam3 import Sam3

            return Sam3(self._settings.sam3_model, self._settings)
        from chronostream_service.perception.detector import Detector

        return Detector(self._settings)
