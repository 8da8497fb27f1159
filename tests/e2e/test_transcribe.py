"""Qwen3-ASR against transformers, and transcripts through the command, batch jobs, the server and Python."""

import csv
import itertools
import json
import os
import re
import signal

import foveal
import numpy as np
import openai
import pytest
import tones
from chats import HOUSE
from clips import RATE, Clip, babble, ffmpeg
from marks import STANDIN_IS_SLOW
from reference import TOLERANCE, asr_inputs, reference_of
from serving import Server, asking, attached
from tones import PIECES, save, speech
from user import variant_of, wait_for

ROUTE = "/v1/audio/transcriptions"
TALK = ["house", "sky", "japanese", "japanese", "house"]
TALK_TEXT = "The house is red. Why is the sky blue?日本語のテキスト日本語のテキストThe house is red."


@pytest.fixture(scope="session")
def listener(tiny, shared_folder):
    return shared_folder("listener", lambda folder: tones.train(tiny("asr_hf"), folder))


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    return save(tmp_path_factory.mktemp("talk") / "talk.wav", speech(*TALK))


@pytest.fixture(scope="module")
def server(module_user, listener):
    with Server(module_user, listener) as running:
        yield running


def words(*names):
    return [tones.PHRASES[name][2] for name in names]


def texts_of(transcription):
    return [segment["text"] for segment in transcription["segments"]]


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def check_asr(user, model, golden, seconds, *options, tolerance=TOLERANCE):
    clip = Clip.sound(user.home / "a.wav", seconds)
    greedy = ["--precision", "full", "--max-tokens", 9, "--ignore-eos", "--logprobs", 20]
    answer = user.json("run", model, clip.path, "--system", "Köln, café", "-p", "", *greedy, *options)
    reference = reference_of(golden)
    reference.check(asr_inputs(reference, clip.samples, "Köln, café"), answer, tolerance)


@pytest.mark.parametrize("layout", ["asr", "asr_hf"])
def test_both_layouts_answer_as_transformers_does(user, tiny, layout):
    check_asr(user, tiny(layout), tiny("asr_hf"), 17.3)


@pytest.mark.slow
@pytest.mark.parametrize("layout", [[], ["--hf-layout"]])
def test_the_release_answers_as_transformers_does(user, standin, layout):
    model, golden = (standin("Qwen3-ASR-0.6B", "--tiny", *flags) for flags in (layout, ["--hf-layout"]))
    check_asr(user, model, golden, 17.3)


@pytest.mark.parametrize("seconds", [0.2, 0.53, 8.3])
def test_short_sounds_are_padded_as_transformers_pads_them(user, tiny, seconds):
    check_asr(user, tiny("asr"), tiny("asr_hf"), seconds, "--device", "reference", tolerance=1e-4)


def test_a_forced_language_and_a_prompt_give_the_tokens_of_transformers(module_user, tiny, tmp_path):
    clip = Clip.sound(tmp_path / "a.wav", 2.5)
    with Server(module_user, tiny("asr"), "--precision", "full") as own:
        asked = {"language": "de-DE", "prompt": "Köln", "extra_body": {"max_tokens": 6, "ignore_eos": True}}
        reply = own.client.audio.transcriptions.create(
            model=own.model, file=clip.path, response_format="verbose_json", **asked
        )
    reference = reference_of(tiny("asr_hf"))
    inputs = asr_inputs(reference, clip.samples, "Köln", "language German<asr_text>")
    options = {"do_sample": False, "eos_token_id": None, "return_dict_in_generate": True, "output_logits": True}
    expected = reference.model.generate(**inputs, max_new_tokens=6, **options)
    [segment] = reply.segments
    assert (reply.language, segment.tokens) == ("german", expected.sequences[0, -6:].tolist())
    logprobs = [logits.log_softmax(-1).max().item() for logits in expected.logits]
    assert segment.avg_logprob == pytest.approx(np.mean(logprobs), abs=TOLERANCE)


def test_a_chat_forces_a_language_by_beginning_the_answer(user, tiny, tmp_path):
    clip, header = Clip.sound(tmp_path / "a.wav", 2.5), "language German<asr_text>"
    chat = [*asking("In German!", attached(clip.path, "audio")), {"role": "assistant", "content": header}]
    (tmp_path / "chat.json").write_text(json.dumps(chat))
    options = ["--messages", tmp_path / "chat.json", "--continue-final-message", "--max-tokens", 1]
    answer = user.json("run", tiny("asr"), *options)
    expected = asr_inputs(reference_of(tiny("asr_hf")), clip.samples, answer_start=header)
    assert answer["prompt_token_ids"] == np.ravel(expected["input_ids"]).tolist()
    assert answer["notices"] == ["this model's chat template leaves out the text of message 1 (user)"]


@STANDIN_IS_SLOW
def test_omni_is_asked_for_a_transcript(user, model_of, tmp_path):
    clip, options = Clip.sound(tmp_path / "a.wav", 2), ["--max-tokens", 8, "--temperature", 0]
    asked = user.json("run", model_of("omni"), clip.path, "-p", "Transcribe the French audio into text.", *options)
    heard = user.json("transcribe", model_of("omni"), clip.path, "--language", "FRENCH", *options)
    assert (heard["text"], heard["language"]) == (asked["text"].strip(), "French")
    assert heard["notices"] == ["from 0:00 to 0:02, the text was cut off by the limit of tokens"]


def test_a_recording_is_cut_in_its_pauses(user, listener, talk):
    heard = user.json("transcribe", listener, talk, *PIECES)
    assert (heard["text"], heard["language"], heard["notices"]) == (TALK_TEXT, "English", [])
    assert texts_of(heard) == words(*TALK)
    times = [(segment["start"], segment["end"]) for segment in heard["segments"]]
    assert (times[0][0], times[-1][1]) == (0, 11.2)
    for number, ((_, end), (start, _)) in enumerate(itertools.pairwise(times), 1):
        assert end == start and 2.3 * number - 0.3 < end < 2.3 * number
    assert user.run("transcribe", listener, talk, *PIECES, "--parallel", 1).stdout == TALK_TEXT + "\n"


def test_each_piece_has_exactly_its_own_samples(user, tiny, tmp_path):
    """With random weights, the answer changes with any sample."""
    samples, options = babble(9), ["-p", "What?", "--max-tokens", 12, "--precision", "full"]
    whole = save(tmp_path / "a.wav", samples, "-c:a", "pcm_f32le")
    user.run("batch", tiny("omni"), whole, "--per", "piece", *PIECES, "--start", 0.5, *options, "-o", "pieces.jsonl")
    pieces = lines_of(user.home / "pieces.jsonl")
    assert [piece["start"] for piece in pieces] + [9] == [0.5] + [piece["end"] for piece in pieces]
    for number, piece in enumerate(pieces):
        part = samples[round(piece["start"] * RATE) : round(piece["end"] * RATE)]
        save(tmp_path / f"parts/{number}.wav", part, "-c:a", "pcm_f32le")
    user.run("batch", tiny("omni"), tmp_path / "parts", *options, "-o", "parts.jsonl")
    assert [part["text"] for part in lines_of(user.home / "parts.jsonl")] == [piece["text"] for piece in pieces]
    assert len({piece["text"] for piece in pieces}) > 2


@pytest.mark.parametrize("kind", ["srt", "vtt"])
def test_ffmpeg_reads_the_subtitles(user, listener, tmp_path, kind):
    samples = np.concatenate([speech("house", "markup"), tones.pause(3.3), speech("japanese")])
    command = ["transcribe", listener, save(tmp_path / "a.wav", samples), *PIECES]
    segments = user.json(*command)["segments"]
    assert [segment["language"] for segment in segments] == ["English", "English", "", "Japanese"]
    (tmp_path / "out").write_text(user.run(*command, "--format", kind.upper()).stdout)
    read = ffmpeg("-i", tmp_path / "out", "-f", "ass", "-").decode().replace("\u2060", "").replace("\r", "")
    cues = re.findall(r"Dialogue: 0,0:00:(.*?),0:00:(.*?),Default,,0,0,0,,(.*)", read)
    spoken = [(s["start"], s["end"], " ".join(s["text"].split())) for s in segments if s["text"]]
    assert [(float(start), float(end), text) for start, end, text in cues] == spoken
    assert spoken[1][2] == "<i>a & b</i> --> c"


def test_times_are_those_of_the_video(user, listener, talk, tmp_path):
    video = tmp_path / "late.mkv"
    ffmpeg("-f", "lavfi", "-i", "color=s=32x32:r=1:d=20", "-itsoffset", 4, "-i", talk, "-c:a", "copy", video)
    heard = user.json("transcribe", listener, video, *PIECES)
    assert (heard["text"], heard["segments"][0]["start"], heard["segments"][-1]["end"]) == (TALK_TEXT, 4, 15.2)
    part = user.json("transcribe", listener, video, *PIECES, "--start", 6.2, "--end", "0:10.7")
    assert texts_of(part) == words("sky", "japanese")
    assert (part["segments"][0]["start"], part["segments"][-1]["end"]) == (6.2, 10.7)
    asked = user.json("run", listener, video, "-p", "", "--max-tokens", 1)
    assert any("frames of" in notice for notice in asked["notices"])


def test_a_loop_is_caught(user, listener, tmp_path):
    file = save(tmp_path / "a.wav", speech("house", "loop", "sky"))
    done = user.run("transcribe", listener, file, *PIECES)
    assert done.stdout == "The house is red. Hello, world Why is the sky blue?\n"
    assert re.search("a.wav: from 0:02 to 0:04, the model did not come to an end", done.stderr)


def test_a_piece_that_loops_is_heard_again_in_halves(user, listener, tmp_path):
    file = save(tmp_path / "a.wav", speech("house", "sky"))
    never_ends = ["--ignore-eos", "--no-stop-loops"]
    [segment] = user.json("transcribe", listener, file, *never_ends)["segments"]
    assert re.match(r"The house is red\..*Why is the sky blue\?", segment["text"], re.DOTALL) and segment["flag"]


def test_a_folder_gets_a_file_for_each_recording(user, listener, tmp_path):
    save(tmp_path / "in/a.mp3", speech("house", "sky"), "-ar", 44100, "-ac", 2)
    save(tmp_path / "in/more/b.flac", speech("japanese"))
    (tmp_path / "in/cover.jpg").write_bytes(HOUSE.read_bytes())
    (tmp_path / "in/broken.wav").write_text("no sound")
    command = ["transcribe", listener, "in", *PIECES, "-o", "out"]
    done = user.attempt(*command)
    assert done.returncode == 1 and "broken.wav is no sound or video" in done.stderr
    assert "1 other files that are not sound or video" in done.stderr
    found = {str(path.relative_to(tmp_path)): path.read_text() for path in tmp_path.glob("out/**/*.txt")}
    assert found == {"out/a.txt": "The house is red. Why is the sky blue?\n", "out/more/b.txt": "日本語のテキスト\n"}

    (tmp_path / "in/broken.wav").unlink()
    (tmp_path / "out/a.txt").write_text("corrected")
    save(tmp_path / "in/more/b.flac", speech("sky"))
    assert "3 pieces, of which 1 is left" in user.run(*command).stderr
    assert (tmp_path / "out/a.txt").read_text() == "corrected"
    assert (tmp_path / "out/more/b.txt").read_text() == "Why is the sky blue?\n"
    assert "--redo" in user.error(2, *command, "--language", "ja")
    assert "-o DIR" in user.error(2, "transcribe", listener, "in", "--format", "srt")
    listed = user.run("transcribe", listener, "in", *PIECES).stdout
    assert listed.startswith("==> in/a.mp3 <==\nThe house") and "\n==> in/more/b.flac <==\nWhy" in listed


def test_a_killed_job_ends_with_the_same_file(user, listener, tmp_path):
    file = save(tmp_path / "long.flac", speech(*TALK * 20))
    command = ["transcribe", listener, file, *PIECES, "--format", "srt", "--parallel", 2, "-o"]
    user.run(*command, "whole")
    results = tmp_path / "killed/transcribe-srt.jsonl"
    with user.start(*command, "killed") as process:
        wait_for(lambda: results.exists() and results.read_bytes().count(b"\n") >= 3)
        process.send_signal(signal.SIGKILL)
    left = int(re.search(r"100 pieces, of which (\d+) ", user.run(*command, "killed").stderr)[1])
    assert 0 < left < 100
    assert (tmp_path / "killed/long.srt").read_text() == (tmp_path / "whole/long.srt").read_text()
    assert (tmp_path / "whole/long.srt").read_text().count("-->") == 100


@pytest.mark.slow
def test_memory_does_not_grow_with_the_length(user, tiny, tmp_path):
    def peak(minutes):
        file = tmp_path / f"{minutes}.flac"
        ffmpeg("-f", "lavfi", "-i", f"anoisesrc=r=16000:d={60 * minutes}", "-af", "tremolo=f=0.3:d=1", file)
        with user.start("transcribe", tiny("asr"), file, "--max-tokens", 4, "-q", "-o", "out", stderr=None) as process:
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = status
        assert status == 0 and lines_of(tmp_path / "out/transcribe-text.jsonl")[-1]["end"] == 60 * minutes
        return usage.ru_maxrss

    assert peak(10) * 1.15 > peak(180)


def test_batch_cuts_recordings_for_a_model_that_only_transcribes(user, listener, talk, tmp_path):
    user.run("batch", listener, talk, *PIECES, "-o", "out.jsonl", "--csv", "out.csv", "--markdown", "md")
    results = lines_of(tmp_path / "out.jsonl")
    assert [result["text"] for result in results] == words(*TALK)
    assert results[0]["id"] == f"{talk}#t=0.00,{results[0]['end']:.2f}"
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as table:
        assert [row["text"] for row in csv.DictReader(table)] == words(*TALK)
    markdown = (tmp_path / "md/talk.wav.md").read_text()
    assert markdown.startswith("<!-- t=0.00,") and "page" not in markdown

    for shard in (1, 2):
        user.run("batch", listener, talk, *PIECES, "--shard", f"{shard}/2", "-o", f"{shard}.jsonl")
    sharded = lines_of(tmp_path / "1.jsonl") + lines_of(tmp_path / "2.jsonl")
    assert sorted(sharded, key=lambda result: result["start"]) == results
    user.run("batch", listener, talk, *PIECES, "--per", "file", "-o", "whole.jsonl")
    assert [result["text"] for result in lines_of(tmp_path / "whole.jsonl")] == [TALK_TEXT]


def test_what_cannot_be_transcribed_is_named(user, listener, tiny, tiny_qwen3, talk, tmp_path):
    def error(*arguments, model=listener):
        return user.error(2, "transcribe", model, *arguments)

    assert re.search("no language 'Klingon'.*Cantonese", error(talk, "--language", "Klingon"))
    assert "is no sound or video" in error(HOUSE)
    assert "has no sound track" in error(Clip.video(tmp_path / "silent.mkv", 4, 2).path)
    assert "no sound between --start and --end" in error(talk, "--start", 60)
    assert "--piece-seconds" in error(talk, "--piece-seconds", 1)
    assert "Qwen3-ASR" in error(talk, model=tiny_qwen3)
    cramped = user.attempt("transcribe", listener, talk, "--context", 64)
    assert cramped.returncode == 1 and "lower --piece-seconds" in cramped.stderr
    cut = tmp_path / "cut.flac"
    cut.write_bytes(save(cut, babble(20)).read_bytes()[:200_000])
    assert "ends early" in error(cut)
    assert "only hears" in user.error(2, "run", listener, HOUSE, "-p", "")
    assert "foveal transcribe" in user.error(2, "run", listener, talk, "-p", "", "--context", 100)
    assert "--per piece" in user.error(2, "batch", tiny("omni"), talk, "-p", "?", *PIECES, "-o", "out.jsonl")
    aligner = variant_of(listener, tmp_path / "aligner", architectures=["Qwen3ASRForTokenClassification"])
    assert "architectures" in error(talk, model=aligner)


def test_the_openai_client_transcribes(user, server, listener, talk):
    def create(**options):
        asked = {"model": server.model, "file": talk, "extra_body": {"piece_seconds": 3}}
        return server.client.audio.transcriptions.create(**asked | options)

    reply = create(temperature=0, chunking_strategy="auto", language="auto")
    assert (reply.text, reply.usage.seconds) == (TALK_TEXT, 11.2)
    for kind in ("text", "srt", "vtt"):
        assert create(response_format=kind) == user.run("transcribe", listener, talk, *PIECES, "--format", kind).stdout
    verbose = create(response_format="verbose_json", timestamp_granularities=["segment"])
    assert (verbose.language, verbose.duration) == ("english", 11.2)
    assert [segment.text for segment in verbose.segments] == words(*TALK)

    *deltas, done = create(stream=True)
    assert (len(deltas), "".join(event.delta for event in deltas), done.text) == (5, TALK_TEXT, TALK_TEXT)
    webm = ffmpeg("-i", talk, "-f", "webm", "-")
    assert create(file=('a "b"; name=c.wav', webm)).text == TALK_TEXT
    memo = save(user.home / "memo.m4a", speech(*TALK), "-ac", 2, "-ar", 44100, "-b:a", "256k")  # Its index comes last.
    assert create(file=("audio.wav", memo.read_bytes(), "audio/wav")).text == TALK_TEXT
    assert server.metric("generated_tokens_total") > 0


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"response_format": "verbose_json", "timestamp_granularities": ["segment", "word"]}, "times no words"),
        ({"response_format": "diarized_json"}, "must be json"),
        ({"response_format": "srt", "stream": True}, "json or text"),
        ({"include": ["logprobs"]}, "include"),
        ({"chunking_strategy": {"type": "server_vad"}}, "must be auto"),
        ({"language": "xx"}, "no language 'xx'"),
        ({"temperature": -1}, "temperature"),
        ({"file": ("a.wav", b"")}, "a.wav is no sound"),
        ({"file": HOUSE}, "house.jpg is no sound"),
    ],
)
def test_the_route_refuses_what_it_cannot_honour(server, talk, options, cause):
    with pytest.raises(openai.BadRequestError, match=cause):
        server.client.audio.transcriptions.create(**{"model": server.model, "file": talk} | options)


def test_forms_as_other_clients_write_them(server, talk):
    def form(boundary, file=b"", end="--"):
        head = f"--{boundary}\r\nx-note: a\r\ncontent-disposition: form-data; name=piece_seconds\r\n\r\n3\r\n"
        head += f'--{boundary}\r\nContent-Disposition: form-data; name="language"\r\n\r\n\r\n'
        head += f'--{boundary}\r\nContent-Disposition: form-data; filename="é.wav"; name="file"\r\n\r\n'
        return head.encode() + file + f"\r\n--{boundary}{end}".encode()

    kind = 'Multipart/Form-Data; charset=utf-8; boundary="a=b; c"'
    response = server.request("POST", ROUTE, b"preamble\r\n" + form("a=b; c", talk.read_bytes()), Content_Type=kind)
    assert json.loads(response.text)["text"] == TALK_TEXT
    kind = "multipart/form-data; boundary=x"
    assert "ends before" in server.refusal(400, form("x", end=""), ROUTE, Content_Type=kind).message
    assert "one `file`" in server.refusal(400, b"--x--", ROUTE, Content_Type=kind).message
    assert "curl -F" in server.refusal(400, {"file": "a.wav"}, ROUTE).message


def test_python_transcribes(user, listener, talk):
    with foveal.Model(listener) as model:
        heard = model.transcribe(talk, piece_seconds=3)
        assert (heard.text, heard.language) == (TALK_TEXT, "English")
        assert heard.srt == user.run("transcribe", listener, talk, *PIECES, "--format", "srt").stdout
        [segment] = model.transcribe(foveal.Sound(speech("house", "sky"), RATE), start=2.2, language="en").segments
        assert segment == foveal.Segment(2.2, 4.3, "Why is the sky blue?", "English", "")
        with pytest.raises(foveal.InputError, match="`piece_seconds`"):
            model.transcribe(talk, piece_seconds=0)
