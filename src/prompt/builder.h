#pragma once

#include <memory>

#include "base/model_files.h"
#include "foveal/request.h"
#include "prompt/processor/processor.h"
#include "prompt/prompt.h"
#include "text/answer_format.h"

namespace foveal {

/// What a prompt has only if it is asked for, since it takes more work.
struct PromptExtras {
  bool branch_points = false;
  bool page_text = false;
  bool may_overflow = false;  ///< It will only be counted, so its text need not fit the context.
};

/// Turns a request's messages into the tokens, positions and media spans that the reference's processor gives.
class PromptBuilder {
 public:
  /// Reads the chat template. The tokenizer must outlive this.
  PromptBuilder(const ModelFiles& files, Processor processor, const AnswerFormat& format, const Tokenizer& tokenizer);
  ~PromptBuilder();

  /// Refuses a prompt that leaves no room for an answer in `context` tokens. Safe from several threads.
  /// `on_decoding`, if there is one, is told what share of each video and sound file is done.
  Prompt build(const Request& request, int context, const std::function<void(double)>& on_decoding = {},
               PromptExtras extras = {}) const;

  /// The family's, with the form of tool calls that the chat template has.
  const AnswerFormat& answer_format() const;
  const PageMarkup& page_markup() const;
  const Processor& processor() const;

 private:
  struct Parts;
  std::unique_ptr<const Parts> parts_;
};

}  // namespace foveal
