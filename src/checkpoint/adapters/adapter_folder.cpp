#include "checkpoint/adapters/adapter_folder.h"

#include "platform/json_file.h"

namespace foveal {

bool is_adapter_folder(const std::filesystem::path& folder) {
  const auto has = [&](const char* file) {
    std::error_code unreadable;
    return exists(folder / file, unreadable);
  };
  return has(kAdapterConfigFile) && !has("model.safetensors") && !has("model.safetensors.index.json");
}

AdapterBase read_adapter_base(const std::filesystem::path& folder) {
  const Settings config = read_settings(folder / kAdapterConfigFile);
  return {config.get<std::string>("base_model_name_or_path", ""), config.get<std::string>("revision", "")};
}

}  // namespace foveal
