#include "cli/line_reader.h"

#include <histedit.h>
#include <unistd.h>

#include <cerrno>
#include <clocale>
#include <cstdio>
#include <iostream>

#include "cli/typed_text.h"

namespace foveal {
namespace {

constexpr int kHistoryLines = 1000;

LineReader& reader_of(EditLine* editor) {
  void* reader = nullptr;
  el_get(editor, EL_CLIENTDATA, &reader);
  return *static_cast<LineReader*>(reader);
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
  const char* (*const prompt)(EditLine*) = [](EditLine* editor) { return reader_of(editor).prompt_; };
  unsigned char (*const interrupt)(EditLine*, int) = [](EditLine* editor, int /*key*/) -> unsigned char {
    reader_of(editor).interrupted_ = true;
    return CC_EOF;
  };
  el_set(editor_.get(), EL_CLIENTDATA, this);
  el_set(editor_.get(), EL_PROMPT, prompt);
  el_set(editor_.get(), EL_EDITOR, "emacs");
  el_set(editor_.get(), EL_SIGNAL, 1);
  el_set(editor_.get(), EL_HIST, ::history, history_.get());
  el_set(editor_.get(), EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor_.get(), EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_set(editor_.get(), EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
  el_set(editor_.get(), EL_BIND, "^I", "ed-insert", nullptr);
  // While editing, Ctrl-C is a key. As a signal, it would be lost if it came between two reads.
  el_set(editor_.get(), EL_SETTY, "-d", "-intr", nullptr);
  el_set(editor_.get(), EL_ADDFN, "interrupt", "Abandon the line", interrupt);
  el_set(editor_.get(), EL_BIND, "^C", "interrupt", nullptr);
}

LineReader::Outcome LineReader::read(const char* prompt, std::string& line) {
  if (!editor_) {
    if (!std::getline(std::cin, line)) return Outcome::kEnd;
    line += '\n';
    return Outcome::kLine;
  }
  prompt_ = prompt;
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
