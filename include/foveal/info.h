#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "foveal/options.h"

namespace foveal {

struct MachineInfo {
  std::string cpu;
  std::string kernels;                         ///< The instruction set in use, as `FOVEAL_ISA` names it.
  std::vector<std::string> supported_kernels;  ///< Slowest first.
  int threads = 0;
  std::int64_t available_memory = 0;
};

MachineInfo describe_machine();

struct TowerInfo {
  int layers = 0;
  int width = 0;
  int heads = 0;
  int mlp_width = 0;
};

struct MemoryNeed {
  Precision precision = Precision::kFull;
  std::int64_t weight_bytes = 0;
};

struct ModelInfo {
  std::string architecture;
  int layers = 0;
  int width = 0;
  int heads = 0;
  int kv_heads = 0;
  int head_size = 0;
  int mlp_width = 0;
  int vocabulary = 0;
  int context = 0;
  std::optional<TowerInfo> tower;
  std::int64_t parameters = 0;
  std::int64_t kv_bytes_per_token = 0;
  std::vector<MemoryNeed> memory;
  int experts = 0;  ///< In each layer, each of `mlp_width`. 0 in a dense model.
  int experts_per_token = 0;
  std::optional<TowerInfo> audio_encoder;
  int recurrent_layers = 0;      ///< Those of `layers` that have a delta net in place of attention.
  std::int64_t state_bytes = 0;  ///< What they remember of one sequence, whatever its length.
  /// What `Precision::kAuto` means for this model. It is `kAuto` itself for quantised weights, and `memory` then has
  /// it.
  Precision precision = Precision::kInt8;
  std::string quantization;  ///< How the weights are stored, such as "Q4_K_M" or "AWQ". Empty for plain safetensors.
};

/// Reads only config.json, or a GGUF file's header. Throws `InputError` for a model that foveal cannot run.
ModelInfo describe_model(const std::filesystem::path& folder);
/// With the `mmproj` and the `lora` of the options. Their other fields do not count.
ModelInfo describe_model(const std::filesystem::path& folder, const EngineOptions& options);

/// What can be asked of a model.
struct Abilities {
  Task task = Task::kGenerate;
  bool images = false;  ///< And PDFs.
  bool video = false;
  bool audio = false;
  bool tools = false;  ///< Its chat template shows them.
  bool reasoning = false;
  std::vector<std::string> voices;  ///< Empty if it cannot speak. The usual one comes first.
};

/// Reads all but the weights.
Abilities describe_abilities(const std::filesystem::path& folder, const EngineOptions& options = {});

/// Reads only config.json. Throws, naming a precision that fits, if the model would not fit in memory.
void check_memory(const std::filesystem::path& folder, const EngineOptions& options);

/// Reads only config.json. Throws if the model cannot speak here, or has no voice of that name, which may be empty.
void check_voice(const std::filesystem::path& folder, const EngineOptions& options, const std::string& voice);

}  // namespace foveal
