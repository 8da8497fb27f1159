#include "text/schema/text_pattern.h"

#include <algorithm>

#include "base/error.h"
#include "text/schema/json_string.h"
#include "text/schema/pattern.h"
#include "text/utf8.h"

namespace foveal::schema {
namespace {

/// It is read alone first, because a group around `a)(b` would hide its fault.
std::string as_group(std::string_view pattern) {
  PatternGraph().add(pattern);
  return fmt::format("(?:{})", pattern);
}

}  // namespace

RuleId compile_pattern(std::string_view pattern, Grammar& grammar) {
  require_utf8(pattern, "the pattern");
  RuleId rule = 0;
  try {
    rule = grammar.text(Rule::kVerbatim, {"^" + as_group(pattern) + "$"}, 0, kUnbounded);
  } catch (const InputError& error) {
    refuse("the pattern cannot be enforced: {}", error.what());
  }
  if (!grammar.is_possible(rule)) refuse("no text matches the pattern as a whole; check its anchors and lookaheads");
  return rule;
}

std::string mismatch_pattern(std::string_view pattern) {
  // Validators differ in what `.` and `$` make of a line end, and in what `\w` and its like hold beyond ASCII.
  const bool has_named_set =
      std::ranges::adjacent_find(pattern, [](char first, char second) {
        return first == '\\' && std::string_view("dDsSwW").find(second) != std::string_view::npos;
      }) != pattern.end();
  return fmt::format(R"(^(?![\s\S]*{}){}*$)", as_group(pattern), has_named_set ? "[ -~]" : ".");
}

bool takes_text(const Rule& rule, std::string_view text) {
  TextProgress progress;
  return std::ranges::all_of(text, [&](char byte) { return progress.read(rule, byte); }) && progress.may_end(rule);
}

}  // namespace foveal::schema
