"""The chat command, from a pipe and at a terminal. Each answer must be the one that `run --messages` gives."""

import json
import re
import shutil

import pytest
from pdfs import locked, write_pdf
from user import PHOTO, User, variant_of

OPTIONS = ("--temperature", 0, "--ignore-eos", "--max-tokens", 6, "--max-image-tokens", 12)
IMAGE = {"type": "image", "path": str(PHOTO)}
UP, LEFT, HOME, BACKSPACE, CTRL_C, CTRL_D = "\x1b[A", "\x1b[D", "\x01", "\x7f", "\x03", "\x04"


@pytest.fixture
def user(build, tmp_path):
    return User(build, tmp_path)


@pytest.fixture
def expected(user, tiny_vl):
    """What a conversation of these questions shows: its text, and the length of each prompt."""

    def converse(*questions, opening=()):
        messages, text, lengths = list(opening), "", []
        for question in questions:
            messages.append({"role": "user", "content": question})
            (user.home / "so_far.json").write_text(json.dumps(messages))
            result = user.json("run", tiny_vl, "--messages", "so_far.json", *OPTIONS)
            messages.append({"role": "assistant", "content": result["text"]})
            text += result["text"].removesuffix("\n") + "\n"
            lengths.append(len(result["prompt_token_ids"]))
        return text, lengths

    return converse


@pytest.fixture
def chat(user, tiny_vl):
    return lambda lines, *arguments: user.attempt("chat", tiny_vl, *OPTIONS, *arguments, input=lines)


def prompt_lengths(said):
    return [int(count) for count in re.findall(r"(\d+) prompt tokens", said)]


def shown(result, status=0):
    assert result.returncode == status, result.stderr
    return result.stdout, prompt_lengths(result.stderr)


@pytest.mark.parametrize("lines", ["one\ntwo\n", "one\ntwo", "\ufeffone\r\n\r\n  \r\ntwo\r\n/EXIT\r\nunread\r\n"])
def test_each_answer_sees_the_turns_before_it(chat, expected, lines):
    assert shown(chat(lines)) == expected("one", "two")


def test_files_go_with_the_next_message_only(user, chat, expected):
    shutil.copy(PHOTO, user.home / "my photo.jpg")
    result = chat(f"one\n/attach my photo.jpg\n/attach '{PHOTO}' ~/my\\ photo.jpg\ntwo\nthree\n", PHOTO)
    assert shown(result) == expected([IMAGE, "one"], [IMAGE, IMAGE, IMAGE, "two"], "three")


def test_clear_keeps_only_the_opening(chat, expected):
    text, lengths = expected("one", opening=[{"role": "system", "content": "Be brief."}])
    assert shown(chat(f"one\n/attach {PHOTO}\n/clear\none\n", "--system", "Be brief.")) == (text * 2, lengths * 2)


def test_what_only_looks_like_a_command_is_a_message(chat, expected):
    lines = '"""\n/exit\n\n  two\n"""\n/usr/bin is what?\n/no_think hi\n/think hi\n'
    assert shown(chat(lines)) == expected("/exit\n\n  two", "/usr/bin is what?", "/no_think hi", "/think hi")


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (b"/atach a.jpg", "/atach is not a command"),
        (b"/attach", "/attach needs a file"),
        (b"/attach gone.jpg", "cannot open gone.jpg"),
        (b"/attach notes.txt\nwhat is it?", "the message and its files were dropped"),
        (b"/attach notes.txt --pages 2", "--pages is for a PDF"),
        (b"/attach --pages x notes.txt", "as in 1-3,7"),
        (b"/attach a.mp4 --start 5", "give it with /set start"),
        (b"/attach notes.txt --paged", "does not take --paged"),
        (b"/set heat 1", "'heat' is not a setting"),
        (b"/set temperature 101", "foveal: temperature must be a number"),
        (b"/set ignore_eos maybe", "must be on or off"),
        (b"/set think of", "must be on, off or"),
        (b"/set stop a e i ''", "stop is empty"),
        (b"/save", "/save needs a file"),
        (b"/save notes.txt", "add --force"),
        (b"/save . --force", "not a plain file"),
        (b"/save gone/chat.json", "cannot write gone/chat.json"),
        (b"/clear all", "takes nothing after it"),
        (b"caf\xe9", "UTF-8"),
        (b"long " * 200, "the message was dropped; /clear starts over"),
    ],
    ids=lambda value: value[:12],
)
def test_a_mistake_leaves_the_conversation_as_it_was(user, chat, expected, mistake, words):
    (user.home / "notes.txt").write_text("no image")
    result = chat(b"one\n" + mistake + b"\ntwo\n", "--context", 128)
    assert words in result.stderr
    assert shown(result, status=2) == expected("one", "two")


def test_what_is_left_unsent_is_said(chat):
    assert "were not sent" in chat(f"/attach {PHOTO}\n").stderr
    unclosed = chat('"""\none\n')
    assert unclosed.returncode == 2 and "ended inside a message" in unclosed.stderr


@pytest.mark.parametrize("line", ["it's a.pdf --pages 2,4-", """--pages="2,4-" "it's a.pdf\""""])
def test_pages_hold_for_the_documents_of_their_line(user, tiny_vl, chat, line):
    pdf = write_pdf(user.home / "it's a.pdf", 5)
    # Those pages would leave nothing of this one.
    other = write_pdf(user.home / "other.pdf", 1)
    alone = user.json("run", tiny_vl, pdf, "--pages", "2,4-", "-p", "one", *OPTIONS)
    result = chat(f"/attach {line}\none\n/attach {other}\ntwo\n")
    text, lengths = shown(result)
    assert text.startswith(alone["text"]) and lengths[0] == len(alone["prompt_token_ids"])
    assert "Attached 3 of the 5 pages of it's a.pdf" in result.stderr


def test_a_locked_pdf_takes_its_password_from_set(user, chat):
    locked(write_pdf(user.home / "a.pdf", 2), "open sesame")
    result = chat("/set password open sesame\n/attach a.pdf --pages 2\none\n/set\n")
    assert len(shown(result)[1]) == 1 and "sesame" not in result.stdout + result.stderr


def test_a_notice_about_a_file_is_said_once(chat):
    said = chat(f"one\ntwo\n/attach {PHOTO}\nthree\n/clear\n/attach {PHOTO}\nfour\n", PHOTO).stderr
    assert [turn.count("is shrunk") for turn in said.split("prompt tokens")] == [1, 0, 1, 1, 0]


def test_each_answer_that_is_cut_off_says_so(user, tiny_qwen3):
    model = variant_of(tiny_qwen3, user.home / "model", "generation_config.json", max_new_tokens=2)
    assert user.run("chat", model, "--ignore-eos", input="one\ntwo\n").stderr.count("was cut off") == 2


def test_set_does_what_the_flags_do(user, tiny_vl, chat):
    lines = "/set temperature 1.5\n/set --top-k=0\n/SET seed = 7\n/set max_tokens 9\n/set system It's 'so'.\n"
    lines += "/set max_image_tokens default\none\n"
    flags = "--temperature", 1.5, "--top-k", 0, "--seed", 7, "--max-tokens", 9, "--system", "It's 'so'."
    expected = user.run("chat", tiny_vl, PHOTO, "--ignore-eos", *flags, input="one\n")
    assert shown(chat(lines, PHOTO, "--system", "Replaced.")) == shown(expected)


def test_set_overrides_the_flags_and_outlasts_clear(user, tiny_qwen3):
    def length(lines, *flags):
        return shown(user.attempt("chat", tiny_qwen3, "--max-tokens", 1, *flags, input=lines + "one\n"))[1]

    assert length("/set think off\n/clear\n", "--think") == length("", "--no-think") != length("")
    assert length("/set system default\n", "--system", "Be brief.") == length("")


def test_set_lists_every_sampling_flag_with_its_value(user, chat):
    flags = user.run("chat", "--help").stdout.partition("Sampling")[2].partition("Output")[0]
    names = {flag.replace("-", "_") for flag in re.findall(r"^ +--(?!no-|keep-)([a-z-]+)", flags, re.M)}
    listed = dict(line.split() for line in chat("/set stop_loops on\n/set\n").stdout.splitlines())
    assert "min_p" in names and names <= listed.keys()
    assert [listed[name] for name in ("max_tokens", "stop_loops", "top_p")] == ["6", "on", "default"]


def test_a_saved_conversation_goes_on_as_it_would_have(user, chat):
    shutil.copy(PHOTO, user.home / "photo.jpg")
    write_pdf(user.home / "a.pdf", 2)
    (user.home / "kept").mkdir()
    lines = "/attach photo.jpg a.pdf\none\n/save kept/my chat.json\ntwo 😀\n/save\nthree\n"
    text, lengths = shown(chat(lines, "--system", "Be brief."))
    (user.home / "photo.jpg").unlink()
    (user.home / "a.pdf").unlink()
    more, length = shown(chat("three\n", "--messages", "kept/my chat.json"))
    assert text.endswith(more) and length == lengths[2:]
    assert [path.name for path in (user.home / "kept").iterdir()] == ["my chat.json"]


def test_saved_pages_are_read_back_and_saved_again(user, chat):
    write_pdf(user.home / "a.pdf", 5)
    text, lengths = shown(chat("/attach a.pdf --pages 1-2,4-\none\n/save first.json\ntwo\n"))
    shown(chat("/save second.json\n", "--messages", "first.json"))
    more, length = shown(chat("two\n", "--messages", "second.json"))
    assert text.endswith(more) and length == lengths[1:]


def test_save_keeps_all_that_messages_gave(user, chat):
    call = {"type": "function", "function": {"name": "look", "arguments": '{"at": 1}'}}
    low = {"type": "image_url", "image_url": {"url": "data:application/octet-stream;base64,AAEC", "detail": "low"}}
    clip = user.home / "clip.wav"
    clip.write_bytes(b"RIFF\0\0\0\0WAVEfmt ")
    frames = {"type": "video", "video": [low["image_url"]] * 2, "fps": 0.5}
    messages = [
        {"role": "user", "content": [low, frames, {"type": "video_url", "video_url": {"url": str(clip)}}]},
        {"role": "assistant", "content": "So.", "reasoning_content": "Hm.", "tool_calls": [call]},
        {"role": "tool", "content": "Seen."},
    ]
    (user.home / "given.json").write_text(json.dumps(messages))
    shown(chat("/save saved.json\n", "--messages", "given.json"))
    assert json.loads((user.home / "saved.json").read_text()) == messages


def test_save_replaces_another_conversation_only_by_force(user, chat):
    saved = user.home / "a.json"
    assert "a.json exists" in chat("one\n/save a.json\n/clear\ntwo\n/save a.json\n").stderr
    assert json.loads(saved.read_text())[0]["content"] == "one"
    saved.chmod(0o600)
    shown(chat("two\n/save a.json --force\n"))
    assert json.loads(saved.read_text())[0]["content"] == "two" and saved.stat().st_mode & 0o777 == 0o600


def enter(terminal, keys):
    """Types at the next prompt."""
    terminal.expect("> ")
    terminal.wait_until_editing()
    terminal.type(keys)


def answer_to(terminal, keys):
    """The length of the prompt."""
    enter(terminal, keys + "\r")
    terminal.expect("\n")
    return prompt_lengths(terminal.expect(" prompt tokens"))[-1]


def test_a_terminal_has_editing_and_history(user, tiny_vl, expected):
    with user.at_terminal("chat", tiny_vl, *OPTIONS) as terminal:
        lengths = [answer_to(terminal, f"Köl日{BACKSPACE}n?{LEFT}!{HOME}In "), answer_to(terminal, UP + " 😀")]
        enter(terminal, "/help\r")
        terminal.expect("/clear")
        enter(terminal, "/oops\r")
        terminal.expect("is not a command")
        enter(terminal, CTRL_D)
        assert terminal.finish()[0] == 0
    assert lengths == expected("In Köln!?", "In Köln!? 😀")[1]


def pasted(text):
    return f"\x1b[200~{text}\x1b[201~"


def questions_after(user, terminal, *lines):
    """Enters each line as a message, and gives what the model was sent."""
    for line in lines:
        enter(terminal, line + "\r")
        terminal.expect(" prompt tokens")
    enter(terminal, "/save said.json\r")
    terminal.expect("Saved")
    return [message["content"] for message in json.loads((user.home / "said.json").read_text())[::2]]


def test_a_pasted_text_is_one_message(user, tiny_vl):
    long = "a line of it\n" * 120 + "end"
    lines = "Is " + pasted("one\r\ttwo\r\n\r\n日\x04\n") + "so?", pasted('/exit\r"""\r/at\t.'), pasted(long)
    with user.at_terminal("chat", tiny_vl, *OPTIONS) as terminal:
        terminal.expect("\x1b[?2004h")
        assert questions_after(user, terminal, *lines) == ["Is one\n\ttwo\n\n日\x04\nso?", '/exit\n"""\n/at\t.', long]
        enter(terminal, CTRL_D)
        assert "\x1b[?2004l" in terminal.finish()[1]


def test_a_paste_may_stand_between_fences_or_be_given_up(user, tiny_vl):
    with user.at_terminal("chat", tiny_vl, *OPTIONS) as terminal:
        enter(terminal, "\x1b[200~never\rends" + CTRL_C)
        assert questions_after(user, terminal, '"""\r' + pasted("one\rtwo\r") + '"""') == ["one\ntwo"]


def test_tab_completes_commands_paths_and_settings(user, tiny_vl):
    (user.home / "my files").mkdir()
    for name in ("it's é.jpg", "it's è.jpg", ".hidden.jpg"):
        shutil.copy(PHOTO, user.home / "my files" / name)
    with user.at_terminal("chat", tiny_vl, *OPTIONS) as terminal:
        enter(terminal, "/at\t~/my\t\t\t")
        assert re.findall(r"\S+\.jpg", terminal.expect("it's é.jpg")) == ["è.jpg", "é.jpg"]
        terminal.type("é\t'my files/.\t\r")
        terminal.expect(f"Attached {user.home}/my files/it's é.jpg to")
        terminal.expect("Attached my files/.hidden.jpg to")
        enter(terminal, "/attach my files/it's è\t\r")
        terminal.expect("Attached my files/it's è.jpg to")
        enter(terminal, "/set temp\t0.5\r")
        terminal.expect("temperature is 0.5")
        assert questions_after(user, terminal, "my\tword")[0][-1]["text"] == "my\tword"


def test_ctrl_c_clears_the_line(user, tiny_vl, expected):
    with user.at_terminal("chat", tiny_vl, *OPTIONS) as terminal:
        enter(terminal, "never mind")
        terminal.expect("mind")
        terminal.type(CTRL_C)
        assert [answer_to(terminal, "one")] == expected("one")[1]


def test_ctrl_c_stops_an_answer_and_the_chat_goes_on(user, tiny_qwen3):
    with user.at_terminal("chat", tiny_qwen3, "--ignore-eos", "--temperature", 2, "--top-k", 0) as terminal:
        enter(terminal, "one\r")
        terminal.expect("one\r\n")
        while len(terminal.unread) < 200 or b"Reading the prompt" in terminal.unread[-200:]:
            assert terminal.read()
        terminal.type(CTRL_C)
        terminal.expect(", cancelled")
        enter(terminal, "/exit\r")
        assert terminal.finish()[0] == 0
