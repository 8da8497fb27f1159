#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "text/answer_format.h"

// What a chat template does, found by rendering small conversations. A template that refuses one is not at fault.

namespace foveal {

class ChatTemplate;

/// A message that has only text is a string, as in transformers. Some vision templates read only lists of parts.
bool needs_lists(const ChatTemplate& chat_template);

/// Whether it writes a system message that is not the first message.
bool shows_later_system(const ChatTemplate& chat_template, bool as_lists);

/// Whether a past answer leaves no trace in its text, as with Qwen3-ASR.
bool ignores_answers(const ChatTemplate& chat_template, bool as_lists);

/// How the template writes a past call, which is how its model was taught to write one.
CallForm call_form_of(const ChatTemplate& chat_template, bool as_lists, AnswerFormat::Tags tags);

/// The values of `reasoning_effort` that a template takes.
class ReasoningEfforts {
 public:
  ReasoningEfforts() = default;
  ReasoningEfforts(const ChatTemplate& chat_template, bool as_lists);

  /// The nearest level that it takes, and of two the higher. A word that is no level is left for the template to judge.
  std::string_view nearest(std::string_view effort) const;

  /// Whether the level makes any difference to it.
  bool matter() const { return matter_; }

 private:
  std::vector<std::string_view> taken_;
  bool matter_ = false;
};

}  // namespace foveal
