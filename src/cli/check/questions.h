#pragma once

#include "base/json.h"
#include "cli/arguments.h"
#include "foveal/info.h"

namespace foveal {

/// One thing that `check` asks of both sides.
struct CheckQuestion {
  std::string name;
  Request request;
  Json for_reference;
};

/// The questions about the user's files and prompt, or else foveal's own.
class CheckQuestions {
 public:
  CheckQuestions(const Arguments& arguments, const Abilities& abilities);

  const std::vector<CheckQuestion>& all() const { return all_; }

 private:
  void add(std::string name, const std::string& text, std::optional<Media> file = {});

  Request defaults_;
  std::vector<CheckQuestion> all_;
};

}  // namespace foveal
