"""Qwen3.5 and Qwen3-Next, whose delta nets remember a state in place of keys and values."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import transformers
from chats import SCENE, ask, question
from hub_models import load_model
from marks import STANDIN_IS_SLOW
from reference import of_listed_tokens, reference_of
from safetensors.torch import load_file
from serving import Server, attached, noise
from test_clip_parity import CASES, check_clips
from test_experts import FP8, WEIGHTS, in_fp8, with_tensors
from test_parity import IMAGE_CHATS, TEXT_CHATS, check
from test_ranks import by_token
from test_server_load import EXACT, NO_CACHES, bits, cached
from user import variant_of

BLOCK = 16
FAMILIES = ["hybrid", "hybrid_moe", "next"]
WEATHER = {"type": "function", "function": {"name": "weather", "parameters": {"type": "object", "properties": {}}}}


def chat_for(family):
    return (TEXT_CHATS if family == "next" else IMAGE_CHATS)["turns"]


@pytest.mark.parametrize("family", FAMILIES)
@STANDIN_IS_SLOW
def test_text_and_two_images(user, model_of, family):
    check(user, model_of(family), chat_for(family))


@pytest.mark.parametrize("family", ["hybrid", *(pytest.param(name, marks=pytest.mark.slow) for name in FAMILIES[1:])])
def test_a_prompt_longer_than_a_chunk(user, tiny, family):
    check(user, tiny(family), TEXT_CHATS["longer_than_a_chunk"])


@pytest.mark.parametrize("family", ["hybrid", "hybrid_moe"])
@STANDIN_IS_SLOW
def test_video(user, model_of, tmp_path, family):
    check_clips(user, model_of(family), CASES["video"](tmp_path))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_reference_device_differs_only_by_float32s_rounding(user, tiny, family):
    check(user, tiny(family), chat_for(family), "--device", "reference", tolerance=1e-3)


def test_every_instruction_set_with_outlier_channels(user, tiny):
    for name in user.json("info")["machine"]["supported_kernels"]:
        check(user, tiny("hybrid", outliers=True), chat_for("hybrid"), like=tiny("hybrid"), env={"FOVEAL_ISA": name})


@pytest.mark.parametrize("precision", ["int8", "int4"])
def test_outliers_at_most_double_the_error(user, tiny, precision):
    def error_of(model):
        chats, errors = [chat_for("hybrid"), TEXT_CHATS["question"], TEXT_CHATS["turns"]], []
        for chat in chats:
            answer = ask(user, model, chat, "--ignore-eos", precision=precision, tokens=24)
            expected = of_listed_tokens(reference_of(tiny("hybrid")).follow(chat, answer), answer)
            errors.append([[token["logprob"] for token in step] for step in answer["logprobs"]] - expected)
        return np.sqrt(np.square(errors).mean())

    assert error_of(tiny("hybrid", outliers=True)) < 2 * error_of(tiny("hybrid"))


@pytest.mark.parametrize("family", ["hybrid", "hybrid_moe"])
def test_the_decoder_saved_alone(user, tiny, tmp_path, family):
    alone = getattr(transformers, "Qwen3_5ForCausalLM" if family == "hybrid" else "Qwen3_5MoeForCausalLM")
    whole, saved = load_model(tiny(family)), tmp_path / "saved"
    decoder = alone(whole.config.text_config)
    decoder.model, decoder.lm_head = whole.model.language_model, whole.lm_head
    decoder.save_pretrained(saved)
    transformers.AutoTokenizer.from_pretrained(tiny(family)).save_pretrained(saved)
    assert json.loads((saved / "config.json").read_text())["model_type"].endswith("_text")
    check(user, saved, TEXT_CHATS["turns"], like=tiny(family))


def test_fp8_gives_the_bits_of_its_dequantised_twin(user, tiny, tmp_path):
    """As released, the two narrow projections of a delta net stay in BF16."""
    model = tiny("hybrid_moe")
    tensors = load_file(model / WEIGHTS)
    narrow = {name: tensors.pop(name) for name in list(tensors) if name.endswith(("_a.weight", "_b.weight"))}
    stored, meant = in_fp8(tensors)
    assert stored["model.language_model.layers.0.linear_attn.in_proj_qkv.weight"].dtype == torch.float8_e4m3fn
    fp8 = with_tensors(model, tmp_path / "fp8", stored | narrow, quantization_config=FP8)
    twin = with_tensors(model, tmp_path / "twin", meant | narrow)
    assert ask(user, fp8, chat_for("hybrid"))["logprobs"] == ask(user, twin, chat_for("hybrid"))["logprobs"]


@pytest.mark.parametrize("family", FAMILIES)
def test_any_number_of_ranks_gives_one_ranks_answer(user, tiny, family):
    """With three or four ranks, a key head's value heads are split between them."""

    def answer(ranks):
        options = ["--device", "reference", "--tensor-parallel", ranks, "--prefill-chunk", 20, "--ignore-eos"]
        return by_token(ask(user, tiny(family), TEXT_CHATS["turns"], *options, tokens=3, logprobs=4000))

    alone = answer(1)
    for ranks in (2, 3, 4):
        np.testing.assert_allclose(answer(ranks), alone, rtol=0, atol=1e-3, err_msg=f"{ranks} ranks")


@pytest.mark.parametrize("family, precision", [("hybrid", "full"), ("hybrid", "int4"), ("hybrid_moe", "int8")])
def test_threads_and_chunks_change_no_bit(user, tiny, family, precision):
    def steps(threads, chunk):
        options = ["--threads", threads, "--prefill-chunk", chunk, "--ignore-eos"]
        chat = question(SCENE, "What is this? " * 12)
        return ask(user, tiny(family), chat, *options, precision=precision, tokens=4, logprobs=4000)["logprobs"]

    expected = steps(threads=1, chunk=0)
    assert [division for division in [(2, 1), (7, 2), (1, 7), (2, 64)] if steps(*division) != expected] == []


def test_batches_caches_and_preemption_change_no_bit(user, tiny):
    first, second = attached(noise(1)), attached(noise(2))
    questions = [["Why? " * 30], ["Why? " * 30, "So?"], [first, "What?"], [first, "Who?"], [second], [second, first]]
    with Server(user, tiny("hybrid_moe"), *NO_CACHES) as server:
        alone = [bits(server.chat(*question, **EXACT)) for question in questions]
        several = server.chat(first, "What?", n=3, **EXACT).choices
    for options, is_crowded in [([], False), (["--context", 256, "--kv-contexts", 1, "--step-ms", 1], True)]:
        with Server(user, tiny("hybrid_moe"), *options) as server, ThreadPoolExecutor(8) as pool:
            for _ in range(2):
                replies = list(pool.map(lambda question: server.chat(*question, **EXACT), questions))
                assert list(map(bits, replies)) == alone
            assert server.metric("preemptions_total") > 0 if is_crowded else all(map(cached, replies))
            assert server.chat(first, "What?", n=3, **EXACT).choices == several


def shared_start(first, second):
    return next((i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), len(first))


@STANDIN_IS_SLOW
def test_each_turn_computes_only_what_is_new_and_equals_a_cold_run(user, model_of):
    """The template drops the reasoning of the tool loop once the user speaks again."""
    model, tools = model_of("hybrid"), [WEATHER]
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    system = {"role": "system", "content": "Answer briefly, and look up what you do not know. " * 4}
    thought = {"role": "assistant", "content": "", "reasoning_content": "I should look that up. " * 5}
    result = {"role": "tool", "tool_call_id": "1", "content": "It rains in the morning, and then the sun comes out."}

    def said(text):
        return {"role": "user", "content": f"{text} Tell me all that there is to know of it."}

    def called(arguments):
        call = {"id": "1", "type": "function", "function": {"name": "weather", "arguments": arguments}}
        return thought | {"tool_calls": [call]}

    def requests(arguments):
        loop = [system, said("And the weather?"), called(arguments), result, called(arguments), result]
        answered = [*loop, thought | {"content": "It rains."}, said("Why?")]
        more = [*answered, thought | {"content": "Clouds."}, said("Which?")]
        return [loop[:2], loop[:4], loop, answered, more, more, [system, said("Who are you?")]]

    options = EXACT | {"tools": tools, "max_tokens": 4}
    with Server(user, model, *NO_CACHES) as cold, Server(user, model) as server:
        earlier = [[]]
        for messages, as_objects in zip(requests("{}"), requests({}), strict=True):
            reply = server.chat(messages=messages, **options)
            assert bits(reply) == bits(cold.chat(messages=messages, **options))
            prompt = tokenizer.apply_chat_template(as_objects, tools=tools, add_generation_prompt=True)["input_ids"]
            known = max(shared_start(before, prompt) for before in earlier)
            assert known - BLOCK <= cached(reply) <= known + 4, len(earlier)
            earlier.append(prompt)


def test_another_question_about_a_picture_starts_after_it(user, tiny):
    with Server(user, tiny("hybrid")) as server:
        server.chat(attached(noise(1)), "What is in the picture? " * 8, max_tokens=1)
        assert cached(server.chat(attached(noise(1)), "And who?", max_tokens=1)) == 64


def test_a_repeated_prompt_and_a_shared_opening_are_not_computed_again(user, tiny):
    opening = "When was the tower built, and who paid for it? " * 8
    questions = [opening + ending for ending in ("Monday", "Monday", "Tuesday", "Friday", "Monday")]
    with Server(user, tiny("hybrid")) as warm, Server(user, tiny("hybrid"), *NO_CACHES) as cold:
        replies = [warm.chat(text, **EXACT) for text in questions]
        assert list(map(bits, replies)) == [bits(cold.chat(text, **EXACT)) for text in questions]
    # The third shows where such prompts part, which nothing could foresee.
    computed = [reply.usage.prompt_tokens - cached(reply) for reply in replies]
    assert computed[0] > 6 * BLOCK and max(computed[1], computed[3], computed[4]) <= 3 * BLOCK


def test_chat_resumes_from_the_end_of_its_last_turn(user, tiny):
    options = ["chat", tiny("hybrid"), SCENE, "--temperature", 0, "--max-tokens", 8]
    with_caches, without = (user.run(*options, *more, input="What?\nWhy?\n") for more in ([], NO_CACHES))
    assert with_caches.stdout == without.stdout and "cached" not in without.stderr
    first = int(re.search(r"(\d+) prompt tokens", with_caches.stderr)[1])
    assert int(re.search(r"\((\d+) cached", with_caches.stderr)[1]) >= first - BLOCK


def test_a_cache_too_small_for_a_snapshot_says_so(user, tiny):
    assert "no prompt is reused" in user.run("chat", tiny("hybrid"), "--prefix-cache-mb", 3, input="").stderr


def test_a_batch_job_gives_the_answers_of_single_runs(user, tiny):
    (user.home / "scans").mkdir()
    for seed in range(3):
        (user.home / f"scans/{seed}.png").write_bytes(noise(seed))
    options = ["-p", "What?", "--system", "Be brief. " * 20, "--temperature", 0, "--max-tokens", 6]
    user.run("batch", tiny("hybrid"), "scans", *options, "-o", "out.jsonl")
    results = [json.loads(line) for line in (user.home / "out.jsonl").read_text().splitlines()]
    alone = [user.json("run", tiny("hybrid"), f"scans/{seed}.png", *options)["text"] for seed in range(3)]
    assert sorted(result["text"] for result in results if "text" in result) == sorted(alone)


def test_snapshots_count_against_the_prefix_cache(user, tiny):
    state = user.json("info", tiny("hybrid"))["model"]["state_bytes"]
    assert state == 6 * 4 * (6 * 128 * 128 + 3 * (2 + 2 + 6) * 128)
    with Server(user, tiny("hybrid"), "--prefix-cache-mb", 20) as server:
        for seed in range(12):
            server.chat(attached(noise(seed)), max_tokens=1)
        assert 2 * state < server.metric("prefix_cache_bytes") <= 20e6
        assert [cached(server.chat(attached(noise(seed)), max_tokens=1)) for seed in (11, 0)] == [64, 0]


@pytest.mark.parametrize("family", FAMILIES)
def test_info_counts_every_weight_but_the_draft_heads(user, tiny, family):
    found, tensors = user.json("info", tiny(family))["model"], load_file(tiny(family) / WEIGHTS)
    assert found["parameters"] == sum(tensors[name].numel() for name in tensors if not name.startswith("mtp."))
    assert (found["layers"], found["recurrent_layers"]) == (8, 6)
    assert ask(user, tiny(family), question("Hi"))["notices"] == []


def test_what_cannot_run_is_refused_by_name(user, build, tiny, tmp_path):
    newer = variant_of(tiny("next"), tmp_path / "model", model_type="qwen4_exp")
    assert "qwen4_exp" in user.error(2, "run", newer, "-p", "Hi")
    shim = {"LD_LIBRARY_PATH": str(build / "tests/cuda_shim")}
    assert "Qwen3-Next" in user.error(2, "run", tiny("next"), "-p", "Hi", "--device", "cuda", env=shim)
    assert "among 1 to 4" in user.error(2, "run", tiny("next"), "-p", "Hi", "--tensor-parallel", 5)
