#include "checkpoint/name_pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/error.h"
#include "base/json.h"

namespace foveal {

NamePattern::NamePattern(std::string pattern, std::string file, const char* frame)
    : pattern_(std::move(pattern)), file_(std::move(file)) {
  const std::string framed = fmt::format(fmt::runtime(frame), pattern_);
  int error = 0;
  PCRE2_SIZE offset = 0;
  code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(framed.data()), framed.size(), 0, &error, &offset, nullptr),
              pcre2_code_free);
  if (!code_) refuse("{} has the pattern {}, which is no regular expression; correct it", file_, Json(pattern_).dump());
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);  // Where this fails, PCRE2 interprets the pattern.
}

bool NamePattern::matches(const std::string& name) const {
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(pcre2_match_data_create(1, nullptr),
                                                                                  pcre2_match_data_free);
  const int status =
      pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(name.data()), name.size(), 0, 0, match.get(), nullptr);
  if (status < 0 && status != PCRE2_ERROR_NOMATCH) {
    refuse("{} has the pattern {}, which takes too long to match; simplify it", file_, Json(pattern_).dump());
  }
  return status >= 0;
}

}  // namespace foveal
