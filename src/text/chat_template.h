#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/json.h"
#include "base/model_files.h"

namespace foveal {

/// A model's own Jinja template, rendered as transformers renders it. Safe from several threads.
class ChatTemplate {
 public:
  /// Looks where transformers does, in its order. Base models may have none. A faulty template is refused only by
  /// `render`, so that raw prompts still work.
  static std::optional<ChatTemplate> load(const ModelFiles& files);

  /// `variables` holds `messages`, `add_generation_prompt` and so on. The model's `bos_token` and the like are added.
  std::string render(const Json& variables) const;
  /// Nothing where `render` refuses. It is for conversations that foveal makes up, whose faults are not the user's.
  std::optional<std::string> try_render(const Json& variables) const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace foveal
