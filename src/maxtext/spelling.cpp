#include "maxtext/spelling.h"

#include <fmt/format.h>

namespace foveal::maxtext {

std::string as_key(const NamedSetting& setting) {
  constexpr std::pair<std::string_view, std::string_view> kKeys[] = {{"device", "device"},
                                                                     {"precision", "quantization"},
                                                                     {"tensor_parallel", "ici_tensor_parallelism"},
                                                                     {"threads", "threads"},
                                                                     {"weights", "load_parameters_path"}};
  for (const auto& [name, key] : kKeys) {
    if (name == setting.name) return fmt::format("{}{}{}", key, setting.value.empty() ? "" : "=", setting.value);
  }
  return as_flag(setting);
}

}  // namespace foveal::maxtext
