#include "transcribe/loops.h"

#include <algorithm>

#include "text/utf8.h"

namespace foveal {

std::string without_last_loop(std::string text) {
  constexpr std::size_t kLongestRun = 4096;
  constexpr std::size_t kFewestCopies = 3;
  // An answer that was cut off inside a character ends in this.
  constexpr std::string_view kReplacement = "\uFFFD";
  if (text.ends_with(kReplacement)) text.resize(text.size() - kReplacement.size());

  std::size_t kept = text.size();
  for (std::size_t run = 1; run <= std::min(kLongestRun, text.size() / kFewestCopies); ++run) {
    const auto shifted = text.rbegin() + static_cast<std::ptrdiff_t>(run);
    const std::size_t repeated = std::mismatch(shifted, text.rend(), text.rbegin()).first - shifted;
    if (repeated >= (kFewestCopies - 1) * run) kept = std::min(kept, text.size() - repeated);
  }
  while (kept < text.size() && is_continuation_byte(text[kept])) ++kept;
  text.resize(kept);
  return text;
}

}  // namespace foveal
