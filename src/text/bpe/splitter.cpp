#include "text/bpe/splitter.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <string>

#include "base/error.h"

namespace foveal {
namespace {

/// PCRE2's \s also takes U+180E, which Oniguruma's does not.
std::string in_pcre2_dialect(std::string_view pattern) {
  std::string result;
  for (std::size_t i = 0; i < pattern.size();) {
    const std::string_view item = pattern.substr(i, pattern[i] == '\\' ? 2 : 1);
    result += item == "\\s" ? "\\p{White_Space}" : item == "\\S" ? "\\P{White_Space}" : item;
    i += item.size();
  }
  return result;
}

std::string describe(int error) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

PCRE2_SPTR units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

}  // namespace

Splitter::Splitter(std::string_view pattern, std::string_view source) {
  const std::string translated = in_pcre2_dialect(pattern);
  int error = 0;
  PCRE2_SIZE offset = 0;
  constexpr std::uint32_t kOptions = PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C;
  code_.reset(pcre2_compile(units(translated), translated.size(), kOptions, &error, &offset, nullptr), pcre2_code_free);
  if (!code_) {
    refuse("{}: cannot use the Split pattern: {}; use the model's original tokenizer", source, describe(error));
  }
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);  // Where this fails, PCRE2 interprets the pattern.
}

void Splitter::split(std::string_view text, const std::function<void(std::string_view)>& take_piece) const {
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(pcre2_match_data_create(1, nullptr),
                                                                                  pcre2_match_data_free);
  const std::unique_ptr<pcre2_match_context, decltype(&pcre2_match_context_free)> context(
      pcre2_match_context_create(nullptr), pcre2_match_context_free);
  // A sound pattern backs over a run of spaces a few times. A fixed limit would refuse a long run.
  const std::size_t steps = 1'000'000 + 16 * text.size();
  pcre2_set_match_limit(context.get(), std::min<std::size_t>(steps, std::numeric_limits<std::uint32_t>::max()));

  std::size_t done = 0;
  while (done < text.size()) {
    const int status = pcre2_match(code_.get(), units(text), text.size(), done, PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY,
                                   match.get(), context.get());
    if (status == PCRE2_ERROR_NOMATCH) return take_piece(text.substr(done));
    if (status < 0) {
      refuse("the tokenizer's Split pattern cannot cut this text: {}; shorten the text", describe(status));
    }
    const PCRE2_SIZE* span = pcre2_get_ovector_pointer(match.get());
    if (span[0] > done) take_piece(text.substr(done, span[0] - done));
    take_piece(text.substr(span[0], span[1] - span[0]));
    done = span[1];
  }
}

}  // namespace foveal
