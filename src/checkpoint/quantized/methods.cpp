#include "checkpoint/quantized/methods.h"

#include <algorithm>

#include "base/error.h"
#include "base/json.h"

namespace foveal::quantized {

void refuse_form(const Settings& settings, std::string_view form) {
  refuse(
      "{} describes weights quantised with {}, which foveal cannot read; use the original BF16 release, which "
      "`precision` quantises as it loads",
      settings.file(), form);
}

bool is_set(const Settings& settings, std::string_view key) {
  if (!settings.has(key)) return false;
  const Json& value = settings.json().at(key);
  return !value.empty() && value != false && value != Json("");
}

int checked_bits(const Settings& settings, std::string_view method, int bits) {
  if (bits != 4 && bits != 8) {
    refuse("{} describes {} weights of {} bits, which foveal cannot read; use a release with 4 or 8 bits",
           settings.file(), method, bits);
  }
  return bits;
}

int read_group_size(const Settings& settings, int fallback) {
  const std::optional<int> size = settings.find<int>("group_size");
  if (size && *size < 1 && *size != -1) settings.refuse_field("group_size", "positive, or -1 for whole rows");
  return std::max(0, size.value_or(fallback));
}

void note_unrounded(QuantizationConfig& config, const Settings& settings, std::string_view what) {
  std::string notice = fmt::format("{} also quantises {}; foveal uses only its weights, and rounds as `precision` says",
                                   settings.file(), what);
  if (std::ranges::count(config.notices, notice) == 0) config.notices.push_back(std::move(notice));
}

}  // namespace foveal::quantized
