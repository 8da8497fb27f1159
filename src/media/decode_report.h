#pragma once

#include <functional>
#include <string>
#include <vector>

namespace foveal {

/// What decoding reports to.
struct DecodeReport {
  void progress(double share) const {
    if (on_progress) on_progress(share);
  }

  std::vector<std::string>& notices;
  std::function<void(double)> on_progress;
};

}  // namespace foveal
