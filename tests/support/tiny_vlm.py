"""A random Qwen3-VL of a few thousand weights, with its real processor, and a few episodes to train it on."""

import json

import cv2
import numpy as np

CONTROL_TOKENS = [
    "<|im_start|>",
    "<|im_end|>",
    "<|vision_start|>",
    "<|vision_end|>",
    "<|image_pad|>",
    "<|video_pad|>",
]
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{% for part in m.content %}"
    "{% if part.type == 'text' %}{{ part.text }}"
    "{% else %}<|vision_start|><|image_pad|><|vision_end|>{% endif %}"
    "{% endfor %}<|im_end|>\n{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def save_processor(folder, most_pixels):
    """Its tokeniser has one token for each byte. Returns what a model's configuration must know of it."""
    import transformers as hf
    from tokenizers.pre_tokenizers import ByteLevel

    vocabulary = {byte: id for id, byte in enumerate(sorted(ByteLevel.alphabet()))}
    tokenizer = hf.Qwen2Tokenizer(vocab=vocabulary, merges=[], extra_special_tokens=CONTROL_TOKENS)
    size = {"shortest_edge": 32**2, "longest_edge": most_pixels}
    pictures = hf.Qwen2VLImageProcessor(patch_size=16, size=size)
    hf.Qwen3VLProcessor(pictures, tokenizer, hf.Qwen3VLVideoProcessor(), TEMPLATE).save_pretrained(folder)
    names = (f"{name}_token_id" for name in ("vision_start", "vision_end", "image", "video"))
    return len(tokenizer), dict(zip(names, tokenizer.convert_tokens_to_ids(CONTROL_TOKENS[2:]), strict=True))


def save_tiny_qwen(folder):
    import torch
    import transformers as hf

    vocabulary_size, token_ids = save_processor(folder, 128**2)
    layers = {"hidden_size": 16, "intermediate_size": 32, "initializer_range": 0.2}
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 1, 1], "mrope_interleaved": True}
    text = {"num_hidden_layers": 2, "num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 8}
    vision = {"depth": 2, "num_heads": 2, "out_hidden_size": 16, "num_position_embeddings": 16}
    config = hf.Qwen3VLConfig(
        text_config=layers | text | {"vocab_size": vocabulary_size, "rope_parameters": rope},
        vision_config=layers | vision | {"deepstack_visual_indexes": [0]},
        **token_ids,
    )
    torch.manual_seed(0)
    hf.Qwen3VLForConditionalGeneration(config).save_pretrained(folder)


def turn(t, question, answer, *frame_times, **more):
    frames = [{"t": at, "image": f"{at % 3}.png"} for at in frame_times]
    return {"t": t, "question": question, "frames": frames, "answer": answer, **more}


def episode(family, *turns, scene="kitchen", **more):
    return {"format": 1, "scene": scene, "family": family, "turns": turns, "system": "Look.", **more}


def mixed_episodes(scene="kitchen"):
    """Uneven in weights, turns, answers' lengths and pictures' sizes, so that a wrong mean shows."""
    episodes = [
        episode("categorical", turn(0, "Which?", {"option": 1}, 0, options=["a cup", "a bowl"])),
        episode("categorical", turn(1, "Is it red?", {"yes": True}, 0, 1), weight=0.25),
        episode("numeric", turn(2, "How far?", {"number": -12.25, "unit": "m"}, 2), weight=3),
        episode(
            "trajectory",
            turn(1, "How many cups?", {"count": 2}, 0, 1),
            turn(2, "Say something.", {"text": "for context"}, 2, scored=False),
            turn(4, "When did I see it?", {"time": 1.5}, 4),
            turn(4, "In which turn?", {"index": 1}),
        ),
        episode("trajectory", turn(0, "What is it?", {"text": "a tall lamp"}, 0)),
    ]
    return [each | {"scene": scene} for each in episodes]


def write_lines(path, records):
    """With the pictures that `turn` names."""
    rng = np.random.default_rng(0)
    for number, shape in enumerate([(32, 32, 3), (32, 64, 3), (96, 128, 3)]):
        cv2.imwrite(str(path.parent / f"{number}.png"), rng.integers(0, 256, shape, np.uint8))
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def tiny_recipe(model, **changes):
    from chronostream_lab.training.recipe import load_recipe

    small = {
        "model": str(model),
        "precision": "fp32",
        "batch": 2,
        "learning_rate": 0.01,
        "frame_pixels": 4096,
    }
    return load_recipe(changes=small | changes)


def gradient(accelerator, recipe, examples, batch=slice(None)):
    """The trainer's loss and flat gradient for one batch, by default of all the episodes."""
    from chronostream_lab.training.encoding import Encoder
    from chronostream_lab.training.learner import Learner
    from chronostream_lab.training.model import load_model, load_processor
    from chronostream_lab.training.run import weighed

    encoder = Encoder(load_processor(recipe), recipe.frame_pixels, recipe.max_tokens)
    items = weighed([encoder.script(example) for example in examples], recipe)
    learner = Learner(accelerator, load_model(recipe), encoder, recipe)
    return learner.backward(items[batch], len(items)), flat(p.grad for p in learner.model.parameters())


def flat(tensors):
    return np.concatenate([tensor.detach().cpu().numpy().ravel() for tensor in tensors if tensor is not None])


class Interrupted(Exception):
    pass


def interrupt_at(step):
    def progress(stage, done, *_):
        if (stage, done) == ("training", step):
            raise Interrupted

    return progress
