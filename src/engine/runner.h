#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "engine/generation.h"
#include "engine/ranks/team.h"
#include "engine/scheduler.h"

namespace foveal {

/// The engine's thread, which carries out the scheduler's plans on the model. Destroying it cancels what is left.
class Runner {
 public:
  Runner(Model& model, Backend& backend, Team& team, const Scheduler::Limits& limits);

  /// Safe from any thread.
  void add(std::unique_ptr<Generation> generation);

 private:
  void serve(const std::stop_token& stop);
  void await_work(const std::stop_token& stop);
  void drop_ended();
  void step();
  void compute(const std::vector<Piece>& pieces);

  Model& model_;
  Backend& backend_;
  Team& team_;
  std::unique_ptr<KvCache> cache_;
  Scheduler scheduler_;
  std::vector<std::unique_ptr<Generation>> generations_;
  Batch batch_;
  std::vector<float> logits_;

  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::vector<std::unique_ptr<Generation>> arrivals_;
  std::jthread thread_;
};

}  // namespace foveal
