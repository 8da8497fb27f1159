#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "parallel/communicator.h"
#include "runtime/model_plan.h"

namespace foveal {

/// What rank 0 has the others do. A message has a call's argument, and then this. The last message is empty.
enum class WorkerCall : std::uint8_t { kMeet, kMakeCache, kForward, kComputeLogits, kForwardToLogits };

/// One rank's backend, with its slice of the model. The engine, the model level and every rank load through this.
struct Worker {
  Worker(const ModelPlan& plan, const EngineOptions& options, Communicator& ranks,
         const std::function<void(double)>& on_progress = {});

  /// For a rank after 0: makes each call that rank 0 announces, until the last message.
  void follow(Communicator& ranks) const;

  std::vector<std::string> notices;
  std::shared_ptr<Backend> backend;
  std::unique_ptr<Communicator> gpus;  ///< Null unless several GPUs exchange the model's tensors.
  std::unique_ptr<Model> model;
};

}  // namespace foveal
