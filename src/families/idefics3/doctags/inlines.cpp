#include "families/idefics3/doctags/inlines.h"

#include <utility>

#include "base/ascii.h"
#include "text/markdown/escape.h"
#include "text/markdown/scan.h"

namespace foveal::idefics3::doctags {
namespace {

/// The runs of a line come trimmed, so the spaces between them must be put back.
void append_run(std::string& line, std::string_view run) {
  if (run.empty()) return;
  const bool is_tight = markdown::ends_with_any(line, "(") || markdown::starts_with_any(run, ".,;:?)");
  if (!line.empty() && (!is_tight || markdown::continues_link(line, run))) line += ' ';
  line += run;
}

void gather_runs(const Element& element, bool with_lists, PageText& line) {
  if (element.kind == Kind::kCharacters) {
    append_run(line.markdown, markdown::escape_text(trim(element.text)));
    append_run(line.prose, trim(element.text));
    return;
  }
  const bool is_formula = element.kind == Kind::kFormula;
  const bool is_verbatim = is_formula || element.kind == Kind::kCode || element.kind == Kind::kSmiles;
  if (is_formula) {
    append_run(line.markdown, markdown::maths(characters_of(element), "$"));
  } else if (is_verbatim) {
    const Code code = code_of(element);
    append_run(line.markdown, markdown::code_span(code.text));
    if (element.kind == Kind::kCode) append_run(line.prose, trim(code.text));
  }
  for (const Element& child : element.children) {
    if (is_verbatim && child.kind == Kind::kCharacters) continue;
    if (with_lists || !is_list(child.kind)) gather_runs(child, true, line);
  }
}

}  // namespace

std::string characters_of(const Element& element) {
  std::string text;
  for (const Element& child : element.children) text += child.text;
  return text;
}

Code code_of(const Element& element) {
  std::string text = characters_of(element);
  std::string_view rest = text;
  markdown::take_while(rest, kBlanks);
  if (markdown::take(rest, "<_")) {
    const std::string_view language = markdown::take_bytes(rest, rest.find_first_of("_<> \t\r\n"));
    if (markdown::take(rest, "_>")) return {language == "unknown" ? "" : lowercase(language), std::string(rest)};
  }
  return {"", std::move(text)};
}

PageText inlines_of(const Element& element, bool with_lists) {
  PageText line;
  gather_runs(element, with_lists, line);
  return line;
}

}  // namespace foveal::idefics3::doctags
