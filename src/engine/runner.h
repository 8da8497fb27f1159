#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "engine/generation.h"
#include "engine/scheduler.h"
#include "foveal/statistics.h"
#include "runtime/ranks/executor.h"

namespace foveal {

/// The engine's thread, which carries out the scheduler's plans on the model. Destroying it cancels what is left.
class Runner {
 public:
  struct Limits {
    Scheduler::Limits schedule;
    std::int64_t block_bytes = 0;
    std::int64_t encoder_cache_bytes = 0;
    int step_ms = 0;
  };

  Runner(Executor& executor, const Limits& limits);

  // Safe from any thread.
  void add(std::unique_ptr<Generation> generation);
  Statistics statistics() const;

 private:
  void serve(const std::stop_token& stop);
  void await_work(const std::stop_token& stop);
  void drop_ended();
  void step();
  void encode(Generation& generation);
  void compute(const std::vector<Piece>& pieces);
  void pace(const std::vector<Piece>& pieces, double milliseconds);
  void update_statistics();

  Model& model_;
  Backend& backend_;
  Executor& executor_;
  Limits limits_;
  std::unique_ptr<KvCache> cache_;
  Scheduler scheduler_;
  EncoderCache encodings_;
  std::vector<std::unique_ptr<Generation>> generations_;
  int most_prefill_;
  std::int64_t preemptions_ = 0;
  Batch batch_;
  std::vector<float> logits_;
  std::vector<int> logit_rows_;  ///< Of each piece.

  mutable std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::vector<std::unique_ptr<Generation>> arrivals_;
  Statistics statistics_;
  std::jthread thread_;
};

}  // namespace foveal
