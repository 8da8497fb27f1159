#pragma once

#include <atomic>

#include "jobs/item.h"

namespace foveal::jobs {

/// Gives items that are pieces their sound. If they come in order, it decodes each recording only once.
class PieceSource {
 public:
  explicit PieceSource(const std::atomic<bool>& stopping) : stopping_(stopping) {}

  /// Throws `Stopped` soon after `stopping` is set.
  Media read(const Source& source, const PieceSpan& span);

 private:
  const std::atomic<bool>& stopping_;
  const Source* source_ = nullptr;
  std::unique_ptr<Recording> recording_;
  std::unique_ptr<SampleReader> reader_;
};

}  // namespace foveal::jobs
