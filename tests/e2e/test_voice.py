"""Omni's voice against transformers, and speech through the command, the server and Python."""

import base64
import concurrent.futures
import io
import json
import shutil
import wave

import foveal
import numpy as np
import openai
import pytest
from chats import SCENE
from clips import Clip, chat_of, ffmpeg, part_of, reference_inputs
from reference import TOLERANCE
from router_ties import with_ties_settled
from safetensors.torch import load_file, save_file
from serving import Server, asking, attached, noise, read_until, token_id
from talker_reference import talker_of
from tiny_models import SPOKEN_FRAMES
from user import variant_of, wait_for

GREEDY = ["--temperature", 0, "--voice-temperature", 0, "--max-tokens", 9]
SAMPLES = 1920 * SPOKEN_FRAMES - 555
SPOKEN = {"modalities": ["text", "audio"], "max_tokens": 9, "temperature": 0, "seed": 1}
QUESTIONS = {
    "text": lambda folder: [],
    "picture": lambda folder: [SCENE],
    "sound": lambda folder: [Clip.sound(folder / "a.wav", 2.5)],
    "picture_and_sound": lambda folder: [SCENE, "and", Clip.sound(folder / "a.wav", 1.2)],
    "across_the_talkers_chunks": lambda folder: ["sky " * 160, Clip.sound(folder / "a.wav", 20), "sun " * 30],
    "video_with_sound": lambda folder: [Clip.video(folder / "a.mkv", 10, 5, sound=2.2)],
}


@pytest.fixture(scope="session")
def speaker(tiny):
    return tiny("speaker")


@pytest.fixture(scope="module")
def server(module_user, speaker):
    with Server(module_user, speaker) as running:
        yield running


def samples_in(wav):
    with wave.open(io.BytesIO(wav)) as file:
        assert (file.getnchannels(), file.getsampwidth(), file.getframerate()) == (1, 2, 24000)
        return np.frombuffer(file.readframes(file.getnframes()), "<i2")


def say(user, model, chat, *options):
    (user.home / "chat.json").write_text(json.dumps(chat))
    answer = user.json("run", model, "--messages", "chat.json", "--speak", "said.wav", *GREEDY, *options)
    return answer | {"samples": samples_in((user.home / "said.wav").read_bytes()) / 32768}


def error_of(samples, expected):
    assert samples.shape == expected.shape and 0.02 < np.abs(expected).max() < 1
    return np.linalg.norm(samples - expected) / np.linalg.norm(expected)


def spoken(server, *content, format="pcm16", voice="ethan", **options):
    return server.chat(*content, **SPOKEN | {"audio": {"voice": voice, "format": format}} | options)


def pcm_of(completion, choice=0):
    return base64.b64decode(completion.choices[choice].message.audio.data)


@pytest.mark.parametrize("question", QUESTIONS)
def test_greedy_codes_and_their_sound_are_those_of_transformers(user, speaker, tmp_path, question):
    items = [*QUESTIONS[question](tmp_path), "What happens?"]
    reference = talker_of(speaker)
    inputs = reference_inputs(reference.processor, *items)
    exact = say(user, speaker, chat_of(*items), "--device", "reference")
    assert exact["speech"]["codes"] == reference.generate(inputs, exact, SPOKEN_FRAMES)

    # Rounding may settle a near tie the other way, so the kernels' codes are followed.
    full = say(user, speaker, chat_of(*items), "--precision", "full", "--prefill-chunk", 37)
    shortfalls = with_ties_settled(reference.model, lambda: reference.shortfalls(inputs, full), np.abs, TOLERANCE)
    assert shortfalls.max() < TOLERANCE
    assert error_of(full["samples"], reference.one_pass(full["speech"]["codes"])) < 0.01


@pytest.mark.slow
def test_the_release_speaks_as_transformers_does(user, standin, tmp_path):
    """Its speech outlasts the vocoder's window of 72 frames."""
    released = standin("Qwen3-Omni-30B-A3B-Instruct", "--tiny", "--talker")
    model = variant_of(released, tmp_path / "brief", "generation_config.json", talker_max_new_tokens=91)
    items = [*QUESTIONS["picture_and_sound"](tmp_path), "What happens?"]
    reference = talker_of(released)
    exact = say(user, model, chat_of(*items), "--device", "reference", "--voice", "aiden")
    inputs = reference_inputs(reference.processor, *items)
    assert exact["speech"]["codes"][:12] == reference.generate(inputs, exact, 12, "aiden")
    rounded = say(user, model, chat_of(*items), "--precision", "int4")
    assert rounded["speech"]["seconds"] == pytest.approx((90 * 1920 - 555) / 24000, abs=1e-3)
    assert error_of(rounded["samples"], reference.one_pass(rounded["speech"]["codes"])) < 0.01


def test_the_talker_reads_only_the_users_turns(user, speaker):
    chat = [
        {"role": "system", "content": [part_of("Be brief.")]},
        *chat_of(SCENE, "What is this?"),
        {"role": "assistant", "content": [part_of("A house with a red roof.")]},
        *chat_of("Why?"),
    ]
    reference = talker_of(speaker)
    text = reference.processor.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
    inputs = dict(reference.processor(text=text, images=[str(SCENE)], return_tensors="pt"))
    answer = say(user, speaker, chat, "--device", "reference", "--voice", "Chelsie")
    assert answer["speech"]["codes"] == reference.generate(inputs, answer, SPOKEN_FRAMES, "chelsie")
    assert answer["speech"]["codes"] != reference.generate(inputs, answer, SPOKEN_FRAMES, "ethan")


def test_an_answer_that_ends_by_itself_is_said_to_its_last_word(user, speaker, tmp_path):
    first = say(user, speaker, chat_of("Why?"), "--device", "reference")
    model = variant_of(speaker, tmp_path / "brief", "generation_config.json", eos_token_id=first["token_ids"][-1])
    ended = say(user, model, chat_of("Why?"), "--device", "reference")
    reference = talker_of(speaker)
    assert ended["finish_reason"] == "stop" and len(ended["token_ids"]) > 1
    inputs = reference_inputs(reference.processor, "Why?")
    assert ended["speech"]["codes"] == reference.generate(inputs, ended, SPOKEN_FRAMES)


@pytest.mark.parametrize("tokens", [2, SPOKEN_FRAMES + 10])
def test_one_word_and_a_text_that_outlasts_the_speech_are_said_as_transformers_says_them(user, speaker, tokens):
    answer = say(user, speaker, chat_of("Why?"), "--device", "reference", "--max-tokens", tokens, "--ignore-eos")
    reference = talker_of(speaker)
    inputs = reference_inputs(reference.processor, "Why?")
    assert len(answer["token_ids"]) == tokens
    assert answer["speech"]["codes"] == reference.generate(inputs, answer, SPOKEN_FRAMES)


def test_the_speech_ends_at_its_mark_and_a_notice_tells_of_what_is_unsaid(user, speaker, tmp_path):
    whole = say(user, speaker, chat_of("Why?"))
    assert whole["notices"] == ["the speech was cut off at the model's limit of 1.6 s; ask for a shorter answer"]
    firsts = [frame[0] for frame in whole["speech"]["codes"]]
    new = [place for place, code in enumerate(firsts) if code not in firsts[:place]]
    talker = json.loads((speaker / "config.json").read_text())["talker_config"]
    for place, notices in [(new[-1], 0), (new[1], 1)]:
        model = variant_of(speaker, tmp_path / str(place), talker_config=talker | {"codec_eos_token_id": firsts[place]})
        ended = say(user, model, chat_of("Why?"))
        assert ended["speech"]["codes"] == whole["speech"]["codes"][:place] and ended["text"] == whole["text"]
        # The last piece has another size, and changes no bit.
        np.testing.assert_array_equal(ended["samples"], whole["samples"][: 1920 * place - 555])
        assert ["fell silent" in notice for notice in ended["notices"]] == [True] * notices


def test_threads_ranks_and_the_packed_cache_leave_the_speech_as_it_is(user, speaker):
    chat = chat_of(SCENE, "Why?")
    first = say(user, speaker, chat, "--threads", 1, "--voice-temperature", 0.9, "--seed", 5)
    assert any("voice" in file.name for file in (user.home / ".cache/foveal").rglob("*"))
    again = say(user, speaker, chat, "--threads", 3, "--voice-temperature", 0.9, "--seed", 5, "--prefill-chunk", 7)
    np.testing.assert_array_equal(again["samples"], first["samples"])
    assert say(user, speaker, chat, "--voice-temperature", 0.9, "--seed", 6)["speech"] != first["speech"]
    alone, shared = (say(user, speaker, chat, "--device", "reference", "--tensor-parallel", n) for n in (1, 2))
    assert shared["speech"] == alone["speech"]


def test_the_voice_is_loaded_only_when_it_is_asked_for(user, speaker, tmp_path):
    model = shutil.copytree(speaker, tmp_path / "mute")
    tensors = load_file(model / "model.safetensors")
    save_file({name: t for name, t in tensors.items() if name.startswith("thinker.")}, model / "model.safetensors")
    assert user.json("run", model, "-p", "Why?", "--max-tokens", 3)["notices"] == []
    assert "saved without its talker" in user.error(2, "run", model, "-p", "Why?", "--speak", "a.wav")
    odd = variant_of(speaker, tmp_path / "odd", code2wav_config={"num_quantizers": 7})
    assert user.json("run", odd, "-p", "Why?", "--max-tokens", 3)["notices"] == []
    assert "code2wav_config.num_quantizers" in user.error(2, "run", odd, "-p", "Why?", "--speak", "a.wav")


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--speak", "a.wav", "--voice", "alloy"], "no voice 'alloy'; choose one of ethan, chelsie"),
        (["--voice", "ethan"], "add --speak"),
        (["--speak", "a.wav", "--voice-temperature", "-1"], "--voice-temperature"),
        (["--speak", "a.txt"], "end 'a.txt' in .wav"),
        (["--speak", "missing/a.wav"], "cannot write"),
        (["--speak", "a.wav", "--raw"], "leave out --raw"),
        (["question.wav", "--speak", "question.wav"], "would overwrite"),
    ],
)
def test_the_command_refuses_what_it_cannot_say(user, speaker, options, cause):
    Clip.sound(user.home / "question.wav", 1)
    assert cause in user.error(2, "run", speaker, "-p", "Why?", *options)
    assert not (user.home / "a.wav").exists()


def test_a_model_without_a_talker_names_one_that_has(user, tiny):
    for family in ("qwen3", "omni"):
        assert "Qwen3-Omni-30B-A3B-Instruct" in user.error(2, "run", tiny(family), "-p", "Hi", "--speak", "a.wav")


def test_an_answer_without_text_gives_an_empty_file_and_a_notice(user, speaker):
    answer = say(user, speaker, chat_of("Why?"), "--max-tokens", 1)
    assert len(answer["samples"]) == 0 and answer["notices"] == [
        "the answer has no text to say, so the speech is empty"
    ]


def test_the_openai_client_gets_the_same_speech_whole_and_streamed(server):
    message = spoken(server, "Why?", format="wav").choices[0].message
    whole = samples_in(base64.b64decode(message.audio.data))
    assert len(whole) == SAMPLES
    assert (
        message.audio.transcript
        == message.content
        == server.chat("Why?", max_tokens=9, temperature=0).choices[0].message.content
    )

    deltas = [chunk.choices[0].delta.to_dict().get("audio", {}) for chunk in spoken(server, "Why?", stream=True)]
    assert b"".join(base64.b64decode(delta.get("data", "")) for delta in deltas) == whole.tobytes()
    assert "".join(delta.get("transcript", "") for delta in deltas) == message.content
    kinds = [kind for delta in deltas for kind in delta]
    assert "transcript" in kinds[kinds.index("data") :], "the speech starts before the text has ended"

    options = SPOKEN | {"audio": {"voice": "ethan", "format": "pcm16"}}
    with server.lenient.chat.completions.stream(model=server.model, messages=asking("Why?"), **options) as stream:
        joined = stream.until_done().current_completion_snapshot.choices[0].message.audio
    # The client joins the pieces' base64 as it is, so none may be padded.
    assert joined.id == message.audio.id and base64.b64decode(joined.data, validate=True) == whole.tobytes()


@pytest.mark.parametrize("format", ["flac", "mp3", "opus", "aac"])
def test_compressed_speech_holds_the_whole_answer(server, tmp_path, format):
    file = tmp_path / f"a.{format}"
    file.write_bytes(pcm_of(spoken(server, "Why?", format=format)))
    decoded = ffmpeg("-i", file, "-f", "s16le", "-ar", 24000, "-")
    assert SAMPLES <= len(decoded) / 2 < SAMPLES + 2400
    assert (decoded == pcm_of(spoken(server, "Why?"))) == (format == "flac")


def test_an_earlier_answer_may_be_sent_back_in_each_of_its_forms(server):
    message = spoken(server, "Why?").choices[0].message
    forms = [{"content": message.content}, {"audio": {"id": message.audio.id}}, message.to_dict()]
    chats = [[*asking("Why?"), {"role": "assistant"} | form, *asking("And?")] for form in forms]
    tokens = [server.post("/tokenize", messages=chat)["tokens"] for chat in chats]
    assert tokens[0] == tokens[1] == tokens[2]
    chats[1][1]["audio"]["id"] = "audio_abc123"
    assert server.refusal(400, {"messages": chats[1]}).param == "messages[1].audio.id"


def test_cached_prompts_and_other_requests_leave_the_speech_as_it_is(module_user, server, speaker):
    first = asking(attached(noise(1)), "What is the difference between these two images?")
    later = [*first, {"role": "assistant", "content": "None."}, *asking(attached(noise(2)), "And now?")]
    with Server(module_user, speaker, "--prefix-cache-mb", 0, "--encoder-cache-mb", 0) as fresh:
        expected = [pcm_of(spoken(fresh, messages=chat)) for chat in (first, later)]
    # This leaves the picture's keys and values, but not what the talker needs of it.
    server.chat(messages=first, max_tokens=1)
    replies = [spoken(server, messages=chat) for chat in (first, later, later)]
    assert [pcm_of(reply) for reply in replies] == [expected[0], expected[1], expected[1]]
    cached = [reply.usage.prompt_tokens_details.cached_tokens for reply in replies]
    assert cached[0] == 0 and 64 < cached[1] < 128 < cached[2]
    with concurrent.futures.ThreadPoolExecutor(7) as pool:
        assert list(pool.map(lambda chat: pcm_of(spoken(server, messages=chat)), [first, later] * 4)) == expected * 4


def test_several_choices_are_each_spoken(server):
    reply = spoken(server, "Why?", n=2)
    [bare] = server.chat("Why?", **SPOKEN | {"modalities": ["audio"]}).choices
    assert samples_in(base64.b64decode(bare.message.audio.data)).tobytes() == pcm_of(reply, 0)
    assert pcm_of(reply, 0) == pcm_of(spoken(server, "Why?")) != pcm_of(reply, 1)


def test_a_stop_string_and_a_tool_call_are_not_said(server, speaker):
    greedy = {"extra_body": {"voice_temperature": 0}}
    letters = server.post("/tokenize", prompt="a")["tokens"] + server.post("/tokenize", prompt="z")["tokens"]
    bound = {"extra_body": {"voice_temperature": 0, "guided_choice": ["aaazz"]}, "max_tokens": 20}
    stopped = spoken(server, "Why?", stop="zz", **bound)
    assert stopped.choices[0].message.audio.transcript == "aaa"
    three = spoken(server, "Why?", logit_bias={letters[0]: 100}, max_tokens=4, **greedy)
    assert pcm_of(stopped) == pcm_of(three)

    tool = {
        "type": "function",
        "function": {"name": "look", "parameters": {"type": "object", "properties": {}, "additionalProperties": False}},
    }
    closing = {token_id(speaker, "</tool_call>"): 100}
    called = spoken(
        server,
        "Why?",
        tools=[tool],
        tool_choice="required",
        parallel_tool_calls=False,
        logit_bias=closing,
        max_tokens=200,
    )
    assert called.choices[0].message.tool_calls and called.choices[0].message.audio is None


@pytest.mark.parametrize(
    "fields, cause",
    [
        ({"audio": {"voice": "alloy", "format": "wav"}}, "choose one of ethan, chelsie"),
        ({"audio": {"voice": "ethan", "format": "wav"}, "stream": True}, "must be pcm16 in a stream"),
        ({"audio": {"voice": "ethan", "format": "midi"}}, "audio.format"),
        ({"audio": {"voice": "ethan"}, "modalities": ["text"]}, "must include audio"),
        ({"modalities": ["smell"]}, "must be text or audio"),
        ({"extra_body": {"voice_temperature": -1}}, "voice_temperature"),
    ],
)
def test_the_server_refuses_what_it_cannot_say(server, fields, cause):
    with pytest.raises(openai.BadRequestError, match=cause):
        server.chat("Why?", **SPOKEN | fields)


def test_a_client_that_leaves_ends_its_speech(module_user, speaker, tmp_path):
    endless = variant_of(speaker, tmp_path / "endless", "generation_config.json", talker_max_new_tokens=60000)
    with Server(module_user, endless, "--voice-temperature", 0) as own:
        assert own.client.models.list().data[0].voices == ["ethan", "chelsie"]
        with own.begin({"messages": asking("Why?"), "stream": True} | SPOKEN) as caller:
            read_until(caller, b'"data"')
            assert own.metric("running") == 1
        wait_for(lambda: own.metric("running") == 0)


def test_python_gets_the_speech_whole_and_as_it_comes(user, speaker, tmp_path):
    expected = say(user, speaker, chat_of("Why?"))
    options = {"speak": True, "temperature": 0, "voice_temperature": 0, "max_tokens": 9}
    with foveal.Model(speaker) as model:
        assert model.generate("Why?", max_tokens=2).speech is None
        result = model.generate("Why?", **options)
        stream = model.stream("Why?", **options)
        pieces = list(stream.speech())
        assert len(pieces) > 3 and stream.result().text == result.text == expected["text"]
        assert model.generate("And this?", media=result.speech, max_tokens=1).media[0]["kind"] == "audio"
        with pytest.raises(foveal.InputError, match="add speak=True"):
            model.generate("Why?", voice="ethan")
    assert result.speech_codes == expected["speech"]["codes"]
    np.testing.assert_array_equal(np.concatenate(pieces), result.speech.samples)
    result.speech.save(tmp_path / "a.wav")
    np.testing.assert_allclose(samples_in((tmp_path / "a.wav").read_bytes()), expected["samples"] * 32768, atol=1)
