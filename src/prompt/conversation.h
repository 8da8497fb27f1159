#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/model_files.h"
#include "prompt/prompt.h"
#include "text/answer_format.h"

namespace foveal {

class ChatTemplate;
class Tokenizer;

/// How a template is told of a file.
struct FilePart {
  const char* type = "";  ///< "image", "video" or "audio".
  std::string as_text;    ///< Unless it is empty, the template gets this text instead, with its control tokens live.
};

using FileParts = std::map<const Media*, FilePart>;

/// A message's texts end to end, without its files.
std::string joined_text(const Message& message);

/// Writes messages out through the model's chat template, with the users' text quoted.
class ConversationWriter {
 public:
  ConversationWriter(const ModelFiles& files, const AnswerFormat& format, const Tokenizer& tokenizer);

  /// Notes in the prompt whether reasoning comes next, and whatever the template ignores, save the reasoning of earlier
  /// turns, which it drops by design.
  std::string write(const Request& request, const FileParts& files, Prompt& prompt) const;

 private:
  std::shared_ptr<const ChatTemplate> template_;
  AnswerFormat format_;
  const Tokenizer& tokenizer_;
  bool needs_lists_ = false;
};

}  // namespace foveal
