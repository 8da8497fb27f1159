#pragma once

#include <memory>

#include "foveal/request.h"
#include "text/answer_format.h"
#include "text/schema/grammar.h"

namespace foveal {

/// What a request's schema, choices, pattern and tools leave its answers.
struct AnswerGrammar {
  /// Null if the answers are free. Refuses what cannot be enforced, save in a tool that is not strict.
  static std::shared_ptr<const AnswerGrammar> of(const Request& request, const AnswerFormat& format,
                                                 std::vector<std::string>& notices);

  AnswerFormat format;
  schema::Grammar rules;
  schema::RuleId rule = 0;
  schema::RuleId rule_after_reasoning = 0;
  /// The rule is for what follows the tag of a call. Around calls the answer is free.
  bool is_for_chosen_calls = false;
  bool ends_with_rule = true;
};

}  // namespace foveal
