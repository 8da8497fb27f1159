#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "engine/generation.h"

namespace foveal {

/// Runs the draft model: a smaller model, or the model's own draft head. It computes every token that the model does,
/// into the same blocks and slots of a cache of its own. So the scheduler's books hold for both caches, with all that
/// they share, rewind and preempt.
///
/// A head's row joins the model's hidden state at one token with the embedding of the next. It lies in the place of the
/// first of the two, and so a head lags one token behind.
class DraftRunner {
 public:
  /// Its guesses are below `vocabulary`, which is the model's.
  DraftRunner(Model& draft, CacheSize cache_size, int most_sequences, int vocabulary);

  bool is_head() const { return lag_ > 0; }

  /// Comes before the model's pass, and fills in the guesses that ask for it. Gives their number.
  int guess(std::span<const Turn> turns);
  /// Comes after the model's pass, and computes the rest of its rows. A head needs their `hidden` states.
  void follow(std::span<const Turn> turns, std::span<const float> hidden);
  void forget(RequestId request) { kept_.erase(request); }

 private:
  /// The model's hidden states at the tokens from `first` on, one of which will be the last that a sequence keeps.
  struct KeptStates {
    int first = 0;
    std::vector<float> rows;
  };

  /// Empty if it is not known, as after tokens that came from the prefix cache.
  std::span<const float> state_before(const ScheduledTokens& work) const;
  int guesses_asked(const Turn& turn) const;
  void add(const Turn& turn, const ScheduledTokens& part);
  void add_for_head(const Turn& turn, std::span<const float> hidden);
  void part_shared_slots();
  Tensor forward();
  void read_guesses(Tensor hidden, std::span<const Turn> turns, int index);

  Model& model_;
  std::unique_ptr<ModelCache> cache_;
  int first_spare_slot_;
  int lag_;
  std::size_t width_;
  int vocabulary_;
  Batch batch_;
  std::vector<float> inputs_;   ///< A head's hidden states, for the rows of the batch.
  std::vector<float> outputs_;  ///< Its own, from the last pass.
  std::vector<float> logits_;
  std::map<RequestId, int> guessed_;  ///< In this step.
  std::map<RequestId, KeptStates> kept_;
};

}  // namespace foveal
