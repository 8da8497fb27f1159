#include "engine/output/repetition_detector.h"

#include <algorithm>

namespace foveal {
namespace {

/// A page can hold about a hundred equal rows, but no text says one thing a dozen times running.
constexpr int kMostEqualRows = 100;
constexpr int kMostEqualPhrases = 12;
constexpr int kShortestLoop = 256;
constexpr int kLongestLoop = 4096;

int tokens_of_loop(int period, int repeats) { return std::clamp(period * repeats, kShortestLoop, kLongestLoop); }

/// Of a table in Markdown, HTML, CSV or JSON, or a line with a figure.
bool may_be_row(std::span<const TokenId> tokens, const Tokenizer& tokenizer) {
  std::string text;
  for (const TokenId token : tokens) text += tokenizer.bytes(token);
  const auto has_any = [&](const char* bytes) { return text.find_first_of(bytes) != std::string::npos; };
  const bool is_csv = text.find('\n') != std::string::npos && has_any(",;") && text.find(", ") == std::string::npos;
  return has_any("|\t<{[&") || is_csv || (has_any("\n") && has_any("0123456789"));
}

}  // namespace

bool RepetitionDetector::is_looping(std::span<const TokenId> tokens, const Tokenizer& tokenizer) {
  const int last = static_cast<int>(tokens.size()) - 1;
  for (int period = 1; period <= std::min(last, kLongestPeriod); ++period) {
    repeated_[period] = tokens[last] == tokens[last - period] ? repeated_[period] + 1 : 0;
    const int length = repeated_[period] + period;
    if (length == tokens_of_loop(period, kMostEqualRows)) return true;
    if (length == tokens_of_loop(period, kMostEqualPhrases) && !may_be_row(tokens.last(period), tokenizer)) return true;
  }
  return false;
}

}  // namespace foveal
