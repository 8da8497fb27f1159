#include "engine/drafts/prediction.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/units.h"
#include "text/text_file.h"
#include "text/utf8.h"

namespace foveal {

SharedTokens tokenize_prediction(const Request& request, const Tokenizer& tokenizer, int context) {
  constexpr std::int64_t kMostBytes = 2'000'000;
  if (!request.prediction) return nullptr;
  if (std::ssize(*request.prediction) > kMostBytes) {
    refuse("`prediction` is larger than the limit of {}; give only what the answer should resemble",
           format_bytes(kMostBytes));
  }
  require_utf8(*request.prediction, "`prediction`");
  // Its control tokens may be live, since it never reaches the prompt.
  std::vector<TokenId> tokens = tokenizer.encode(without_bom(*request.prediction));
  if (std::ssize(tokens) > context) {
    refuse("`prediction` has {} tokens, and the context holds {}; give only what the answer should resemble",
           tokens.size(), context);
  }
  return std::make_shared<const std::vector<TokenId>>(std::move(tokens));
}

// This is the bit-vector method of Crochemore, Iliopoulos, Pinzon and Reid (2001).
void PredictionScore::append(TokenId token) {
  std::span<const TokenId> rest = *prediction_;
  bool carry = false;
  accepted_ = 0;
  for (std::uint64_t& word : unmatched_) {
    const std::size_t count = std::min<std::size_t>(64, rest.size());
    std::uint64_t equal = 0;
    for (std::size_t i = 0; i < count; ++i) equal |= std::uint64_t{rest[i] == token} << i;
    rest = rest.subspan(count);
    const std::uint64_t sum = word + (word & equal) + (carry ? 1 : 0);
    carry = carry ? sum <= word : sum < word;
    word = sum | (word & ~equal);
    accepted_ += std::popcount(~word);
  }
}

}  // namespace foveal
