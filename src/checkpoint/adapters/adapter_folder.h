#pragma once

#include <filesystem>
#include <string>

// The folder that PEFT's `save_pretrained` writes.

namespace foveal {

inline constexpr const char* kAdapterConfigFile = "adapter_config.json";
inline constexpr const char* kAdapterWeightsFile = "adapter_model.safetensors";
/// What older releases of PEFT wrote. foveal refuses it.
inline constexpr const char* kPickledAdapterFile = "adapter_model.bin";

/// Whether the folder has an adapter and no whole model. Trainers may leave a config.json beside an adapter, so it is
/// the weights that decide.
bool is_adapter_folder(const std::filesystem::path& folder);

/// The model that an adapter was trained on.
struct AdapterBase {
  std::string name;      ///< A hub id, or a path on the machine that trained it. Empty if the adapter does not say.
  std::string revision;  ///< Empty if the adapter names none.
};

AdapterBase read_adapter_base(const std::filesystem::path& folder);

}  // namespace foveal
