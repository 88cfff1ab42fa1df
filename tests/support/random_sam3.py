"""SAM 3's real classes with random weights, since its own are gated."""

import string

_LAYERS = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 32}
TINY = {
    "vision_config": {
        "backbone_config": {
            **_LAYERS,
            "model_type": "sam3_vit_model",
            "num_hidden_layers": 2,
            "image_size": 112,
            "window_size": 4,
            "global_attn_indexes": [1],
        },
        "fpn_hidden_size": 32,
    },
    "text_config": {
        **_LAYERS,
        "num_hidden_layers": 1,
        "vocab_size": 54,
        "max_position_embeddings": 32,
        "bos_token_id": 52,
        "eos_token_id": 53,
    },
    "geometry_encoder_config": {**_LAYERS, "num_layers": 1},
    "detr_encoder_config": {**_LAYERS, "num_layers": 1},
    "detr_decoder_config": {**_LAYERS, "num_layers": 1, "num_queries": 4},
    "mask_decoder_config": {"hidden_size": 32, "num_attention_heads": 2},
}


def save_random_sam3(folder, **sizes):
    """With no `sizes`, it has the published model's. Its tokeniser has one token for each letter."""
    import torch
    from transformers import CLIPTokenizer, Sam3Config, Sam3ImageProcessor, Sam3Model, Sam3Processor

    config = Sam3Config(**sizes)
    side_px = config.vision_config.backbone_config.image_size
    letters = [letter + end for letter in string.ascii_lowercase for end in ("", "</w>")]
    vocabulary = {token: index for index, token in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])}
    pictures = Sam3ImageProcessor(size={"height": side_px, "width": side_px})
    Sam3Processor(pictures, CLIPTokenizer(vocab=vocabulary, merges=[])).save_pretrained(folder)
    torch.manual_seed(0)
    Sam3Model(config).save_pretrained(folder)
    return str(folder)
