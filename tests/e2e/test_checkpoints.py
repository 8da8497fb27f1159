"""Checkpoints as trainers and their users save them give transformers' answers."""

import json
import random
import re
import shutil

import pytest
import standin
import torch
import transformers
from chats import ROOT, SCENE, ask, question
from hub_models import load_model
from reference import Reference
from safetensors.torch import load_file, save_file
from serving import Server
from tiny_models import write_json
from user import variant_of

SAVED = ROOT / "tests/data/checkpoints"
WEIGHTS = "model.safetensors"
FAMILIES = ["qwen3", "moe", "vl", "vl_moe", "omni", "hybrid", "hybrid_moe", "next", "llama", "smolvlm"]
TEXT = question("Why is the sky blue? " * 12)
PICTURE = question(SCENE, "What is this?")


def chat_for(family):
    return TEXT if family in ("qwen3", "moe", "llama", "next") else PICTURE


def read_json(path):
    return json.loads(path.read_text())


def text_config_of(config):
    thinker = config.get("thinker_config", config)
    return thinker.get("text_config", thinker)


def assert_as_transformers(user, model, chat, *options):
    answer = ask(user, model, chat, *options)
    reference = Reference(model)
    reference.check(reference.inputs(chat), answer)
    return answer


def assert_same_bits(user, model, original, chat):
    found, expected = ask(user, model, chat), ask(user, original, chat)
    assert (found["logprobs"], found["notices"]) == (expected["logprobs"], expected["notices"])


@pytest.fixture
def changed(tiny, tmp_path):
    """changed(family, **fields) is a tiny model with other fields in its decoder's config, and weights to match."""

    def make(family, **fields):
        model = shutil.copytree(tiny(family), tmp_path / "model")
        config = read_json(model / "config.json")
        text_config_of(config).update(fields)
        write_json(model / "config.json", config)
        standin.write_weights(model, seed=0, outliers=False)
        return model

    return make


@pytest.fixture
def renamed(tmp_path):
    def make(original, rename):
        model = shutil.copytree(original, tmp_path / "renamed")
        save_file({rename(name): tensor for name, tensor in load_file(original / WEIGHTS).items()}, model / WEIGHTS)
        return model

    return make


@pytest.mark.parametrize(
    "name, expected",
    [
        ("own_head", [72, 252, 239, 63]),
        ("visual_prefix", [45, 193, 255, 63]),
        ("head_only", [53, 24, 250, 44]),
        ("yarn", [114, 140, 151, 217]),
    ],
)
def test_a_saved_checkpoint_gives_transformers_tokens(user, name, expected):
    answer = user.json("run", SAVED / name, "-p", "Hi", "--precision", "full", "--max-tokens", 4)
    assert (answer["token_ids"], answer["notices"]) == (expected, [])


def without_defaults(saved, config):
    """The JSON of a config, without the keys that its class would give the same value."""
    # Where the class leaves these two open, they follow from the other keys.
    derived = [key for key in ("head_dim", "num_key_value_heads") if getattr(type(config), key, None) is None]
    defaults = {key: value for key, value in type(config)().to_dict().items() if key not in derived}
    kept = {}
    for key, value in saved.items():
        if isinstance(section := getattr(config, key, None), transformers.PreTrainedConfig):
            kept[key] = without_defaults(value, section)
        elif key == "model_type" or key not in defaults or json.loads(json.dumps(defaults[key])) != value:
            kept[key] = value
    return kept


def take_some_defaults(text, defaults, draw):
    """Tiny models share few values with their classes, so these are moved to the class's where the draw says so."""
    rope = text.get("rope_scaling") or {}
    for key in ("rms_norm_eps", "max_position_embeddings", "norm_topk_prob", "rope_theta"):
        if key in text and draw.random() < 0.7:
            text[key] = defaults.rope_parameters[key] if key == "rope_theta" else getattr(defaults, key, text[key])
    if rope and draw.random() < 0.7:
        del text["rope_scaling"]


@pytest.mark.parametrize("family", FAMILIES)
def test_saved_again_without_the_keys_that_have_their_defaults(user, tiny, tmp_path, family):
    original = shutil.copytree(tiny(family), tmp_path / "original")
    config = read_json(original / "config.json")
    defaults = type(transformers.AutoConfig.from_pretrained(original).get_text_config())()
    take_some_defaults(text_config_of(config), defaults, random.Random(family))
    write_json(original / "config.json", config)

    saved = tmp_path / "saved"
    model = load_model(original, torch.bfloat16)
    model.save_pretrained(saved)
    transformers.AutoProcessor.from_pretrained(original).save_pretrained(saved)
    whole = read_json(saved / "config.json")
    write_json(saved / "config.json", without_defaults(whole, model.config))
    assert "hidden_act" in text_config_of(whole) and "hidden_act" not in (saved / "config.json").read_text()
    assert_same_bits(user, saved, original, chat_for(family))
    assert_as_transformers(user, saved, chat_for(family))


# Each has only what its class's defaults get wrong, such as a tower that does not fit the decoder.
VISION = {"vision_config": {"out_hidden_size": 2048}}
BARE_CONFIGS = {
    "Qwen3ForCausalLM": {"model_type": "qwen3"},
    "Qwen3MoeForCausalLM": {"model_type": "qwen3_moe"},
    "Qwen3VLForConditionalGeneration": {"model_type": "qwen3_vl", "vision_config": {"out_hidden_size": 4096}},
    "Qwen3VLMoeForConditionalGeneration": {"model_type": "qwen3_vl_moe", "text_config": {"tie_word_embeddings": False}}
    | VISION,
    "Qwen3OmniMoeThinkerForConditionalGeneration": {
        "model_type": "qwen3_omni_moe_thinker",
        "text_config": {"head_dim": 64},
        "audio_config": {"output_dim": 2048},
    }
    | VISION,
    "Qwen3_5ForConditionalGeneration": {"model_type": "qwen3_5", "vision_config": {"out_hidden_size": 4096}},
    "Qwen3_5MoeForConditionalGeneration": {"model_type": "qwen3_5_moe"} | VISION,
    "Qwen3NextForCausalLM": {"model_type": "qwen3_next"},
    "LlamaForCausalLM": {"model_type": "llama"},
    "Idefics3ForConditionalGeneration": {"model_type": "idefics3", "pad_token_id": 0, "scale_factor": 7},
    "SmolVLMForConditionalGeneration": {
        "model_type": "smolvlm",
        "text_config": {},
        "vision_config": {"image_size": 256},
    },
}


@pytest.mark.parametrize("architecture", BARE_CONFIGS)
def test_a_bare_config_has_the_sizes_of_its_class(user, tmp_path, architecture):
    write_json(tmp_path / "config.json", BARE_CONFIGS[architecture])
    config = transformers.AutoConfig.from_pretrained(tmp_path)
    with torch.device("meta"):
        expected = getattr(transformers, architecture)(config).num_parameters()
    found, text = user.json("info", tmp_path)["model"], config.get_text_config()
    assert (found["parameters"], found["context"]) == (expected, text.max_position_embeddings)
    assert (found["heads"], found["experts_per_token"]) == (
        text.num_attention_heads,
        getattr(text, "num_experts_per_tok", 0),
    )


YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64}
LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
SETTINGS = {
    "yarn": ("qwen3", {"rope_scaling": YARN}),
    "yarn as type": ("moe", {"rope_scaling": {"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 99}}),
    "yarn tuned": (
        "qwen3",
        {"rope_scaling": YARN | {"beta_fast": 8, "beta_slow": 2, "truncate": False, "attention_factor": 1.3}},
    ),
    "yarn with mscale": ("qwen3", {"rope_scaling": YARN | {"mscale": 3.0, "mscale_all_dim": 1.0}}),
    "yarn with a picture": (
        "vl",
        {"rope_scaling": {"rope_type": "yarn", "factor": 3.0, "mrope_section": [16, 24, 24]}},
    ),
    "a null base": ("qwen3", {"rope_theta": None, "rope_parameters": {"rope_type": "default", "rope_theta": 500.0}}),
    "linear": ("llama", {"rope_scaling": {"rope_type": "linear", "factor": 2.0}}),
    "dynamic": ("llama", {"rope_scaling": {"rope_type": "dynamic", "factor": 2.0}}),
    "llama3": ("llama", {"rope_scaling": LLAMA3 | {"original_max_position_embeddings": 128}}),
    "attention bias": ("qwen3", {"attention_bias": True}),
    "every bias": ("llama", {"attention_bias": True, "mlp_bias": True}),
    "dense layers": ("moe", {"mlp_only_layers": [3], "decoder_sparse_step": 2}),
    "no key heads": ("qwen3", {"num_key_value_heads": None}),
    "a window that no layer has": ("qwen3", {"use_sliding_window": True, "sliding_window": 8}),
}


@pytest.mark.parametrize("case", SETTINGS)
def test_a_setting_of_the_decoder(user, changed, case):
    family, fields = SETTINGS[case]
    assert assert_as_transformers(user, changed(family, **fields), chat_for(family))["notices"] == []


def test_ranks_add_a_bias_once(user, changed):
    assert_as_transformers(user, changed("llama", attention_bias=True, mlp_bias=True), TEXT, "--tensor-parallel", 2)


def test_the_towers_activation_and_rope(user, tiny_vl, tmp_path):
    vision = read_json(tiny_vl / "config.json")["vision_config"]
    vision |= {"hidden_act": "gelu", "rope_parameters": {"rope_theta": 50.0}}
    assert_as_transformers(user, variant_of(tiny_vl, tmp_path / "model", vision_config=vision), PICTURE)


def test_yarn_lengthens_the_context(user, tiny_qwen3, tmp_path):
    model = variant_of(tiny_qwen3, tmp_path / "model", max_position_embeddings=80, rope_scaling=YARN)
    assert user.json("info", model)["model"]["context"] == 256
    assert len(assert_as_transformers(user, model, TEXT)["prompt_token_ids"]) > 80


def test_rope_scaling_beside_rope_parameters(user, tmp_path):
    """transformers then forgets rope_theta, which is seldom what was meant."""
    rope = {"rope_type": "default", "rope_theta": 1e6}
    model = variant_of(SAVED / "yarn", tmp_path / "model", rope_parameters=rope, rope_scaling=YARN)
    (notice,) = assert_as_transformers(user, model, TEXT)["notices"]
    assert "rope_theta is 10000 and not 1000000" in notice


@pytest.mark.parametrize("family, layers_without", [("qwen3", 1), ("moe", 4)])
def test_a_sliding_window_limits_the_context(user, changed, family, layers_without):
    model = changed(family, use_sliding_window=True, sliding_window=40, max_window_layers=layers_without)
    answer = assert_as_transformers(user, model, question("Why?"))
    assert "limited to its 40 tokens" in answer["notices"][0]
    assert "context of 40" in user.error(2, "run", model, "-p", TEXT[0]["content"])


def as_qwen2_vl(name):
    return name.replace("model.language_model.", "model.").replace("model.visual.", "visual.")


PREFIXES = {
    "no model.": ("qwen3", lambda name: name.removeprefix("model.")),
    "no model. with a tower": ("vl_moe", lambda name: name.removeprefix("model.")),
    "no model. with tiles": ("smolvlm", lambda name: name.removeprefix("model.")),
    "model. twice": ("moe", lambda name: "model." + name),
    "Qwen2-VL's": ("vl", as_qwen2_vl),
    "Qwen2-VL's with delta nets": ("hybrid", as_qwen2_vl),
    "a tower's decoder alone": ("next", lambda name: re.sub(r"^model\.", "model.language_model.", name)),
    "torch.compile's": ("llama", lambda name: "_orig_mod." + name),
    "distributed training's": ("omni", lambda name: "module." + name),
    "PEFT's": ("qwen3", lambda name: "base_model.model." + name),
}


@pytest.mark.parametrize("case", PREFIXES)
def test_a_trainers_prefix(user, tiny, renamed, case):
    family, rename = PREFIXES[case]
    assert_same_bits(user, renamed(tiny(family), rename), tiny(family), chat_for(family))


def test_omnis_thinker_saved_alone(user, tiny, tmp_path):
    saved = tmp_path / "thinker"
    load_model(tiny("omni"), torch.bfloat16).thinker.save_pretrained(saved)
    transformers.AutoProcessor.from_pretrained(tiny("omni")).save_pretrained(saved)
    assert read_json(saved / "config.json")["model_type"] == "qwen3_omni_moe_thinker"
    assert_same_bits(user, saved, tiny("omni"), PICTURE)


def test_a_merged_adapter_with_more_tokens_and_its_own_head(user, tiny_qwen3, tmp_path):
    torch.manual_seed(0)
    model, tokenizer = load_model(tiny_qwen3), transformers.AutoTokenizer.from_pretrained(tiny_qwen3)
    tokenizer.add_tokens([f"<unit{number}>" for number in range(21)])
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.roll(1, 0))
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "saved")
    saved = variant_of(tmp_path / "saved", tmp_path / "model", tie_word_embeddings=True)
    assert assert_as_transformers(user, saved, question("Say <unit20>."))["notices"] == []


def test_special_tokens_saved_as_a_list_of_empty_strings(user, tiny_qwen3, tmp_path):
    transformers.AutoTokenizer.from_pretrained(tiny_qwen3).save_pretrained(
        shutil.copytree(tiny_qwen3, tmp_path / "saved")
    )
    model = variant_of(tmp_path / "saved", tmp_path / "model", "tokenizer_config.json", extra_special_tokens=["", ""])
    assert_same_bits(user, model, tiny_qwen3, TEXT)


@pytest.mark.parametrize("family", ["llama", "smolvlm"])
def test_a_tokenizer_with_whole_words_and_a_start_token(user, tiny, tmp_path, family):
    """Llama 3's has both. No merge leads to the word that is added here."""
    model = shutil.copytree(tiny(family), tmp_path / "model")
    tokenizer = read_json(model / "tokenizer.json")
    vocabulary, start = tokenizer["model"]["vocab"], tokenizer["added_tokens"][0]
    last = max(vocabulary, key=vocabulary.get)
    vocabulary["Ġzyzzyva"] = whole_word = vocabulary.pop(last)
    tokenizer["model"] |= {"ignore_merges": True, "merges": tokenizer["model"]["merges"][:-1]}
    single = [{"SpecialToken": {"id": start["content"], "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]
    special = {start["content"]: {"id": start["content"], "ids": [start["id"]], "tokens": [start["content"]]}}
    tokenizer["post_processor"] = {
        "type": "TemplateProcessing",
        "single": single,
        "pair": single,
        "special_tokens": special,
    }
    write_json(model / "tokenizer.json", tokenizer)
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": start["content"]}
    write_json(model / "tokenizer_config.json", read_json(model / "tokenizer_config.json") | settings)

    text = "A zyzzyva, and two zyzzyvas."
    assert whole_word in assert_as_transformers(user, model, question(text))["prompt_token_ids"]
    expected = transformers.AutoTokenizer.from_pretrained(model)(text)["input_ids"]
    assert ask(user, model, question(text), "--raw")["prompt_token_ids"] == expected and expected[0] == start["id"]


def test_tensors_that_nothing_uses_are_named(user, tiny_qwen3, tmp_path):
    model = shutil.copytree(tiny_qwen3, tmp_path / "model")
    more = {name: torch.ones(2) for name in ("v_head.weight", "v_head.bias", "model.rotary_emb.inv_freq")}
    save_file(load_file(tiny_qwen3 / WEIGHTS) | more, model / WEIGHTS)
    (notice,) = ask(user, model, TEXT, "--tensor-parallel", 2)["notices"]
    assert notice.endswith("not used: v_head.bias and 1 more")


@pytest.mark.parametrize("family", ["vl", "smolvlm"])
def test_a_vision_model_saved_without_its_processor_reads_text(user, tiny, tmp_path, family):
    model = shutil.copytree(
        tiny(family), tmp_path / "model", ignore=shutil.ignore_patterns("*preprocessor_config.json")
    )
    assert_same_bits(user, model, tiny(family), TEXT)
    assert "copy the processor's files" in user.error(2, "run", model, SCENE, "-p", "Hi")


@pytest.mark.parametrize("left_out", [("image_mean", "image_std", "size"), ()])
def test_the_processors_defaults_and_switches(user, tiny_vl, tmp_path, left_out):
    model = shutil.copytree(tiny_vl, tmp_path / "model")
    settings = read_json(model / "preprocessor_config.json") | {"do_normalize": bool(left_out)}
    write_json(model / "preprocessor_config.json", {key: settings[key] for key in settings if key not in left_out})
    assert_as_transformers(user, model, PICTURE)


def test_the_tokenizers_end_token_stops_an_answer(user):
    with Server(user, SAVED / "base_eos") as server:
        reply = server.chat("Hi", logit_bias={"258": 100}, max_tokens=6)
    assert (reply.choices[0].finish_reason, reply.usage.completion_tokens) == ("stop", 1)


def test_max_new_tokens_holds_unless_the_request_says_otherwise(user, tiny_qwen3, tmp_path):
    model = variant_of(tiny_qwen3, tmp_path / "model", "generation_config.json", max_new_tokens=3, do_sample=False)
    answer = user.json("run", model, "-p", "Hi")
    assert (len(answer["token_ids"]), answer["finish_reason"]) == (3, "length")
    assert "max_new_tokens" in answer["notices"][0] and "--max-tokens" in answer["notices"][0]
    answer = user.json("run", model, "-p", "Hi", "--max-tokens", 5)
    assert (len(answer["token_ids"]), answer["notices"]) == (5, [])
    (tmp_path / "in.jsonl").write_text(json.dumps({"custom_id": "a", "body": {"messages": question("Hi")}}))
    user.run("batch", model, "in.jsonl", "-o", "out.jsonl")
    assert "max_new_tokens of 3" in (tmp_path / "out.jsonl").read_text()


def test_sampling_without_top_k_keeps_50_tokens(user, tiny_qwen3, tmp_path):
    model = shutil.copytree(tiny_qwen3, tmp_path / "model")
    write_json(model / "generation_config.json", {"do_sample": True, "temperature": 5})
    plain, fifty, every = (
        user.json("run", model, "-p", "Hi", "--seed", 1, "--max-tokens", 12, *options)["token_ids"]
        for options in ([], ["--top-k", 50], ["--top-k", 0])
    )
    assert plain == fifty != every


def test_generation_settings_that_foveal_lacks_are_named(user, tiny_qwen3, tmp_path):
    fields = {"num_beams": 4, "no_repeat_ngram_size": 3, "typical_p": 1.0, "bad_words_ids": None}
    (notice,) = ask(user, variant_of(tiny_qwen3, tmp_path / "model", "generation_config.json", **fields), TEXT)[
        "notices"
    ]
    assert "sets num_beams, no_repeat_ngram_size, which" in notice


def test_a_message_of_text_reaches_a_vision_template_as_a_string(user, tiny_vl, tiny_qwen3, tmp_path):
    template = read_json(tiny_qwen3 / "tokenizer_config.json")["chat_template"]
    model = variant_of(tiny_vl, tmp_path / "model", "chat_template.json", chat_template=template)
    expected = transformers.AutoProcessor.from_pretrained(model).apply_chat_template(
        TEXT, add_generation_prompt=True, tokenize=True
    )
    answer = ask(user, model, TEXT)
    assert ([answer["prompt_token_ids"]], answer["notices"]) == (expected, [])


def test_a_template_that_reads_only_lists_gets_them(user, tiny):
    assert assert_as_transformers(user, tiny("smolvlm"), TEXT)["notices"] == []


def test_omnis_template_keeps_the_reasoning_of_a_tool_loop(user, standin):
    model = standin("Qwen3-Omni-30B-A3B-Instruct", "--tiny")
    call = {"type": "function", "function": {"name": "weather", "arguments": {"city": "Köln"}}}
    chat = [
        {"role": "user", "content": "Is it raining?"},
        {"role": "assistant", "content": "", "reasoning_content": "I must look.", "tool_calls": [call]},
        {"role": "tool", "content": "No."},
    ]
    processor = transformers.AutoProcessor.from_pretrained(model)
    text = processor.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
    assert "I must look." in text
    assert ask(user, model, chat, tokens=1)["prompt_token_ids"] == processor.tokenizer(text)["input_ids"]
