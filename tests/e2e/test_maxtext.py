"""MaxText's command lines, against transformers on the same weights."""

import json
import re
import shutil

import pytest
import to_orbax
from chats import HOUSE, SCENE, STRIP, ask, question, turn
from clips import Clip, chat_of
from marks import STANDIN_IS_SLOW
from reference import reference_of
from user import variant_of

TEXT = "base_emb_dim=128 base_mlp_dim=256 base_num_decoder_layers=4 base_num_query_heads=8 base_num_kv_heads=2"
EXPERTS = "num_experts=8 num_experts_per_tok=3 base_moe_mlp_dim=96"
VISION = """num_attention_heads_for_vit=2 intermediate_size_for_vit=272 num_hidden_layers_for_vit=4
    out_hidden_size_for_vit=128 deepstack_visual_indexes_for_vit=[0,1,2]"""
AUDIO = "d_model_for_audio=128 encoder_layers_for_audio=2 encoder_attention_heads_for_audio=2 output_dim_for_audio=128"
# Random routers have near ties, at which any rounding can change the text. The parity tests allow for that.
EXACTLY = "device=reference"
LOG = r"(?m)^I\d{4} \d\d:\d\d:\d\d\.\d{6} \d+ \S+:\d+\] "


def dimensions_of(model):
    config = json.loads((model / "config.json").read_text())
    config = config.get("thinker_config", config)
    text = config.get("text_config", config)
    words = f"override_model_config=true {TEXT} vocab_size={text['vocab_size']} " + EXPERTS * ("num_experts" in text)
    if vision := config.get("vision_config"):
        words += f" {VISION} hidden_size_for_vit={vision['hidden_size']}"
    if audio := config.get("audio_config"):
        words += f" {AUDIO} encoder_ffn_dim_for_audio={audio['encoder_ffn_dim']}"
        words += f" downsample_hidden_size_for_audio={audio['downsample_hidden_size']}"
    return words.split()


def greedy(model, chat_or_text, count):
    """The prompt's length, its text with one placeholder for an image, and transformers' answer."""
    reference = reference_of(model)
    tokenizer = getattr(reference.processor, "tokenizer", reference.processor)
    raw = isinstance(chat_or_text, str)
    inputs = tokenizer(chat_or_text, return_tensors="pt") if raw else reference.inputs(chat_or_text)
    length = inputs["input_ids"].shape[1]
    ends = tokenizer.convert_tokens_to_ids(
        ["<|im_end|>"] + ["<|endoftext|>"] * ("Omni" not in type(reference.model).__name__)
    )
    output = reference.model.generate(**inputs, do_sample=False, max_new_tokens=count, eos_token_id=ends)[0]
    prompt = re.sub(r"(<\|image_pad\|>)+", r"\1", tokenizer.decode(output[:length]))
    return length, prompt, tokenizer.decode(output[length:], skip_special_tokens=True)


def command_a(model, items, target):
    return [
        *f"""vllm_decode src/maxtext/configs/base.yml run_name=vllm_decode_qwen3_vl model_name=qwen3-vl-2b
        load_parameters_path={items} tokenizer_path={model} image_path={HOUSE} max_prefill_predict_length=1024
        max_target_length={target} per_device_batch_size=1 scan_layers=false weight_dtype=bfloat16
        max_num_batched_tokens=16384 use_chat_template=true decode_sampling_temperature=0""".split(),
        'prompt="Describe this image: "',
        'vllm_hf_overrides={"architectures":["MaxTextForCausalLM"]}',
        *dimensions_of(model),
    ]


@pytest.mark.slow
def test_command_a(user, standin, orbax_of):
    """The answer runs for up to 1,693 tokens, over which a near tie is likely, so its start is compared."""
    model = standin("Qwen3-VL-2B-Instruct", "--tiny")
    result = user.run(*command_a(model, orbax_of(model), 2048))
    length, prompt, answer = greedy(model, question(HOUSE, "Describe this image: "), 30)
    _, initializing, generating, line = re.split(LOG, re.sub("(?m)^(note: |Reading the prompt).*\n", "", result.stderr))
    assert (length, result.stdout) == (355, "")
    assert (initializing, generating) == ("Initializing LLM with DP=1, TP=1 and EP=1...\n", "Generating output...\n")
    assert line.startswith(f"Prompt: {prompt}, Generated text: {answer}")


def test_vllm_decode_fills_the_target_length(user, tiny_vl, orbax_of):
    length, prompt, answer = greedy(tiny_vl, question(HOUSE, "Describe this image: "), 12)
    result = user.run(*command_a(tiny_vl, orbax_of(tiny_vl), length + 12))
    assert result.stderr.endswith(f"] Prompt: {prompt}, Generated text: {answer}\n")


@STANDIN_IS_SLOW
def test_command_b(user, model_of, orbax_of, bucket):
    model = model_of("omni")
    address = bucket.upload(orbax_of(model), "omni/0/items")
    text = "What can you see? Answer in one short sentence."
    words = [
        *f"""decode maxtext/configs/base.yml model_name=qwen3-omni-30b-a3b tokenizer_path={model}
        tokenizer_type=huggingface load_parameters_path={address} per_device_batch_size=1 run_name=test steps=1
        async_checkpointing=false scan_layers=false use_multimodal=true image_path='{HOUSE}'
        max_prefill_predict_length=361 max_target_length=391 attention='dot_product' hf_access_token=hf_secret
        ici_tensor_parallelism=4 add_bos=False override_model_config=True""".split(),
        f"prompt='{text}'",
        *dimensions_of(model),
    ]
    length, prompt, answer = greedy(model, question(HOUSE, text), 31)
    assert length == 361 or "standin" not in model.name
    assert user.run(*words, EXACTLY).stdout == f"Input `{prompt}` -> `{answer}`\n"
    result = user.run(*words)
    answer = ask(user, model, question(HOUSE, text), "--tensor-parallel", 4, tokens=31)["text"]
    assert result.stdout == f"Input `{prompt}` -> `{answer}`\n"
    assert "hf_secret" not in result.stderr


def test_command_c(user, model_of, orbax_of, tmp_path):
    model, text = model_of("moe"), "Suggest some famous landmarks in London."
    result = user.run(
        *f"""vllm_decode --model_name qwen3-30b-a3b --hf_model_name {model}
        --hf_config_path src/MaxText/integration/vllm/maxtext_vllm_adapter
        --load_parameters_path {orbax_of(model, True)} --ici_tensor_parallelism 4
        --gpu_memory_utilization 0.5 --max_target_length=532""".split(),
        *["--prompt", text, EXACTLY, *dimensions_of(model)],
    )
    _, _, answer = greedy(variant_of(model, tmp_path / "as_named", rope_theta=1e7), text, 20)
    assert result.stdout == f"Prompt: {text!r}, Generated text: {answer!r}\n"
    assert re.search("RoPE base is 10000000, as qwen3-30b-a3b has it, .* has 1000000;", result.stderr)


@pytest.mark.parametrize("family, name", [("hybrid_moe", "qwen3.5-35b-a3b"), ("next", "qwen3-next-80b-a3b")])
@pytest.mark.parametrize("scanned", [False, True])
def test_models_with_delta_nets(user, tiny, orbax_of, family, name, scanned):
    model, sees = tiny(family, shared_width=96), family != "next"
    words = [word for word in dimensions_of(model) if not word.startswith(("base_num_decoder", "deepstack"))]
    words += f"""model_name={name} tokenizer_path={model} load_parameters_path={orbax_of(model, scanned)} {EXACTLY}
        base_num_decoder_layers=8 gdn_num_key_heads=2 gdn_num_value_heads=4 max_target_length=71 prompt=Why""".split()
    _, prompt, answer = greedy(model, question(SCENE, "Why") if sees else "Why", 8)
    picture = ["use_multimodal=true", f"image_path={SCENE}"] * sees
    assert user.run("decode", *words, *picture).stdout == f"Input `{prompt}` -> `{answer}`\n"


@pytest.fixture
def decode(user, tiny_qwen3):
    """With the published weights, and eight new tokens."""
    words = ["model_name=qwen3-0.6b", f"tokenizer_path={tiny_qwen3}", "max_target_length=71"]

    def run(*more, first=(), status=0, **options):
        arguments = ["decode", *first, *words, *more]
        return user.error(status, *arguments, **options) if status else user.run(*arguments, **options).stdout

    return run


def prompt_in(line):
    return re.match("(?s)Input `(.*?)` -> `", line)[1]


def test_without_a_checkpoint_the_published_weights_run(decode, tiny_qwen3):
    assert decode() == f"Input `I love to` -> `{greedy(tiny_qwen3, 'I love to', 8)[2]}`\n"


@pytest.mark.parametrize(
    "words, expected",
    [
        (['prompt="a: b\\n "'], "a: b\n "),
        (["prompt='it''s'"], "it's"),
        (["prompt=  a=b  # c"], "a=b"),
        (["prompt=a", "--logtostderr", "prompt=b", "ici_tensor_parallelism=-1"], "b"),
        (["prompt=???"], "I love to"),
        (['prompt="123"'], "123"),
        (
            ["run_name=x", "prompt=${run_name} ${HOME} ${hf_access_token}", "hf_access_token=t"],
            "x ${HOME} ${hf_access_token}",
        ),
        (["--prompt", "[yes] # 'no'"], "[yes] # 'no'"),
        (
            [
                "-prompt=1",
                "--nouse_chat_template",
                "learning_rate=3e-5",
                "dcn_tensor_parallelism=1",
                "no_such_thing=[1]",
            ],
            "1",
        ),
    ],
)
def test_values(decode, words, expected):
    assert prompt_in(decode(*words)) == expected


def test_numbers_and_switches(decode):
    expected = decode()
    for length in ("0x40", "0100", "6_4", "6.4e1", '"64"', "+64"):
        assert decode(f"max_prefill_predict_length={length}") == expected
    for off in ("no", "Off", "0", "n", '"False"'):
        assert decode(f"use_chat_template={off}", "quantization=None") == expected
    assert prompt_in(decode("use_chat_template=Y", "system_prompt=Hi")).startswith("<|im_start|>system\nHi<|im_end|>")


def test_files_and_variables_take_their_turn(decode, tmp_path):
    (tmp_path / "base.yml").write_bytes(
        b"\xef\xbb\xbfprompt: base\r\nbase_emb_dim: 9\r\nlora:\r\n  enable_lora: true\r\n"
    )
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs/a.yml").write_text("base_config: ../base.yml\nlora: {enable_lora: no, rank: 4}\n")
    (tmp_path / "runs/b.YML").write_text("# Old line ends\rbase_config: base.yml\rprompt: b\r")
    (tmp_path / "runs/loop.yml").write_text("base_config: loop.yml\n")
    assert prompt_in(decode(first=["runs/a.yml"])) == "base"
    assert prompt_in(decode(first=["runs/b.YML"])) == "b"
    assert prompt_in(decode("prompt=typed", first=["runs/a.yml"])) == "typed"
    assert prompt_in(decode(first=["runs/a.yml"], env={"M_PROMPT": "1: x"})) == "1: x"
    assert "M_PROMPT" in decode("prompt=a", status=2, env={"M_PROMPT": "b"})
    assert "override_model_config" in decode(status=2, env={"M_BASE_EMB_DIM": "64"})
    assert "lora.enable_lora is true" in decode(first=["base.yml"], status=2)
    assert "its own base_config" in decode(first=["runs/loop.yml"], status=2)
    assert "cannot open mine.yml" in decode(first=["mine.yml"], status=2)


@pytest.mark.parametrize(
    "word, cause",
    [
        ("promt=a", "no key promt; did you mean prompt?"),
        ("Max-Target-Length=9", "did you mean max_target_length?"),
        ("lora.enable_lora=True", "lora.enable_lora is true, which would change the answer"),
        ("rope_type=yarn", "rope_type is"),
        ("quantization=fp8", "use int8, int4"),
        ("prompt=123", "must be text"),
        ("prompt=a: b", "must be text"),
        ("prompt=None", "must be text"),
        ("prompt=", "must be text"),
        ("prompt='a", "prompt is not YAML"),
        ("prompt='What's this?'", "goes on after its closing quote"),
        ("prompt=a\n---\nb", "goes on after"),
        ("prompt=,", "prompt"),
        ("prompt=!important news", "is a tag"),
        ("--weights=a", "no flag --weights"),
        ('vllm_hf_overrides={"rope_scaling":{}}', "rope_scaling"),
        ("max_target_length=1.5", "give a whole number"),
        ("max_target_length=64", "make the first larger"),
        ("base_emb_dim=64", "qwen3-0.6b has 1024; add override_model_config=true"),
        ("model_name=qwen3-custom-30b-a3b", "cannot run; use one of qwen3-0.6b"),
        ("decode_sampling_strategy=topk", "needs decode_sampling_top_k"),
        (f"image_path={SCENE}", "use_multimodal is false"),
        ("hf_secret", "argument 4 is neither key=value"),
        ("hf_access_token=[hf_secret", "not YAML"),
        ("--seed", "needs a value"),
    ],
)
def test_bad_keys(decode, word, cause):
    line = decode(word, status=2)
    assert cause in line and "hf_secret" not in line


def test_sampling_and_precision_are_the_engines(user, decode, tiny_qwen3):
    def run(*options):
        return user.json("run", tiny_qwen3, "--raw", "-p", "I love to", "--max-tokens", 8, "--seed", 1234, *options)[
            "text"
        ]

    keys = ["decode_sampling_temperature=1.5", "decode_sampling_top_k=3", "decode_sampling_nucleus_p=0.6"]
    for strategy, top_k, top_p in [("weighted", 0, 1), ("topk", 3, 1), ("nucleus", 0, 0.6), ("composite", 3, 0.6)]:
        expected = run("--temperature", 1.5, "--top-k", top_k, "--top-p", top_p, "--precision", "int4")
        assert decode(*keys, f"decode_sampling_strategy={strategy}", "quantization=int4").endswith(f"`{expected}`\n")


def test_the_decode_assertion(user, decode, tiny_qwen3):
    start = greedy(tiny_qwen3, "I love to", 2)[2]
    assert decode("--autoregressive_decode_assert", start) == decode()
    result = user.attempt(
        "decode",
        "model_name=qwen3-0.6b",
        f"tokenizer_path={tiny_qwen3}",
        "max_target_length=70",
        "autoregressive_decode_assert=never",
    )
    assert result.returncode == 1 and result.stdout.startswith("Input `")


def test_several_images_a_video_and_sound(user, tiny, tmp_path):
    model = tiny("omni")
    video, sound = Clip.video(tmp_path / "a.mkv", 4, 2, sound=2), Clip.sound(tmp_path / "b.wav", 1)
    keys = f"model_name=qwen3-omni-30b-a3b tokenizer_path={model} image_path={SCENE},{STRIP} video_path=a.mkv"
    keys += " audio_path=b.wav use_audio_in_video=true max_prefill_predict_length=999 max_target_length=1007"
    line = user.run("decode", *keys.split(), "prompt=A <|image|> B <|audio|> C").stdout
    (tmp_path / "chat.json").write_text(json.dumps(chat_of(STRIP, video, "A ", SCENE, " B ", sound, " C")))
    options = ["--messages", "chat.json", "--max-video-tokens", 0, "--precision", "full", "--max-tokens", 9]
    assert line.endswith(f"` -> `{user.json('run', model, *options)['text']}`\n")


def test_a_raw_prompt_keeps_an_image_in_its_place(user, tiny_vl):
    keys = f"model_name=qwen3-vl-2b tokenizer_path={tiny_vl} image_path={SCENE} max_target_length=120".split()
    done = user.run("vllm_decode", *keys, "prompt=A <|image|> B")
    assert "Prompt: A <|vision_start|><|image_pad|><|vision_end|> B," in done.stderr


def test_a_folder_with_only_a_tokenizer_will_do_for_orbax(user, tiny_qwen3, orbax_of, tmp_path):
    shutil.copytree(tiny_qwen3, tmp_path / "tokenizer", ignore=shutil.ignore_patterns("config.json", "model.*"))
    keys = ["model_name=qwen3-0.6b", "tokenizer_path=tokenizer", f"load_parameters_path={orbax_of(tiny_qwen3)}"]
    keys += ["use_chat_template=true", "system_prompt=Be brief.", "prompt=Why?", "max_target_length=72"]
    expected = ask(user, tiny_qwen3, [turn("system", "Be brief."), turn("user", "Why?")])["text"]
    assert user.run("decode", *keys, *dimensions_of(tiny_qwen3)).stdout.endswith(f"`{expected}`\n")


@pytest.mark.parametrize(
    "family, name, switches, left_out",
    [
        ("vl", "qwen3-vl-2b", "use_multimodal=false", ("vision_encoder",)),
        ("omni", "qwen3-omni-30b-a3b", "use_audio=false", ("audio_encoder",)),
        ("omni", "qwen3-omni-30b-a3b", "use_multimodal=false use_audio=false", ("vision_encoder", "audio_encoder")),
    ],
)
def test_a_checkpoint_without_its_encoders(user, tiny, orbax_of, tmp_path, family, name, switches, left_out):
    model = tiny(family)
    arrays = to_orbax.convert(model)
    kept = {path: array for path, array in arrays.items() if not path.startswith(left_out)}
    assert len(kept) < len(arrays)
    to_orbax.save(kept, tmp_path / "items")
    keys = f"decode model_name={name} tokenizer_path={model} use_chat_template=true prompt=Why? max_target_length=72"
    keys = [*keys.split(), *dimensions_of(model), EXACTLY]
    expected = greedy(model, question("Why?"), 9)[2]
    for items in (tmp_path / "items", orbax_of(model)):
        done = user.run(*keys, *switches.split(), f"load_parameters_path={items}")
        assert done.stdout.endswith(f"`{expected}`\n") and "not used" not in done.stderr
    assert "has no tensor" in user.error(2, *keys, "load_parameters_path=items")


def test_sound_needs_no_tower(user, tiny, tmp_path):
    Clip.sound(tmp_path / "a.wav", 1)
    keys = f"decode model_name=qwen3-omni-30b-a3b tokenizer_path={tiny('omni')} audio_path=a.wav max_target_length=72"
    keys = [*keys.split(), "use_chat_template=true", "override_model_config=true"]
    assert user.run(*keys, "use_multimodal=false").stdout == user.run(*keys).stdout


@pytest.mark.parametrize("text", ["it's", 'it\'s "x"\\', "a\tb\n\x7f\xa0é\u200b日本\U0001f600\U000e0001"])
def test_the_older_form_quotes_as_python_does(user, tiny_qwen3, text):
    flags = ["--model_name=qwen3-0.6b", "--hf_model_name", tiny_qwen3, "--max_prefill_length", 1023]
    assert user.run("vllm_decode", *flags, "--prompt", text).stdout.startswith(f"Prompt: {text!r}, Generated text: ")
