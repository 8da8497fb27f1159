"""`--lora` against PEFT, which makes each adapter and computes what it should give."""

import json
import shutil

import numpy as np
import pytest
import torch
from adapters import CONFIG, WEIGHTS, Adapted, edited, renamed
from chats import SCENE, STRIP, ask, question
from hub_models import column
from safetensors.torch import load_file, save_file
from test_experts import one_by_one, outputs_first, resized, with_tensors
from test_packed_cache import identity, packed_files

slow = pytest.mark.slow
TEXT = question("Why is the sky blue?")
PICTURE = question(SCENE, "What is in the picture?")
ATTENTION = ["q_proj", "k_proj", "v_proj", "o_proj"]
EXPERTS = ["experts.gate_up_proj", "experts.down_proj"]
LINEAR = r".*\.(\w+_proj(_\w+)?|qkv|proj|(linear_)?fc\d|shared_expert_gate)"
OTHER_FAMILIES = ["qwen3", "vl", "moe", "omni", "hybrid", "hybrid_moe", "next", "llama", "smolvlm"]
Q = "base_model.model.model.layers.0.self_attn.q_proj"


@pytest.fixture(scope="module")
def plain(tiny_qwen3, tmp_path_factory):
    return Adapted(tiny_qwen3, tmp_path_factory.mktemp("adapter"), target_modules=ATTENTION)


@pytest.mark.parametrize("family", ["vl_moe", *(pytest.param(name, marks=slow) for name in OTHER_FAMILIES)])
def test_every_layer_of_each_family(user, tiny, tmp_path, family):
    """With the tower's convolution, the routers and the fused experts. rsLoRA must reach the experts too."""
    has_experts = family in ("moe", "vl_moe", "omni", "hybrid_moe", "next")
    adapted = Adapted(
        tiny(family),
        tmp_path / "adapter",
        target_modules=[*ATTENTION] if family == "moe" else LINEAR + "|.*patch_embedding",
        target_parameters=[*EXPERTS, "mlp.gate.weight"] if has_experts else None,
        use_rslora=True,
        rank_pattern={"experts.down_proj": 3},
        alpha_pattern={"gate.weight": 4},
    )
    adapted.check_answer(user, TEXT if family in ("qwen3", "moe", "next", "llama") else PICTURE)


def test_patterns_and_dora_on_several_ranks(user, tiny_qwen3, tmp_path):
    """A pattern is anchored at a dot and at the end. Ranks cut the rows that DoRA takes the length of."""
    adapted = Adapted(
        tiny_qwen3,
        tmp_path / "adapter",
        target_modules="all-linear",
        use_dora=True,
        modules_to_save=["input_layernorm"],
        rank_pattern={"proj": 1, r"layers\.[12]\..*(q|down)_proj": 17, "^model.layers.0.mlp.up_proj": 2},
        alpha_pattern={"^o_proj": 500, "self_attn": 500, "v_proj": 40, r"3\.mlp.*": 0.5},
    )
    adapted.check_answer(user, TEXT, "--tensor-parallel", 2)


@slow
@pytest.mark.parametrize(
    "config",
    [{"bias": "all"}, {"bias": "lora_only", "lora_bias": True}, {"use_dora": True}, {"modules_to_save": ["merger"]}],
    ids=lambda config: "-".join(config),
)
def test_the_tower_alone(user, tiny_vl, tmp_path, config):
    targets = r".*visual\.(blocks.*\.(qkv|proj|linear_fc\d)|patch_embed\.proj)"
    if "lora_bias" not in config:  # PEFT has none for an embedding.
        targets += r"|.*visual\.pos_embed"
    Adapted(tiny_vl, tmp_path / "adapter", target_modules=targets, strength=3, **config).check_answer(user, PICTURE)


def with_new_tokens(adapted):
    """Qwen's embeddings have spare rows, so that a few new tokens make them shorter."""
    tokenizer = getattr(adapted.processor, "tokenizer", adapted.processor)
    tokenizer.add_tokens(["sky blue", "picture?"])
    adapted.model.resize_token_embeddings(len(tokenizer))
    adapted.processor.save_pretrained(adapted.folder)


def with_many_new_tokens(adapted):
    getattr(adapted.processor, "tokenizer", adapted.processor).add_tokens([f"<new{n}>" for n in range(30)])
    with_new_tokens(adapted)


SOME_TOKENS = list(range(400, 20, -3))
EMBEDDING_CASES = {
    "head": {"target_modules": ["lm_head"]},
    "embeddings": {"target_modules": ["embed_tokens"]},
    "embeddings_not_saved": {"target_modules": ["embed_tokens", "lm_head"], "save_embeddings": False},
    "embeddings_dora": {"target_modules": ["embed_tokens"], "use_dora": True},
    "embeddings_kept_tied": {"target_modules": ["embed_tokens"], "ensure_weight_tying": True},
    "copy_of_head": {"modules_to_save": ["lm_head"]},
    "copy_of_embeddings": {"modules_to_save": ["embed_tokens"]},
    "copy_kept_tied": {"modules_to_save": ["embed_tokens"], "ensure_weight_tying": True},
    "tokens": {"trainable_token_indices": SOME_TOKENS},
    "tokens_of_each": {"trainable_token_indices": {"embed_tokens": SOME_TOKENS, "lm_head": SOME_TOKENS[::2]}},
    "shorter": {"prepare": with_new_tokens},
    "longer_copies": {"prepare": with_many_new_tokens, "modules_to_save": ["embed_tokens", "lm_head"]},
    "longer_copy_of_embeddings": {"prepare": with_many_new_tokens, "modules_to_save": ["embed_tokens"]},
    "longer_factors": {"prepare": with_many_new_tokens, "target_modules": ["embed_tokens", "lm_head"]},
    "longer_tokens": {"prepare": with_many_new_tokens, "trainable_token_indices": SOME_TOKENS},
}


@pytest.mark.parametrize(
    "case, tied",
    [
        pytest.param(case, tied, marks=[] if tied and case in ("head", "longer_copies") else slow)
        for case in EMBEDDING_CASES
        for tied in (True, False)
        if tied or case in ("embeddings_not_saved", "tokens", "longer_copies")
    ],
)
def test_embeddings_and_heads(user, tiny, tmp_path, case, tied):
    model = tiny("qwen3") if tied else tiny("qwen3", tied=False)
    config = {"target_modules": ["q_proj"]} | EMBEDDING_CASES[case]
    Adapted(model, tmp_path / "adapter", merge=not tied, **config).check_answer(user, TEXT, "--tensor-parallel", 2)


@slow
@pytest.mark.parametrize("family", ["vl", "omni"])
def test_new_tokens_in_a_model_that_sees(user, tiny, tmp_path, family):
    how = {"target_modules": ["q_proj"], "modules_to_save": ["embed_tokens", "lm_head"]}
    Adapted(tiny(family), tmp_path / "adapter", with_many_new_tokens, **how).check_answer(user, PICTURE)


def by_expert(tensors, experts=8):
    """Fused factors as the modules that each expert had before transformers 5."""
    split = {name: tensor for name, tensor in tensors.items() if ".experts." not in name}
    for name in (name for name in tensors if ".experts." in name and "lora_A" in name):
        a, b = tensors[name].unflatten(0, (experts, -1)), tensors[name.replace("_A", "_B")].unflatten(1, (-1, experts))
        parts = ["gate", "up"] if "base_layer" in name else ["down"]
        for expert in range(experts):
            for part, rows in zip(parts, b[..., expert].chunk(len(parts)), strict=True):
                module = f"{name.partition('.experts.')[0]}.experts.{expert}.{part}_proj"
                split |= {f"{module}.lora_A.weight": a[expert], f"{module}.lora_B.weight": rows}
    return split


def swapped(tensors, experts=8):
    """Fused factors as PEFT 0.18 shaped them on transformers 5: A takes the outputs."""
    turned = dict(tensors)
    for name in (name for name in tensors if ".experts." in name and "lora_A" in name):
        a, b = tensors[name].unflatten(0, (experts, -1)), tensors[name.replace("_A", "_B")].unflatten(1, (-1, experts))
        turned[name] = b.permute(2, 1, 0).flatten(0, 1)
        turned[name.replace("_A", "_B")] = a.permute(2, 1, 0).flatten(1, 2)
    return turned


@slow
@pytest.mark.parametrize("expert_width", [96, 64, 128], ids=["oblong", "square_gate_up", "square_down"])
def test_any_layout_of_experts_fits_any_other(user, tiny, tmp_path, expert_width):
    published = resized(tiny("vl_moe"), tmp_path / "model", moe_intermediate_size=expert_width)
    tensors = load_file(published / "model.safetensors")
    turned, split = (with_tensors(published, tmp_path / f.__name__, f(tensors)) for f in (outputs_first, one_by_one))
    # transformers does not turn a published tensor that is square, so it gets the layout that it uses itself.
    adapter = Adapted(turned, tmp_path / "a", target_modules=[], target_parameters=EXPERTS)
    expected = adapter.check_answer(user, TEXT, "--tensor-parallel", 2)["logprobs"]
    others = [published, split]
    modules = edited(adapter.folder, tmp_path / "modules", by_expert, target_parameters=None)
    older = edited(adapter.folder, tmp_path / "older", swapped, peft_version="0.18.1")
    for base, lora in [*((base, adapter.folder) for base in others), (adapter.base, modules), (others[1], older)]:
        assert ask(user, base, TEXT, "--lora", lora, "--tensor-parallel", 2)["logprobs"] == expected


@slow
@pytest.mark.parametrize(
    "config",
    [{"target_parameters": EXPERTS[:1]}, {"target_parameters": EXPERTS[1:]}, {"modules_to_save": ["experts"]}],
    ids=["gate_up", "down", "copies"],
)
def test_a_part_of_the_experts(user, tiny, tmp_path, config):
    Adapted(tiny("moe"), tmp_path / "adapter", target_modules=["q_proj"], **config).check_answer(user, TEXT)


@slow
def test_the_names_of_other_classes_and_versions(user, tiny, tmp_path):
    """Other engines have loaded these without a word, and then answered as the base model."""
    model = tiny("hybrid")
    adapted = Adapted(model, tmp_path / "adapter", target_modules=["q_proj", "in_proj_qkv", "linear_fc1"])
    expected = adapted.check_answer(user, PICTURE)["logprobs"]
    spellings = [
        ("model.language_model.", "model."),
        ("model.language_model.", "language_model.model."),
        ("model.visual.", "visual."),
        ("base_model.model.", ""),
        (".weight", ".default.weight"),
    ]
    for number, (old, new) in enumerate(spellings):
        lora = edited(adapted.folder, tmp_path / str(number), renamed(old, new))
        assert ask(user, model, PICTURE, "--lora", lora)["logprobs"] == expected


@slow
def test_an_adapters_template_outranks_every_one_of_the_base(user, tiny_vl, tmp_path):
    def prepare(adapted):
        adapted.processor.chat_template = "Answer kindly. " + adapted.processor.chat_template
        adapted.processor.save_pretrained(adapted.folder)

    adapted = Adapted(tiny_vl, tmp_path / "adapter", prepare, target_modules=ATTENTION)
    own = adapted.check_answer(user, PICTURE)["prompt_token_ids"]
    base = ask(user, tiny_vl, PICTURE)["prompt_token_ids"]
    assert len(own) > len(base)
    (adapted.folder / "chat_template.jinja").unlink()
    assert ask(user, tiny_vl, PICTURE, "--lora", adapted.folder)["prompt_token_ids"] == base


@slow
@pytest.mark.parametrize("name", ["smollm", "smolvlm"])
def test_trained_models(user, request, tmp_path, name):
    model = request.getfixturevalue(name)
    adapted = Adapted(model, tmp_path / "adapter", target_modules=LINEAR, use_dora=name == "smollm", strength=0.3)
    chat = TEXT
    if name == "smolvlm":
        chat, adapted.processor.image_processor.size = question(STRIP, "Describe this."), {"longest_edge": 512}
        adapted.processor.save_pretrained(adapted.folder)
    adapted.check_answer(user, chat)


@slow
@pytest.mark.parametrize("family", ["qwen3", "vl_moe"])
def test_on_orbax(user, tiny, orbax_of, tmp_path, family):
    how = {"target_parameters": EXPERTS} if family == "vl_moe" else {"modules_to_save": ["lm_head"], "use_dora": True}
    adapted = Adapted(tiny(family), tmp_path / "adapter", target_modules=LINEAR, **how)
    adapted.check_answer(user, PICTURE if family == "vl_moe" else TEXT, "--weights", orbax_of(tiny(family)))


@slow
def test_drafts_leave_the_answer_as_it_is(user, tiny, tmp_path):
    """The adapter would not fit the smaller model, and the draft head has layers of the same names as the model's."""
    model = tiny("hybrid")
    adapted = Adapted(model, tmp_path / "adapter", with_many_new_tokens, target_modules=LINEAR, save_embeddings=True)
    expected = adapted.check_answer(user, TEXT, "--draft", "off")["logprobs"]
    for draft in ("mtp", tiny("llama")):
        assert ask(user, model, TEXT, "--lora", adapted.folder, "--draft", draft)["logprobs"] == expected


def test_the_packed_cache_tells_adapters_apart(user, plain, tmp_path):
    def answer(*options):
        return column(ask(user, plain.base, TEXT, *options, tokens=1), "logprob").tolist()

    first = shutil.copytree(plain.folder, tmp_path / "first")
    second = edited(first, tmp_path / "second", lora_alpha=30)
    choices = [(), ("--lora", first), ("--lora", second)]
    answers = [answer(*choice) for choice in choices]
    written = list(map(identity, packed_files(user)))
    assert len(written) == len(np.unique(answers, axis=0)) == 3
    assert [answer(*choice) for choice in choices] == answers
    assert list(map(identity, packed_files(user))) == written

    # Training goes on in the same folder.
    shutil.copy(second / CONFIG, first)
    assert answer("--lora", first) == answers[2]
    save_file({name: 0 * tensor for name, tensor in load_file(second / WEIGHTS).items()}, first / WEIGHTS)
    assert answer("--lora", first) == answers[0]

    [entry] = user.json("list")
    assert (entry["id"], entry["packed_bytes"]) == (str(plain.base), sum(f.stat().st_size for f in packed_files(user)))
    user.run("rm", first)
    assert len(packed_files(user)) == 2
    user.run("rm", plain.base)
    assert packed_files(user) == []


def without(part):
    return lambda tensors: {name: tensor for name, tensor in tensors.items() if not name.startswith(part)}


def with_tensor(name, tensor):
    return lambda tensors: tensors | {name: tensor}


def test_what_cannot_be_merged_is_refused_by_name(user, plain, tmp_path):
    embeddings = "base_model.model.model.embed_tokens"
    tokens = with_tensor(f"{embeddings}.token_adapter.trainable_tokens_delta", torch.ones(1, 128))
    cases = {
        "peft_type IA3": {"peft_type": "IA3"},
        "task_type SEQ_CLS": {"task_type": "SEQ_CLS"},
        "sets alora_invocation_tokens": {"alora_invocation_tokens": [1, 2]},
        "sets layer_replication": {"layer_replication": [[0, 2], [1, 4]]},
        "sets use_qalora": {"use_qalora": True},
        "sets kasa_config": {"kasa_config": {"beta": 0.1}},
        '"pissa_niter_4", which changes': {"init_lora_weights": "pissa_niter_4"},
        "an MLX adapter": {"fine_tune_type": "lora"},
        "no regular expression": {"rank_pattern": {"q_proj[": 4}},
        '"r" is 0': {"r": 0},
        "where the model and adapter_config.json mean [": {"r": 7},
        "lacks the lora_magnitude_vector": {"use_dora": True},
        "lacks the lora_B": {"edit": without(f"{Q}.lora_B")},
        "holds no tensors": {"edit": without("")},
        "has the shape [0]": {"edit": with_tensor(f"{Q}.lora_A.weight", torch.ones(0))},
        "has the shape [6, 64]": {"edit": with_tensor(f"{Q}.lora_A.weight", torch.ones(6, 64))},
        "not finite": {"edit": with_tensor(f"{Q}.lora_A.weight", torch.full((6, 128), torch.nan))},
        "layers.9.self_attn.k_proj.lora_A.weight, which matches nothing": {"edit": renamed("layers.3", "layers.9")},
        "score.weight, which matches nothing": {
            "edit": with_tensor("base_model.model.score.weight", torch.ones(2, 128))
        },
        "sets lora_bias": {"edit": with_tensor(f"{Q}.lora_B.bias", torch.ones(1024))},
        "trains token 9000": {"edit": tokens, "trainable_token_indices": [9000]},
        "900 tokens but no lm_head": {
            "edit": with_tensor(f"{embeddings}.weight", torch.ones(900, 128)),
            "modules_to_save": ["embed_tokens"],
        },
    }
    for number, (cause, change) in enumerate(cases.items()):
        lora = edited(plain.folder, tmp_path / str(number), **change)
        assert cause in user.error(2, "run", plain.base, "-p", "Hi", "--lora", lora)


def test_an_alpha_of_zero_is_pointed_out(user, plain, tmp_path):
    lora = edited(plain.folder, tmp_path / "adapter", lora_alpha=0)
    assert "a lora_alpha of 0" in user.run("run", plain.base, "-p", "Hi", "--max-tokens", 1, "--lora", lora).stderr


def test_what_is_no_peft_folder_is_named(user, plain, tmp_path):
    def error(lora):
        return user.error(2, "run", plain.base, "-p", "Hi", "--lora", lora)

    folder = shutil.copytree(plain.folder, tmp_path / "adapter")
    assert "has no adapter_config.json" in error(plain.base)
    assert "is a file" in error(plain.base / "config.json")
    (folder / CONFIG).write_text(
        "\ufeff" + json.dumps(json.loads((folder / CONFIG).read_text()), indent=1), newline="\r\n"
    )
    (folder / WEIGHTS).write_bytes((folder / WEIGHTS).read_bytes()[:-100])
    assert "cut off" in error(folder)
    (folder / WEIGHTS).rename(folder / "adapter_model.bin")
    assert "the pickle adapter_model.bin" in error(folder)
    assert "a GGUF adapter" in error((folder / "adapter_model.bin").rename(folder / "adapter.GGUF"))
