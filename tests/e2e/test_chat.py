"""The chat command, from a pipe and at a terminal. Each answer must be the one that `run --messages` gives."""

import json
import re
import shutil

import pytest
from user import PHOTO, User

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
