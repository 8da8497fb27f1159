#pragma once

#include <cstdint>
#include <vector>

#include "engine/drafts/lookup_drafter.h"
#include "foveal/result.h"
#include "text/tokenizer.h"

namespace foveal {

/// The tokens of the request's prediction, or null if it has none. Refuses one that no answer could be as long as.
SharedTokens tokenize_prediction(const Request& request, const Tokenizer& tokenizer, int context);

/// Counts the tokens of a prediction that an answer has too, in the same order: their longest common subsequence.
/// That does not depend on which guesses the steps happened to try.
class PredictionScore {
 public:
  explicit PredictionScore(SharedTokens prediction)
      : prediction_(std::move(prediction)), unmatched_((prediction_->size() + 63) / 64, ~std::uint64_t{0}) {}

  void append(TokenId token);
  PredictionCounts counts() const { return {accepted_, static_cast<int>(prediction_->size()) - accepted_}; }

 private:
  SharedTokens prediction_;
  /// A bit for each of the prediction's tokens, which is 0 if the subsequence up to there grows with that token.
  std::vector<std::uint64_t> unmatched_;
  int accepted_ = 0;
};

}  // namespace foveal
