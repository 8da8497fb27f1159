#include "cli/line_reader.h"

#include <fmt/format.h>
#include <histedit.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <cstdio>
#include <iostream>

#include "base/ascii.h"
#include "cli/chat/paste.h"
#include "cli/console.h"
#include "platform/variables.h"

namespace foveal {
namespace {

constexpr int kHistoryLines = 1000;
/// In a prompt, it stands on both sides of what takes no room on the screen.
constexpr char kUnseen = '\1';

LineReader& reader_of(EditLine* editor) {
  void* reader = nullptr;
  el_get(editor, EL_CLIENTDATA, &reader);
  return *static_cast<LineReader*>(reader);
}

template <unsigned char (LineReader::*kHandler)()>
void bind_key(EditLine* editor, const char* key, const char* name) {
  unsigned char (*const handle)(EditLine*, int) = [](EditLine* from, int /*key*/) {
    return (reader_of(from).*kHandler)();
  };
  el_set(editor, EL_ADDFN, name, name, handle);
  el_set(editor, EL_BIND, key, name, nullptr);
}

void list_choices(EditLine* editor, const std::vector<std::string>& choices) {
  constexpr std::size_t kMostListed = 100;
  int columns = 80;
  el_get(editor, EL_GETTC, "co", &columns, nullptr);
  std::vector<std::string> shown;
  std::size_t width = 0;
  for (std::size_t i = 0; i < std::min(choices.size(), kMostListed); ++i) {
    width = std::max(width, shown.emplace_back(escape_controls(choices[i])).size() + 2);
  }
  const std::size_t in_a_row = std::max<std::size_t>(1, columns / width);
  for (std::size_t i = 0; i < shown.size(); ++i) {
    fmt::print(stderr, "{}{:<{}}", i % in_a_row == 0 ? "\n" : "", shown[i], in_a_row > 1 ? width : 0);
  }
  if (choices.size() > shown.size()) fmt::print(stderr, "\nand {} more", choices.size() - shown.size());
  std::fputc('\n', stderr);
}

}  // namespace

LineReader::LineReader() : history_(nullptr, history_end), editor_(nullptr, el_end) {
  if (isatty(STDIN_FILENO) != 1 || isatty(STDERR_FILENO) != 1) return;
  // In the plain C locale, which containers often have, libedit drops every character beyond ASCII.
  std::setlocale(LC_CTYPE, "C.UTF-8");

  history_.reset(history_init());
  HistEvent event;
  ::history(history_.get(), &event, H_SETSIZE, kHistoryLines);
  ::history(history_.get(), &event, H_SETUNIQUE, 1);

  editor_.reset(el_init("foveal", stdin, stderr, stderr));
  marks_pastes_ = variable({"TERM"}) != "dumb";
  const char* (*const prompt)(EditLine*) = [](EditLine* editor) { return reader_of(editor).prompt_.c_str(); };
  el_set(editor_.get(), EL_CLIENTDATA, this);
  el_set(editor_.get(), EL_PROMPT_ESC, prompt, kUnseen);
  el_set(editor_.get(), EL_EDITOR, "emacs");
  el_set(editor_.get(), EL_SIGNAL, 1);
  el_set(editor_.get(), EL_HIST, ::history, history_.get());
  el_set(editor_.get(), EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor_.get(), EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_set(editor_.get(), EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
  bind_key<&LineReader::complete>(editor_.get(), "^I", "complete");
  bind_key<&LineReader::paste>(editor_.get(), kPasteStart, "paste");
  // While editing, Ctrl-C is a key. As a signal, it would be lost if it came between two reads.
  el_set(editor_.get(), EL_SETTY, "-d", "-intr", nullptr);
  bind_key<&LineReader::interrupt>(editor_.get(), "^C", "interrupt");
}

LineReader::~LineReader() {
  if (marks_pastes_) std::fputs(kStopMarkingPastes, stderr);
}

unsigned char LineReader::interrupt() {
  interrupted_ = true;
  return CC_EOF;
}

unsigned char LineReader::paste() {
  const std::optional<std::string> text = read_paste();
  if (!text) return interrupt();
  return el_insertstr(editor_.get(), text->c_str()) == 0 ? CC_REFRESH : CC_ERROR;
}

unsigned char LineReader::complete() {
  const LineInfo& line = *el_line(editor_.get());
  const std::string before(line.buffer, line.cursor);
  const std::optional<Completed> completed = (*completer_)(before);
  if (!completed) {
    el_insertstr(editor_.get(), "\t");
    return CC_REFRESH;
  }
  if (completed->text != before) {
    const LineInfoW& characters = *el_wline(editor_.get());
    el_deletestr(editor_.get(), static_cast<int>(characters.cursor - characters.buffer));
    el_insertstr(editor_.get(), completed->text.c_str());
    return CC_REFRESH;
  }
  if (completed->choices.empty()) return CC_REFRESH_BEEP;
  list_choices(editor_.get(), completed->choices);
  return CC_REDISPLAY;
}

LineReader::Outcome LineReader::read(const char* prompt, const Completer& completer, std::string& line) {
  if (!editor_) {
    if (!std::getline(std::cin, line)) return Outcome::kEnd;
    line += '\n';
    return Outcome::kLine;
  }
  // A shell turns the marks off when it takes the terminal, so each drawing of the prompt asks for them. They stay on
  // during an answer, for a text that is pasted ahead.
  prompt_ = marks_pastes_ ? fmt::format("{0}{1}{0}{2}", kUnseen, kMarkPastes, prompt) : prompt;
  completer_ = &completer;
  interrupted_ = false;
  int length = 0;
  const char* typed = el_gets(editor_.get(), &length);
  if (typed == nullptr) {
    const bool interrupted = interrupted_ || (length < 0 && errno == EINTR);
    std::fputc('\n', stderr);
    return interrupted ? Outcome::kInterrupted : Outcome::kEnd;
  }
  line = typed;
  if (const std::string entry(trim(line)); !entry.empty()) {
    HistEvent event;
    ::history(history_.get(), &event, H_ENTER, entry.c_str());
  }
  return Outcome::kLine;
}

}  // namespace foveal
