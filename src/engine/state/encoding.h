#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "nn/buffer.h"
#include "nn/model.h"

namespace foveal {

/// An encoder's rows for one input, finished or not. Any request that needs them may advance it.
class Encoding {
 public:
  struct Input {
    EncoderInput values;
    int tokens;
  };

  /// Gives one for each input, and computes nothing yet. They share a job, so advancing one advances them all.
  static std::vector<std::shared_ptr<Encoding>> start(Model& model, std::vector<Input> inputs);

  /// Does a slice. After a failure it throws the same again.
  void advance();
  bool done() const { return !work_->job && !failed(); }
  bool failed() const { return work_->failure != nullptr; }
  double progress() const;

  Tensor rows() const { return rows_->tensor(); }
  std::int64_t bytes() const;

 private:
  struct Work {
    std::vector<std::shared_ptr<Buffer>> outputs;  ///< The job still writes to those that nobody wants any more.
    std::optional<Job> job;
    std::exception_ptr failure;
  };

  Encoding(std::shared_ptr<Work> work, std::shared_ptr<Buffer> rows, std::int64_t working_bytes)
      : work_(std::move(work)), rows_(std::move(rows)), working_bytes_(working_bytes) {}

  std::shared_ptr<Work> work_;
  std::shared_ptr<Buffer> rows_;
  std::int64_t working_bytes_;
};

}  // namespace foveal
