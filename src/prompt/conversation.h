#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/messages.h"
#include "base/model_files.h"
#include "prompt/prompt.h"
#include "prompt/template_probes.h"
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

/// Whether the request turns thinking on or off. Empty if it does neither.
std::optional<bool> thinks(const Request& request);
/// The setting that does so, for a notice.
const char* thinking_setting(const Request& request);

/// Writes messages out through the model's chat template, with the users' text quoted.
class ConversationWriter {
 public:
  ConversationWriter(const ModelFiles& files, const AnswerFormat& format, const Tokenizer& tokenizer);

  /// Notes in the prompt whether reasoning comes next, and whatever the template ignores, save the reasoning of earlier
  /// turns, which it drops by design.
  std::string write(const Request& request, const FileParts& files, Prompt& prompt) const;

  const AnswerFormat& answer_format() const { return format_; }
  bool takes_later_system() const { return takes_later_system_; }

 private:
  std::shared_ptr<const ChatTemplate> template_;
  AnswerFormat format_;
  const Tokenizer& tokenizer_;
  bool needs_lists_ = false;
  bool takes_later_system_ = true;
  ReasoningEfforts efforts_;
};

}  // namespace foveal
