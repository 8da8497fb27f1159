#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/model_files.h"
#include "prompt/prompt.h"

namespace foveal {

class ChatTemplate;
class Tokenizer;

/// What a template is to call each file of a request: "image", "video" or "audio".
using PartTypes = std::map<const Media*, const char*>;

/// A message's texts end to end, without its files.
std::string joined_text(const Message& message);

/// Writes messages out through the model's chat template, with the users' text quoted.
class ConversationWriter {
 public:
  /// Vision models' templates take a message's content as a list of parts. The others take a string.
  ConversationWriter(const ModelFiles& files, const Tokenizer& tokenizer, bool takes_parts);

  /// Notes in the prompt whether reasoning comes next, and whatever the template ignores, save the reasoning of earlier
  /// turns, which it drops by design.
  std::string write(const Request& request, const PartTypes& types, Prompt& prompt) const;

 private:
  std::shared_ptr<const ChatTemplate> template_;
  const Tokenizer& tokenizer_;
  bool takes_parts_;
};

}  // namespace foveal
