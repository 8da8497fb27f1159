"""Gives a stand-in the files, the tensor names and the appended token of Qwen's embedders and rerankers."""

import json
import shutil
import sys
from pathlib import Path

from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, processors

QUERY_PROMPT = "Instruct: Given a web search query, retrieve relevant passages that answer the query\nQuery:"


def write_json(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value))


def write_modules(folder, *kinds):
    paths = ["", *(f"{number}_{kind.rpartition('.')[2]}" for number, kind in enumerate(kinds[1:], 1))]
    modules = [
        {"idx": number, "name": str(number), "path": path, "type": f"sentence_transformers.{kind}"}
        for number, (path, kind) in enumerate(zip(paths, kinds, strict=True))
    ]
    write_json(folder / "modules.json", modules)


def make_embedder(model, folder):
    shutil.copytree(model, folder, dirs_exist_ok=True)
    config = json.loads((folder / "config.json").read_text())
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    end = "<|endoftext|>"
    appending = processors.TemplateProcessing(f"$A {end}", special_tokens=[(end, tokenizer.token_to_id(end))])
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(trim_offsets=False), appending])
    tokenizer.save(str(folder / "tokenizer.json"))
    write_modules(folder, "models.Transformer", "models.Pooling", "models.Normalize")
    if "vision_config" in config:
        pooling = {"embedding_dimension": config["text_config"]["hidden_size"], "pooling_mode": "lasttoken"}
        prompts = {"prompts": {"default": "Represent the user's input."}, "default_prompt_name": "default"}
    else:
        modes = {"pooling_mode_mean_tokens": False, "pooling_mode_lasttoken": True}
        pooling = {"word_embedding_dimension": config["hidden_size"]} | modes
        prompts = {"prompts": {"query": QUERY_PROMPT, "document": ""}, "default_prompt_name": None}
        tensors = load_file(model / "model.safetensors")
        bare = {name.removeprefix("model."): tensor for name, tensor in tensors.items() if name != "lm_head.weight"}
        save_file(bare, folder / "model.safetensors", {"format": "pt"})
    write_json(folder / "1_Pooling/config.json", pooling)
    write_json(folder / "config_sentence_transformers.json", prompts)


def make_reranker(model, folder, yes, no):
    shutil.copytree(model, folder, dirs_exist_ok=True)
    write_modules(folder, "base.modules.transformer.Transformer", "cross_encoder.modules.logit_score.LogitScore")
    write_json(folder / "1_LogitScore/config.json", {"true_token_id": yes, "false_token_id": no})


if __name__ == "__main__":
    make_embedder(*map(Path, sys.argv[1:]))
