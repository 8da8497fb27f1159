#include "text/schema/answer_rule.h"

#include <algorithm>

#include "base/error.h"
#include "text/schema/compile.h"
#include "text/schema/text_pattern.h"
#include "text/utf8.h"

namespace foveal::schema {
namespace {

RuleId one_of_texts(const std::vector<std::string>& choices, Grammar& grammar) {
  const RuleId end = grammar.sequence({});
  std::vector<Word> words;
  for (const std::string& choice : choices) {
    if (choice.empty()) refuse("one of the choices is empty; leave it out");
    require_utf8(choice, "a choice");
    grammar.spend(std::ssize(choice));
    words.push_back({choice, end});
  }
  sort_words(words);
  const RuleId rule = grammar.words(std::make_shared<const std::vector<Word>>(std::move(words)), 0, {end});
  grammar.find_possible();
  return rule;
}

}  // namespace

RuleId answer_rule(const Request& request, Grammar& grammar) {
  if (std::ranges::count(std::array{request.schema.empty(), request.choices.empty(), request.pattern.empty()}, false) >
      1) {
    refuse("an answer can be held to a schema, to choices or to a pattern, but not to two of them; give one");
  }
  if (!request.choices.empty()) return one_of_texts(request.choices, grammar);
  if (!request.pattern.empty()) return compile_pattern(request.pattern, grammar);
  return compile(parse_json(request.schema, "the schema"), grammar);
}

}  // namespace foveal::schema
