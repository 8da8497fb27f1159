"""Tiny checkpoints of each family with random weights, spelt as the hub publishes them."""

import json

import standin
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

TRAINING_TEXT = """You are a helpful assistant. The user asks what is in the picture, and the system answers briefly.
Describe this image: a house with a red roof stands under the sun, and there's a green tree beside it.
What is the difference between these two images? Hello, world! Why is the sky blue? It's 9:41, we're here.

def answer(question):
    return {"name": "weather", "arguments": [1, 2.5]}  # look it up

Grüße aus Köln, café, 日本語のテキスト, 為什麼, русский язык 😀
"""
CONTROL_NAMES = "endoftext im_start im_end vision_start vision_end image_pad video_pad audio_start audio_end audio_pad"
CONTROL_TOKENS = [f"<|{name}|>" for name in CONTROL_NAMES.split()]
OMNI_TOKENS = {
    **{f"{kind}_token": f"<|{kind}_pad|>" for kind in ("image", "video", "audio")},
    **{f"{kind}_bos_token": f"<|{kind}_start|>" for kind in ("vision", "audio")},
    **{f"{kind}_eos_token": f"<|{kind}_end|>" for kind in ("vision", "audio")},
}
PLAIN_TOKENS = ["<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>", "<think>", "</think>"]
ROLE_TOKENS = ["system", "user", "assistant"]  # The talker knows a turn by one token.
SPOKEN_FRAMES = 20  # The talker never ends by itself, as the logit of its end is always zero.

EXPERTS = {"num_experts": 8, "num_experts_per_tok": 3, "moe_intermediate_size": 96, "norm_topk_prob": True}

TEXT_CONTENT = "{%- macro content_of(message) %}{{ message.content if message.content is string }}{% endmacro %}"
MEDIA_CONTENT = """
{%- macro content_of(message) %}
  {%- if message.content is string %}{{ message.content }}{% endif %}
  {%- for part in message.content if message.content is not string %}
    {%- if part.type == 'text' %}{{ part.text }}
    {%- elif message.role != 'system' and part.type in ('image', 'video') %}
      {{- '<|vision_start|><|' ~ part.type ~ '_pad|><|vision_end|>' }}
    {%- elif part.type == 'audio' %}<|audio_start|><|audio_pad|><|audio_end|>
    {%- endif %}
  {%- endfor %}
{%- endmacro %}"""
TILE_TOKENS = ["<image>", "<fake_token_around_image>", "<global-img>"]
TILE_CONTENT = """
{%- macro content_of(message) %}
  {%- for part in message.content %}{{ '<image>' if part.type == 'image' else part.text }}{% endfor %}
{%- endmacro %}"""
TURNS = r"""
{%- if tools %}{{ '<|im_start|>system\nTools: ' ~ tools | tojson ~ '<|im_end|>\n' }}{% endif %}
{%- for message in messages %}
  {%- if message.role == 'tool' %}
    {{- '<|im_start|>user\n<tool_response>\n' ~ content_of(message) ~ '\n</tool_response>' }}
  {%- else %}
    {{- '<|im_start|>' ~ message.role ~ '\n' }}
    {%- if message.reasoning_content and 'user' not in messages[loop.index:] | map(attribute='role') | list %}
      {{- '<think>\n' ~ message.reasoning_content | trim ~ '\n</think>\n\n' }}
    {%- endif %}
    {{- content_of(message) }}
    {%- for call in message.tool_calls %}
      {{- '\n<tool_call>\n' ~ call.get('function', call) | tojson ~ '\n</tool_call>' }}
    {%- endfor %}
  {%- endif %}
  {{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"""
THINKING_SWITCH = r"""
{%- if add_generation_prompt and enable_thinking is false %}{{ '<think>\n\n</think>\n\n' }}{% endif %}"""
ASR_TEMPLATE = r"""
{{- '<|im_start|>system\n' ~ (messages[0].content if messages[0].role == 'system') ~ '<|im_end|>\n<|im_start|>user\n' }}
{%- for message in messages if message.content is not string %}
  {%- for part in message.content if part.type == 'audio' %}
    {{- '<|audio_start|><|audio_pad|><|audio_end|>' }}
  {%- endfor %}
{%- endfor %}
{{- '<|im_end|>\n' ~ ('<|im_start|>assistant\n' if add_generation_prompt) }}"""


def write_json(path, value):
    path.write_text(json.dumps(value, indent=2))


def write_tokenizer(folder, template, more_controls=(), more_plain=(), **settings):
    """Gives the ids of the added tokens."""
    bpe = Tokenizer(models.BPE())
    bpe.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(vocab_size=450, initial_alphabet=bpe.pre_tokenizer.alphabet(), show_progress=False)
    bpe.train_from_iterator([TRAINING_TEXT], trainer)
    bpe.model.save(str(folder))
    plain = [*PLAIN_TOKENS, *more_plain]
    ids = {token: i for i, token in enumerate([*CONTROL_TOKENS, *plain, *more_controls], bpe.get_vocab_size())}
    flags = dict.fromkeys(["lstrip", "normalized", "rstrip", "single_word"], False)
    added = {i: {"content": token, **flags, "special": token not in plain} for token, i in ids.items()}
    config = {
        "tokenizer_class": "Qwen2Tokenizer",
        "added_tokens_decoder": added,
        "additional_special_tokens": CONTROL_TOKENS[1:],
        "bos_token": None,
        "eos_token": "<|im_end|>",
        "pad_token": "<|endoftext|>",
        "unk_token": None,
        "chat_template": template,
    }
    write_json(folder / "tokenizer_config.json", config | settings)
    standin.write_tokenizer_json(folder)
    return ids


def decoder_config(ids, tied):
    return {
        "attention_bias": False,
        "bos_token_id": ids["<|endoftext|>"],
        "eos_token_id": ids["<|im_end|>"],
        "head_dim": 128,
        "hidden_act": "silu",
        "hidden_size": 128,
        "intermediate_size": 256,
        "max_position_embeddings": 32768,
        "num_attention_heads": 8,
        "num_hidden_layers": 4,
        "num_key_value_heads": 2,
        "rms_norm_eps": 1e-6,
        "tie_word_embeddings": tied,
        "vocab_size": max(ids.values()) + 9,  # Released models too have rows that no token names.
    }


def qwen3_config(ids, tied):
    return decoder_config(ids, tied) | {
        "architectures": ["Qwen3ForCausalLM"],
        "model_type": "qwen3",
        "rope_scaling": None,
        "rope_theta": 1000000,
        "torch_dtype": "bfloat16",
    }


def vl_config(ids, tied, tower_head):
    text = {
        "dtype": "bfloat16",
        "model_type": "qwen3_vl_text",
        "rope_scaling": {"mrope_interleaved": True, "mrope_section": [24, 20, 20], "rope_type": "default"},
        "rope_theta": 5000000,
    }
    vision = {
        "deepstack_visual_indexes": [0, 1, 2],
        "depth": 4,
        "hidden_act": "gelu_pytorch_tanh",
        "hidden_size": 2 * tower_head,
        "in_channels": 3,
        "intermediate_size": 272,
        "model_type": "qwen3_vl",
        "num_heads": 2,
        "num_position_embeddings": 48 * 48,
        "out_hidden_size": 128,
        "patch_size": 16,
        "spatial_merge_size": 2,
        "temporal_patch_size": 2,
    }
    return {
        "architectures": ["Qwen3VLForConditionalGeneration"],
        "model_type": "qwen3_vl",
        "text_config": decoder_config(ids, tied) | text,
        "vision_config": vision,
        "tie_word_embeddings": tied,
        "image_token_id": ids["<|image_pad|>"],
        "video_token_id": ids["<|video_pad|>"],
        "vision_start_token_id": ids["<|vision_start|>"],
        "vision_end_token_id": ids["<|vision_end|>"],
    }


def moe_config(ids):
    return (
        qwen3_config(ids, tied=False) | EXPERTS | {"architectures": ["Qwen3MoeForCausalLM"], "model_type": "qwen3_moe"}
    )


def vl_moe_config(ids):
    config = vl_config(ids, tied=False, tower_head=72)
    config["text_config"] |= EXPERTS | {"model_type": "qwen3_vl_moe_text"}
    config["vision_config"]["model_type"] = "qwen3_vl_moe"
    return config | {"architectures": ["Qwen3VLMoeForConditionalGeneration"], "model_type": "qwen3_vl_moe"}


def omni_config(ids):
    thinker = vl_moe_config(ids) | {
        "model_type": "qwen3_omni_moe_thinker",
        "position_id_per_seconds": 13,
        "audio_token_id": ids["<|audio_pad|>"],
        "audio_start_token_id": ids["<|audio_start|>"],
        "audio_end_token_id": ids["<|audio_end|>"],
    }
    del thinker["architectures"], thinker["tie_word_embeddings"], thinker["vision_config"]["num_position_embeddings"]
    thinker["text_config"] |= {"model_type": "qwen3_omni_moe_text", "rope_theta": 1000000}
    thinker["text_config"]["max_position_embeddings"] = 65536
    thinker["vision_config"]["model_type"] = "qwen3_omni_moe_vision_encoder"
    thinker["audio_config"] = {
        "activation_function": "gelu",
        "d_model": 128,
        "downsample_hidden_size": 12,
        "encoder_attention_heads": 2,
        "encoder_ffn_dim": 200,
        "encoder_layers": 2,
        "n_window": 50,
        "n_window_infer": 800,
        "num_mel_bins": 128,
        "output_dim": 128,
    }
    return {
        "architectures": ["Qwen3OmniMoeForConditionalGeneration"],
        "model_type": "qwen3_omni_moe",
        "enable_audio_output": False,
        "im_end_token_id": ids["<|im_end|>"],
        "thinker_config": thinker,
    }


def speaking_omni_config(ids):
    """Its frames are as long as the release's, with fewer codes. The vocoder's window is short enough to slide."""
    config = omni_config(ids)
    thinker = config["thinker_config"]
    thinker["text_config"]["num_hidden_layers"] = 5
    small = {"hidden_size": 96, "intermediate_size": 80, "num_hidden_layers": 2, "num_attention_heads": 2}
    text = small | EXPERTS | {"shared_expert_intermediate_size": 72, "vocab_size": 100 + 1024}
    text |= {key: thinker["text_config"][key] for key in ("head_dim", "rope_scaling", "rope_theta")}
    special = ["pad_id", "bos_id", "eos_token_id", "nothink_id", "think_bos_id", "think_eos_id"]
    shared = ["position_id_per_seconds", "vision_start_token_id", "audio_start_token_id"]
    talker = {f"codec_{name}": number for number, name in enumerate(special, 200)}
    talker |= {key: thinker[key] for key in [*shared, "image_token_id", "video_token_id", "audio_token_id"]}
    talker |= {"speaker_id": {"chelsie": 301, "ethan": 302}, "accept_hidden_layer": 4, "thinker_hidden_size": 128}
    talker |= {"text_config": text, "num_code_groups": 4, "spatial_merge_size": 2}
    predictor = {"vocab_size": 100, "num_code_groups": 4, "num_key_value_heads": 1, "head_dim": 32, "rope_theta": 500}
    talker["code_predictor_config"] = small | predictor
    code2wav = {"codebook_size": 100, "num_quantizers": 4, "num_key_value_heads": 2, "sliding_window": 5}
    config |= {"talker_config": talker, "code2wav_config": small | code2wav | {"decoder_dim": 80}}
    config |= {f"tts_{name}_token_id": ids[f"<tts_{name}>"] for name in ("pad", "bos", "eos")}
    config |= {f"{role}_token_id": ids[role] for role in ROLE_TOKENS}
    return config | {"enable_audio_output": True, "im_start_token_id": ids["<|im_start|>"]}


def make_tiny_speaker(folder):
    template = MEDIA_CONTENT + TURNS
    ids = write_tokenizer(folder, template, ["<tts_pad>", "<tts_bos>", "<tts_eos>"], ROLE_TOKENS, **OMNI_TOKENS)
    write_processor(folder, template, hears=True)
    write_json(folder / "config.json", speaking_omni_config(ids))
    write_json(folder / "generation_config.json", {"talker_max_new_tokens": SPOKEN_FRAMES + 1, "talker_top_k": 20})
    standin.write_weights(folder, seed=0, outliers=False)
    tensors = {name: tensor.clone() for name, tensor in load_file(folder / "model.safetensors").items()}
    tensors["talker.codec_head.weight"][speaking_omni_config(ids)["talker_config"]["codec_eos_token_id"]] = 0
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    return folder


def asr_config(ids):
    thinker = {
        "audio_config": omni_config(ids)["thinker_config"]["audio_config"],
        "audio_token_id": ids["<|audio_pad|>"],
        "text_config": decoder_config(ids, tied=True) | {"model_type": "qwen3", "rope_theta": 1000000},
    }
    thinker["text_config"]["rope_scaling"] = {"mrope_section": [24, 20, 20], "rope_type": "default"}
    return {"architectures": ["Qwen3ASRForConditionalGeneration"], "model_type": "qwen3_asr", "thinker_config": thinker}


def make_tiny_asr(folder, hf_layout):
    ids = write_tokenizer(folder, ASR_TEMPLATE, more_plain=["<asr_text>"], **OMNI_TOKENS)
    (folder / "tokenizer.json").unlink()
    write_json(folder / "config.json", asr_config(ids))
    write_json(folder / "chat_template.json", {"chat_template": ASR_TEMPLATE})
    write_json(folder / "preprocessor_config.json", {"feature_size": 128, "hop_length": 160, "n_fft": 400})
    write_json(folder / "generation_config.json", {"eos_token_id": [ids["<|endoftext|>"], ids["<|im_end|>"]]})
    standin.write_weights(folder, seed=0, outliers=False)
    if hf_layout:
        standin.to_asr_hf_layout(folder)
    return folder


def hybrid_decoder_config(ids, experts, shared_width):
    """Value heads share key heads three to one as in the 27B, or two to one as in the 35B."""
    shared = {"shared_expert_intermediate_size": shared_width}
    return (
        decoder_config(ids, tied=not experts)
        | {"head_dim": 256, "num_hidden_layers": 8, "full_attention_interval": 4, "linear_conv_kernel_dim": 4}
        | {"linear_key_head_dim": 128, "linear_value_head_dim": 128, "linear_num_key_heads": 2}
        | {"linear_num_value_heads": 4 if experts else 6}
        | (EXPERTS | shared if experts else {})
    )


def hybrid_config(ids, experts, shared_width=0):
    kind, name = ("qwen3_5_moe", "Qwen3_5Moe") if experts else ("qwen3_5", "Qwen3_5")
    rope = {"mrope_interleaved": True, "mrope_section": [11, 11, 10], "rope_type": "default"}
    config = vl_config(ids, tied=not experts, tower_head=64)
    config["text_config"] = hybrid_decoder_config(ids, experts, shared_width) | {
        "model_type": f"{kind}_text",
        "eos_token_id": ids["<|endoftext|>"],
        "layer_types": (["linear_attention"] * 3 + ["full_attention"]) * 2,
        "rope_parameters": rope | {"rope_theta": 10000000, "partial_rotary_factor": 0.25},
    }
    config["text_config"].pop("norm_topk_prob", None)
    config["vision_config"] |= {"model_type": kind, "deepstack_visual_indexes": []}
    return config | {"architectures": [f"{name}ForConditionalGeneration"], "model_type": kind}


def next_config(ids, shared_width):
    return hybrid_decoder_config(ids, True, shared_width) | {
        "architectures": ["Qwen3NextForCausalLM"],
        "model_type": "qwen3_next",
        "partial_rotary_factor": 0.25,
        "rope_scaling": None,
        "rope_theta": 10000000,
    }


def llama_config(ids):
    return qwen3_config(ids, tied=True) | {"architectures": ["LlamaForCausalLM"], "model_type": "llama", "head_dim": 16}


def smolvlm_config(ids):
    vision = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 2, "num_hidden_layers": 12}
    return {
        "architectures": ["SmolVLMForConditionalGeneration"],
        "model_type": "smolvlm",
        "image_token_id": ids["<image>"],
        "pad_token_id": ids["<|endoftext|>"],
        "scale_factor": 2,
        "text_config": llama_config(ids) | {"tie_word_embeddings": False},
        "vision_config": vision | {"image_size": 128, "patch_size": 32},
    }


def write_tile_processor(folder):
    """Its template reads only lists of parts, as some vision models' templates do."""
    common = {"processor_class": "SmolVLMProcessor"}
    sizes = {"size": {"longest_edge": 256}, "max_image_size": {"longest_edge": 128}}
    sampling = {"video_sampling": {"fps": 1, "max_frames": 64, "video_size": {"longest_edge": 128}}}
    image = {"image_processor_type": "SmolVLMImageProcessor"}
    write_json(folder / "preprocessor_config.json", common | image | sizes | sampling)
    write_json(folder / "processor_config.json", common | {"image_seq_len": 4})
    write_json(folder / "chat_template.json", {"chat_template": TILE_CONTENT + TURNS})


def write_processor(folder, template, hears):
    common = {
        "patch_size": 16,
        "temporal_patch_size": 2,
        "merge_size": 2,
        "image_mean": [0.5] * 3,
        "image_std": [0.5] * 3,
        "processor_class": "Qwen3VLProcessor",
    }
    image = {"size": {"shortest_edge": 1 << 16, "longest_edge": 1 << 24}}
    video = {"size": {"shortest_edge": 1 << 12, "longest_edge": 3 << 23}}
    image["image_processor_type"] = "Qwen2VLImageProcessorFast"
    video["video_processor_type"] = "Qwen3VLVideoProcessor"
    if hears:
        image = {"image_processor_type": "Qwen2VLImageProcessor", "min_pixels": 3136, "max_pixels": 12845056}
        image |= {"feature_extractor_type": "WhisperFeatureExtractor", "processor_class": "Qwen3OmniMoeProcessor"}
        image |= {"feature_size": 128, "hop_length": 160, "n_fft": 400, "sampling_rate": 16000}
    else:
        write_json(folder / "video_preprocessor_config.json", common | video)
    write_json(folder / "preprocessor_config.json", common | image)
    write_json(folder / "chat_template.json", {"chat_template": template})


def make_tiny(folder, family, outliers=False, tower_head=64, tied=True, shared_width=160):
    """`outliers` plants large channels, which leave the model's function as it is."""
    if family.startswith("asr"):
        return make_tiny_asr(folder, hf_layout=family == "asr_hf")
    if family == "speaker":
        return make_tiny_speaker(folder)
    config_of = {
        "qwen3": lambda ids: qwen3_config(ids, tied),
        "vl": lambda ids: vl_config(ids, tied, tower_head),
        "moe": moe_config,
        "vl_moe": vl_moe_config,
        "omni": omni_config,
        "hybrid": lambda ids: hybrid_config(ids, experts=False),
        "hybrid_moe": lambda ids: hybrid_config(ids, experts=True, shared_width=shared_width),
        "next": lambda ids: next_config(ids, shared_width),
        "llama": llama_config,
        "smolvlm": smolvlm_config,
    }[family]
    is_qwen35 = family.startswith("hybrid")
    sees, hears, tiles = is_qwen35 or family in ("vl", "vl_moe", "omni"), family == "omni", family == "smolvlm"
    template = (MEDIA_CONTENT if sees else TEXT_CONTENT) + TURNS + THINKING_SWITCH * (is_qwen35 or not sees)
    folder.mkdir(parents=True, exist_ok=True)
    ids = write_tokenizer(folder, template, TILE_TOKENS * tiles, **(OMNI_TOKENS if hears else {}))
    if tiles:
        write_tile_processor(folder)
    if sees:
        write_processor(folder, template, hears)
    write_json(folder / "config.json", config_of(ids))
    end, pad = ids["<|im_end|>"], ids["<|endoftext|>"]
    sampling = {"do_sample": True, "temperature": 0.7, "top_k": 20, "top_p": 0.8}
    if not hears:
        write_json(folder / "generation_config.json", sampling | {"eos_token_id": [end, pad], "pad_token_id": pad})
    standin.write_weights(folder, seed=0, outliers=outliers)
    return folder
