#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "engine/drafts/draft_planner.h"
#include "engine/drafts/draft_runner.h"
#include "engine/generation.h"
#include "engine/model_runner.h"
#include "engine/prefill_pacer.h"
#include "engine/scheduler.h"
#include "foveal/statistics.h"
#include "platform/helper_pool.h"
#include "platform/turns.h"

namespace foveal {

/// The engine's thread. In each step the requests propose guesses, the scheduler makes a plan, and the model runner
/// computes it. Each request then verifies its guesses by its logits, and the scheduler commits those that were right.
/// Those that speak then get a frame each. Destroying it cancels the requests that are left.
class EngineCore {
 public:
  struct Limits {
    Scheduler::Limits schedule;
    std::int64_t block_bytes = 0;
    std::int64_t state_bytes = 0;
    std::int64_t encoder_cache_bytes = 0;
    int step_ms = 0;
    int most_guesses = 0;  ///< In one step, of all requests together.
    bool takes_turns = false;
  };

  /// `draft` is null if there is no draft model.
  EngineCore(Executor& executor, Model* draft, HelperPool& helpers, const Limits& limits);

  // These are safe from any thread.
  /// `group` is a request's.
  void add(std::vector<std::unique_ptr<Generation>> answers, std::uint64_t group);
  Statistics statistics() const;

 private:
  void loop(const std::stop_token& stop);
  void await_work(const std::stop_token& stop);
  void drop_ended();
  void step();
  void encode(const ScheduledEncoding& work);
  void propose();
  void compute(const StepPlan& plan);
  std::span<float> forward(DraftPlanner::Step& measured);
  std::span<float> run_model();
  void verify();
  void commit(const Turn& turn);
  void speak();
  void update_statistics();

  Limits limits_;
  ModelRunner runner_;
  std::optional<DraftRunner> draft_runner_;
  DraftPlanner planner_;
  Scheduler scheduler_;
  PrefillPacer pacer_;
  EncoderCache encoder_cache_;
  TapCache tap_cache_;
  Arena speech_arena_;
  std::map<RequestId, std::unique_ptr<Generation>> generations_;
  RequestId next_request_ = 0;
  std::int64_t preemptions_ = 0;
  Batch batch_;
  std::vector<Turn> turns_;
  std::vector<RequestId> decoding_;  ///< Those that the last step gave a token.

  // Other threads touch only these.
  mutable std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::vector<std::pair<std::unique_ptr<Generation>, Group>> arrivals_;
  std::uint64_t submissions_ = 0;
  Statistics statistics_;

  std::jthread
      thread_;  ///< It comes last, so that it starts after the rest is built and ends before that is destroyed.
};

}  // namespace foveal
