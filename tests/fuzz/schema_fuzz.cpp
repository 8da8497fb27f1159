// The input is a schema, or else a pattern: of plain text after a slash, and of a string otherwise.
// Whatever compiles must never leave its matcher stuck.

#include <cstdint>

#include "base/error.h"
#include "base/json.h"
#include "text/schema/compile.h"
#include "text/schema/matcher.h"
#include "text/schema/text_pattern.h"
#include "text/utf8.h"

using foveal::schema::Matcher;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  try {
    foveal::require_utf8(text, "the input");
    const foveal::Json schema = text.starts_with('{')
                                    ? foveal::parse_json(text, "the input")
                                    : foveal::Json{{"type", "string"}, {"pattern", text}, {"maxLength", 9}};
    foveal::schema::Grammar grammar;
    grammar.spend(19'500'000);  // Large schemas would only be slow.
    const foveal::schema::RuleId rule = text.starts_with('/') ? foveal::schema::compile_pattern(text.substr(1), grammar)
                                                              : foveal::schema::compile(schema, grammar);
    Matcher matcher(grammar);
    Matcher::State state = matcher.start(rule);
    for (std::size_t step = 0; step < size && !matcher.may_end(state); ++step) {
      int tried = 0;
      while (matcher.next(state, data[step] + tried) == Matcher::kStuck) foveal::invariant(++tried < 256);
      state = matcher.forget_all_but(matcher.next(state, data[step] + tried));
    }
  } catch (const foveal::InputError&) {
    return 0;
  }
  return 0;
}
