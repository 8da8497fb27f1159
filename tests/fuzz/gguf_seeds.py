"""gguf_seeds.py FOLDER writes inputs for gguf_fuzz. They are a few kB, so that most mutations hit structure."""

import itertools
import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np
from gguf_files import QUANTIZED_TYPES, write_gguf

SIZES = {"block_count": 1, "context_length": 64, "embedding_length": 256, "feed_forward_length": 2}
SIZES |= {"attention.head_count": 1, "attention.key_length": 2, "attention.layer_norm_rms_epsilon": 1e-6}
EXPERTS = {"expert_count": 2, "expert_used_count": 1, "expert_feed_forward_length": 1}
DELTA_NET = {f"ssm.{key}": 2 for key in ("group_count", "state_size", "conv_kernel")}
DELTA_NET |= {"ssm.time_step_rank": 4, "ssm.inner_size": 256, "rope.dimension_count": 2}
TOWER = {f"clip.vision.{key}": 4 for key in ("embedding_length", "feed_forward_length", "image_size", "patch_size")}
TOWER |= {"clip.vision.block_count": 1, "clip.vision.attention.head_count": 1, "clip.vision.projection_dim": 256}
TOWER |= {"clip.vision.image_mean": [0.5], "clip.vision.image_std": [0.5], "clip.has_vision_encoder": True}
TOWER |= {"clip.vision.attention.layer_norm_epsilon": 1e-6, "clip.vision.projector.scale_factor": 1}
TOWER_SHAPES = {"v.position_embd.weight": [1, 4], "v.blk.0.ffn_up.weight": [4, 4]}
TOWER_SHAPES |= {"v.patch_embd.weight": [2, 3, 1, 1], "v.patch_embd.weight.1": [2, 3, 1, 1]}
# An architecture, its keys, the shapes of its tensors, its own token, and its tower.
MODELS = [
    ("llama", {}, {"blk.0.attn_q.weight": [2, 256], "blk.0.attn_q.bias": [2], "rope_freqs.weight": [1]}, "c", None),
    ("llama", {"rope.scaling.factor": 2.0}, {}, "<fake_token_around_image>", "idefics3"),
    ("qwen3moe", EXPERTS, {"blk.0.ffn_gate_up_exps.weight": [2, 2, 256]}, "c", None),
    ("qwen3vlmoe", EXPERTS, {"blk.0.ffn_up_exps.weight": [2, 1, 256]}, "<|audio_pad|>", None),
    ("qwen3vl", {"rope.dimension_sections": [1, 0, 0, 0]}, {}, "c", "qwen3vl_merger"),
    ("qwen35", DELTA_NET, {"blk.0.ssm_a": [4], "blk.0.ssm_out.weight": [1, 256]}, "c", "qwen3vl_merger"),
    ("qwen3next", DELTA_NET | EXPERTS, {"blk.0.ssm_ba.weight": [8, 2], "output_norm.weight": [2]}, "c", None),
]


def content_of(architecture, metadata, shapes, kind):
    weights, size = gguf.GGML_QUANT_SIZES[kind]
    tensors = {
        name: (np.ones([*shape[:-1], 256 // weights * size], np.uint8), kind)
        if shape[-1] == 256
        else np.ones(shape, np.float32)
        for name, shape in shapes.items()
    }
    with tempfile.TemporaryDirectory() as folder:
        return write_gguf(Path(folder, "seed.gguf"), architecture, metadata, tensors).read_bytes()


corpus = Path(sys.argv[1])
corpus.mkdir(parents=True, exist_ok=True)
for number, (model, name) in enumerate(itertools.product(MODELS, ["F16", *QUANTIZED_TYPES])):
    architecture, keys, shapes, token, projector = model
    kind = gguf.GGMLQuantizationType[name]
    tokenizer = {"model": "gpt2", "pre": "smollm", "tokens": ["a", "b", "ab", token], "token_type": [1, 1, 1, 3]}
    tokenizer |= {"merges": ["a b"], "eos_token_id": 3}
    metadata = {f"{architecture}.{key}": value for key, value in (SIZES | keys).items()}
    metadata |= {f"tokenizer.ggml.{key}": value for key, value in tokenizer.items()}
    files = [content_of(architecture, metadata, shapes | {"token_embd.weight": [1, 256]}, kind)]
    if projector:
        files.append(content_of("clip", TOWER | {"clip.projector_type": projector}, TOWER_SHAPES, kind))
    (corpus / f"seed-{number}").write_bytes(b"\n--\n".join(files))
