"""Small random networks, built by transformers so that it can serve as their reference."""

import json

import torch
from random_models.blueprint import byte_tokenizer
from transformers import Idefics3Config, Idefics3ForConditionalGeneration

TEMPLATE = (
    "{% for part in messages[0]['content'] %}{{ part['text'] if part['type'] == 'text' else '<image>' }}"
    "{% endfor %}{% if add_generation_prompt %}Answer:{% endif %}"
)


def randomise(model, seed=0):
    """Weights large and uneven enough that a wrong wire changes the result, and exact in bfloat16."""
    generator = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            noise = torch.randn(parameter.shape, generator=generator)
            if parameter.ndim == 1:
                values = 0.3 * noise + name.endswith("weight")
            else:
                inputs = parameter[0].numel() if parameter.ndim == 4 else parameter.shape[-1]
                values = 1.5 * noise / inputs**0.5
            parameter.copy_(values.bfloat16())
    return model.eval()


def write_tiny_granite(folder):
    """Granite-Docling's files and layout, with 32-pixel tiles and a token a byte."""
    places = [f"<row_{row}_col_{column}>" for row in range(1, 5) for column in range(1, 5)]
    specials = ["<end>", "<image>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>"]
    tokenizer = byte_tokenizer(specials + places)
    tokenizer.save(str(folder / "tokenizer.json"))
    end = tokenizer.token_to_id("<end>")

    ids = {"bos_token_id": end, "eos_token_id": end, "pad_token_id": end}
    config = Idefics3Config(
        text_config={
            "model_type": "llama",
            "vocab_size": 320,
            "hidden_size": 48,
            "intermediate_size": 96,
            "num_hidden_layers": 2,
            "num_attention_heads": 6,
            "num_key_value_heads": 2,
            "head_dim": 8,
            "max_position_embeddings": 8192,
            "rope_parameters": {"rope_type": "default", "rope_theta": 1e5},
            **ids,
        },
        vision_config={
            "hidden_size": 32,
            "intermediate_size": 64,
            "num_hidden_layers": 2,
            "num_attention_heads": 4,
            "image_size": 32,
            "patch_size": 4,
        },
        scale_factor=4,
        image_token_id=tokenizer.token_to_id("<image>"),
        **ids,
    )
    randomise(Idefics3ForConditionalGeneration(config)).bfloat16().save_pretrained(folder)

    (folder / "chat_template.jinja").write_text(TEMPLATE)
    settings = {
        "tokenizer_config.json": {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "eos_token": "<end>",
            "pad_token": "<end>",
        },
        "processor_config.json": {"image_seq_len": 4, "processor_class": "Idefics3Processor"},
        "preprocessor_config.json": {
            "image_processor_type": "Idefics3ImageProcessor",
            "image_mean": [0.4, 0.5, 0.6],
            "image_std": [0.5, 0.4, 0.3],
            "max_image_size": {"longest_edge": 32},
            "size": {"longest_edge": 128},
            "resample": 1,
        },
    }
    for name, content in settings.items():
        (folder / name).write_text(json.dumps(content))
    return folder
