#pragma once

#include "base/error.h"
#include "platform/file.h"

namespace foveal {

/// The files that some weights are mapped from, or were read from.
class WeightFiles {
 public:
  void watch(const OpenFiles& files) { files_.insert(files_.end(), files.begin(), files.end()); }

  /// Throws, now and for ever, if one has been altered. Safe from any thread.
  /// A write stamps a file before it changes any byte, so a check after some work covers all that the work has read.
  void check() const {
    for (const auto& file : files_) {
      if (!file->is_altered()) continue;
      fail(
          "{} was overwritten, cut or lost while the model ran; load the model again, and replace weights only by "
          "renaming",
          file->path().string());
    }
  }

 private:
  OpenFiles files_;
};

}  // namespace foveal
