"""Makes a convolutional backbone cheaper to run, without changing what it computes."""

from typing import Any

import torch

_FROZEN_EPSILON = 1e-5
"""transformers' frozen batch norms keep no `eps`, and all use this one."""


def fold_batch_norms(model: Any, trial_inputs: dict[str, Any]) -> int:
    """Merges batch norms into the convolutions that feed them, and returns how many it merged.

    One trial run shows which feeds which, so it needs to know nothing of the architecture.
    """
    names = {module: name for name, module in model.named_modules()}
    pairs = _convolutions_by_norm(model, trial_inputs)
    with torch.no_grad():
        for norm, convolution in pairs.items():
            scale = norm.weight * (norm.running_var + getattr(norm, "eps", _FROZEN_EPSILON)).rsqrt()
            bias = 0 if convolution.bias is None else convolution.bias
            convolution.weight = torch.nn.Parameter(convolution.weight * scale[:, None, None, None])
            convolution.bias = torch.nn.Parameter(norm.bias + (bias - norm.running_mean) * scale)
            model.set_submodule(names[norm], torch.nn.Identity())
    return len(pairs)


def _convolutions_by_norm(model: Any, trial_inputs: dict[str, Any]) -> dict[Any, Any]:
    pairs: dict[Any, Any] = {}
    latest: list[Any] = [None, None, None]

    def after_convolution(convolution: Any, _arguments: Any, output: Any) -> None:
        latest[:] = convolution, output, output._version

    def before_norm(norm: Any, arguments: Any) -> None:
        # An in-place activation between the two hands on the same tensor, at a later version.
        if arguments[0] is latest[1] and arguments[0]._version == latest[2]:
            pairs[norm] = latest[0]

    hooks = []
    for module in model.modules():
        if type(module) is torch.nn.Conv2d:
            hooks.append(module.register_forward_hook(after_convolution))
        elif _is_plain_batch_norm(module):
            hooks.append(module.register_forward_pre_hook(before_norm))
    with torch.no_grad():
        model(**trial_inputs)
    for hook in hooks:
        hook.remove()
    return pairs


def _is_plain_batch_norm(module: Any) -> bool:
    """Subclasses of BatchNorm2d, such as timm's, may hold an activation too."""
    if type(module) is torch.nn.BatchNorm2d:
        return bool(module.affine and module.track_running_stats)
    return type(module).__name__.endswith("FrozenBatchNorm2d")
