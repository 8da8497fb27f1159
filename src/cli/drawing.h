#pragma once

#include <filesystem>

#include "cli/console.h"
#include "foveal/result.h"

namespace foveal {

/// What --draw saves: the last image of a conversation, with the boxes that the answer puts on it.
class Drawing {
 public:
  /// Refuses what would fail only after the wait for the answer.
  Drawing(std::filesystem::path path, const Request& request);

  void save(const Result& result, Console& console) const;

 private:
  std::filesystem::path path_;
  Media image_;
  int images_ = 0;
};

}  // namespace foveal
