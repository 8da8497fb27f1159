"""Guesses, right or wrong, change no bit of an answer."""

import itertools
import json

import pytest
from chats import ROOT
from guessing import GREEDY, SAMPLED, answer_of, chat, probe, total
from pdfs import write_objects
from serving import Server, asking, attached, noise
from transformers import AutoTokenizer
from user import wait_for

FAMILIES = ["qwen3", "vl", "moe", "vl_moe", "omni", "hybrid", "hybrid_moe", "next", "llama", "smolvlm"]
TEXT_ONLY = {"qwen3", "moe", "next", "llama"}
SCHEMA = {
    "type": "object",
    "properties": {"the weather of the day": {"enum": ["sun", "rain"]}, "Grüße aus Köln": {"type": "boolean"}},
    "required": ["the weather of the day", "Grüße aus Köln"],
    "additionalProperties": False,
}
FORMAT = {"type": "json_schema", "json_schema": {"name": "day", "schema": SCHEMA}}
TOOL = {"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}
CODE = "".join(
    f"def {name}(values):\n    return {name}_of([value for value in values if value is not None])\n\n"
    for name in ("mean", "median", "largest")
)


def check_every_place(build, model, bodies, **options):
    plain = probe(build, model, [{"body": body} for body in bodies], **options | {"draft": "off"})
    assert total(plain, "drafted_tokens") == 0
    cases = [(b, p, place) for b, p in zip(bodies, plain, strict=True) for place in range(1, len(p["token_ids"]))]
    requests = [{"body": body, "known": known["token_ids"], "wrong_place": place} for body, known, place in cases]
    rounds = [requests[start : start + 3] for start in range(0, len(requests), 3)]
    results = probe(build, model, *rounds, **options)
    for (_, expected, place), result in zip(cases, results, strict=True):
        assert answer_of(result) == answer_of(expected), f"wrong at {place}"
        timings = result["timings"]
        assert len(result["token_ids"]) == 1 + timings["decode_steps"] + timings["accepted_tokens"]
    assert total(results, "drafted_tokens") > total(results, "accepted_tokens") > total(results, "decode_steps")
    return results


@pytest.mark.parametrize("family", FAMILIES)
def test_a_wrong_guess_at_any_place(build, tiny, family):
    picture = [] if family in TEXT_ONLY else [attached(noise(1, 64, 64))]
    check_every_place(build, tiny(family), [chat(*picture, "Why?", **SAMPLED), chat("Hello", max_tokens=18, **GREEDY)])


@pytest.mark.parametrize("family", ["qwen3", "hybrid_moe"])
def test_guesses_over_ranks(build, tiny, family):
    check_every_place(build, tiny(family), [chat("Why?", max_tokens=18, **SAMPLED)], ranks=2)


@pytest.mark.parametrize("family", ["qwen3", "hybrid"])
def test_guesses_in_a_full_cache_and_up_to_the_end_of_the_context(build, tiny, family):
    results = check_every_place(
        build, tiny(family), [chat("Why?", max_tokens=99, **SAMPLED)], context=48, kv_contexts=1
    )
    assert results[-1]["preemptions"] > 0 and "filled the context" in results[-1]["notices"][0]


def test_guesses_across_a_segment_of_attention(build, tiny):
    body = {"prompt": list(range(245)), "max_tokens": 30, "ignore_eos": True, "logprobs": 5} | SAMPLED
    check_every_place(build, tiny("qwen3"), [body])


def test_schemas_tools_and_every_way_of_ending(build, tiny):
    model, free = tiny("qwen3"), chat("Why?", **SAMPLED)
    tokenizer = AutoTokenizer.from_pretrained(model)
    (whole,) = probe(build, model, [{"body": free}], draft="off")
    stop = next(text for text in map(tokenizer.decode, whole["token_ids"][12:]) if text.isascii() and len(text) > 1)
    stopped_at = next(n for n in range(99) if stop in tokenizer.decode(whole["token_ids"][:n]))
    ending = {"ignore_eos": False, "max_tokens": 200}
    bodies = [
        free | {"stop": [stop]},
        free | {"stop": [stop], "max_tokens": stopped_at},
        free | ending | {"logit_bias": {tokenizer.eos_token_id: 5}},
        free | ending | {"response_format": FORMAT, "reasoning_effort": "none"},
        free | ending | {"tools": [TOOL], "tool_choice": "required", "parallel_tool_calls": False},
    ]
    results = check_every_place(build, model, bodies)
    assert [result["text"] for result in results if result["finish_reason"] != "stop"] == []
    assert any(result["token_ids"][-1] == tokenizer.eos_token_id for result in results)
    assert results[-1]["calls"][0][0] == "weather"


@pytest.mark.parametrize("family", ["qwen3", "hybrid"])
def test_the_prefix_cache_keeps_only_what_was_right(build, tiny, family):
    """Each answer ends at another distance from the end of a block, and a second prompt goes on from it."""
    usual = {"ignore_eos": True, "logprobs": 5} | SAMPLED
    firsts = [{"prompt": [length, 2, 3], "max_tokens": length} | usual for length in range(27, 45)]
    plain = probe(build, tiny(family), [{"body": body} for body in firsts], draft="off")
    rounds = []
    for body, known in zip(firsts, plain, strict=True):
        rounds.append([{"body": body, "known": known["token_ids"], "wrong_place": body["max_tokens"] - 3}])
        rounds.append([{"body": body | {"prompt": body["prompt"] + known["token_ids"], "max_tokens": 1}}])
    unguessed = [[{"body": request["body"]}] for (request,) in rounds]
    results, expected = probe(build, tiny(family), *rounds), probe(build, tiny(family), *unguessed, draft="off")
    assert list(map(answer_of, results)) == list(map(answer_of, expected))
    assert [result["cached_tokens"] for result in results[1::2]] == [
        (length + 2) // 16 * 16 for length in range(27, 45)
    ]


def with_and_without(user, *arguments):
    """The timings with guesses."""
    guessed, plain = user.json(*arguments), user.json(*arguments, "--draft", "OFF")
    assert answer_of(guessed) == answer_of(plain)
    assert plain["timings"]["drafted_tokens"] == 0
    assert plain["timings"]["decode_steps"] == len(plain["token_ids"]) - 1
    return guessed


def test_a_trained_model_copies_from_its_prompt_in_few_steps(user, smollm):
    question = ["run", smollm, "--raw", "-p", CODE + "# The same again.\n\n" + CODE[:20], "--logprobs", 3]
    timings = with_and_without(user, *question, "--temperature", 0, "--max-tokens", 60)["timings"]
    assert timings["accepted_tokens"] > timings["decode_steps"]


def test_a_prediction_is_found_again_after_each_difference(user, smollm):
    question = ["run", smollm, "-p", "Tell a story.", "--seed", 1, "--temperature", 1, "--max-tokens", 90]
    words = user.json(*question, "--draft", "off")["text"].split(" ")
    edited = " ".join([*words[:15], "pelican", *words[16:30], *words[36:50], "and so on", *words[50:]])
    (user.home / "clean.txt").write_text(edited)
    (user.home / "saved.txt").write_bytes(b"\xef\xbb\xbf" + edited.replace("\n", "\r\n").encode())
    clean = with_and_without(user, *question, "--prediction", "clean.txt")
    assert clean["timings"]["decode_steps"] < 45
    assert clean["accepted_prediction_tokens"] > 70 and 3 < clean["rejected_prediction_tokens"] < 10
    assert answer_of(user.json(*question, "--prediction", "saved.txt")) == answer_of(clean)


def test_a_schemas_keys_are_guessed(user, smollm):
    keys = ["name_of_the_largest_city_in_the_country", "number_of_people_who_live_in_that_city"]
    properties = {keys[0]: {"const": "Paris, on the river Seine"}, keys[1]: {"const": 2_000_000}}
    (user.home / "schema.json").write_text(json.dumps(SCHEMA | {"properties": properties, "required": keys}))
    question = ["run", smollm, "-p", "France?", "--schema", "schema.json", "--hide-schema", "--temperature", 0]
    assert with_and_without(user, *question)["timings"]["accepted_tokens"] >= 10


def test_a_pdfs_own_text_is_guessed_across_its_line_ends(user, granite):
    lines = [
        "The tenant shall pay the rent on the first work-",
        "ing day of each month, and keep every room of",
        "the house in good order until the agree-",
        "ment comes to an end in late December.",
    ]
    content = "BT /F 6 Tf 8 TL 8 90 Td " + " T* ".join(f"({line}) Tj" for line in lines) + " ET"
    question = ["run", granite, write_objects(user.home / "lease.pdf", content), "-p", "Convert this page to docling."]
    result = with_and_without(user, *question, "--max-image-tokens", 330, "--max-tokens", 80, "--temperature", 0)
    assert "first working day of each month" in result["text"]
    assert result["timings"]["accepted_tokens"] > 25


def test_openais_prediction_and_its_counts(user, smollm):
    tokenizer = AutoTokenizer.from_pretrained(smollm)
    options = {"temperature": 0, "max_tokens": 30}
    with Server(user, smollm) as server:
        plain = server.chat("Tell a story.", **options)
        assert plain.usage.completion_tokens_details is None
        text = plain.choices[0].message.content
        parts = [{"type": "text", "text": part} for part in (text[:20], text[20:], " xylophone")]
        reply = server.chat("Tell a story.", prediction={"type": "content", "content": parts}, n=2, **options)
        assert [choice.message.content for choice in reply.choices] == [text, text] and reply.notices == []
        counts = reply.usage.completion_tokens_details
        assert counts.accepted_prediction_tokens == 2 * len(tokenizer.encode(text)) == reply.usage.completion_tokens
        assert counts.rejected_prediction_tokens == 2 * len(tokenizer.encode(" xylophone"))

        streamed = {"stream": True, "stream_options": {"include_usage": True}}
        *chunks, last = server.chat(
            "Tell a story.", prediction={"type": "content", "content": text}, **options, **streamed
        )
        assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == text
        assert last.usage.completion_tokens_details.accepted_prediction_tokens == 30

        for prediction, cause in [
            ("text", "prediction"),
            ({"type": "file", "content": "a"}, "prediction.type"),
            ({"type": "content"}, "prediction.content"),
            ({"type": "content", "content": [{"type": "image_url"}]}, "must be text"),
            ({"type": "content", "content": "a " * 9000}, "the context holds 8192"),
            ({"type": "content", "content": "a" * 2_000_001}, "limit of 2"),
        ]:
            assert cause in server.refusal(400, {"messages": asking("Hi"), "prediction": prediction}).message


def test_a_client_hangs_up_on_an_answer_that_repeats_itself(user, tiny_qwen3):
    with Server(user, tiny_qwen3) as server:
        with server.chat("Go on", logit_bias={"70": 100}, stream=True) as stream:
            assert len(list(itertools.islice(stream, 20))) == 20
        wait_for(lambda: server.metric("running") == 0)
        assert server.chat("Hi", max_tokens=1).usage.completion_tokens == 1


def test_stored_results_do_not_depend_on_guesses(user, smollm):
    body = {"messages": asking("Say this again:\n" + CODE), "temperature": 0, "max_tokens": 40}
    body["prediction"] = {"type": "content", "content": CODE}
    (user.home / "in.jsonl").write_text(json.dumps({"custom_id": "a", "url": "/v1/chat/completions", "body": body}))
    for draft in ("auto", "off"):
        user.run("batch", smollm, "in.jsonl", "-o", f"{draft}.jsonl", "--draft", draft)
    stored = (user.home / "auto.jsonl").read_text()
    assert stored == (user.home / "off.jsonl").read_text() and "accepted_prediction_tokens" in stored


def test_bench_makes_no_guesses_unless_it_is_told_to(user, smollm):
    def heads(*options):
        """How often the output head ran."""
        report = user.json("bench", smollm, "--rounds", 1, "--max-tokens", 40, "--profile", *options)
        return sum(row["calls"] for row in report["profile"]["operations"] if "49152" in row["shape"])

    assert heads() == 40 > heads("--draft", "lookup")


def test_mistakes_name_their_cause(user, tiny_qwen3):
    question = ["run", tiny_qwen3, "-p", "Hi"]
    assert "use auto, off, lookup, mtp" in user.error(2, *question, "--draft", "of")
    assert "a smaller model's folder" in user.error(2, *question, "--draft", ROOT / "README.md")
    assert "missing.txt" in user.error(2, *question, "--prediction", "missing.txt")
    assert "house.jpg" in user.error(2, *question, "--prediction", ROOT / "examples/house.jpg")
