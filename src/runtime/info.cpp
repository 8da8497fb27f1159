#include "foveal/info.h"

#include "backend/cpu/dispatch.h"
#include "nn/parameter_counts.h"
#include "platform/machine.h"
#include "runtime/memory_plan.h"

namespace foveal {

MachineInfo describe_machine() {
  MachineInfo machine{.cpu = cpu_name(),
                      .kernels = std::string(cpu::choose_instruction_set().name),
                      .threads = usable_cores(),
                      .available_memory = available_memory()};
  for (const cpu::InstructionSet& set : cpu::supported_instruction_sets())
    machine.supported_kernels.emplace_back(set.name);
  return machine;
}

ModelInfo describe_model(const std::filesystem::path& folder) {
  const ModelConfig config = ModelConfig::read(folder);
  const DecoderConfig& decoder = config.decoder;
  ModelInfo model{.architecture = config.architecture,
                  .layers = decoder.layers,
                  .width = decoder.width,
                  .heads = decoder.heads,
                  .kv_heads = decoder.kv_heads,
                  .head_size = decoder.head_size,
                  .mlp_width = decoder.mlp_width,
                  .vocabulary = decoder.vocabulary,
                  .context = decoder.context,
                  .parameters = Census(config).parameters(),
                  .kv_bytes_per_token = kv_bytes_per_token(config, Device::kCpu)};
  if (const auto& tower = config.tower) model.tower = {tower->layers, tower->width, tower->heads, tower->mlp_width};
  if (const auto& audio = config.audio)
    model.audio_encoder = {audio->layers, audio->width, audio->heads, audio->mlp_width};
  if (const auto& moe = decoder.moe) {
    model.experts = moe->experts;
    model.experts_per_token = moe->chosen;
  }
  for (const Precision precision : {Precision::kFull, Precision::kInt8, Precision::kInt4}) {
    model.memory.push_back({precision, weight_bytes(config, Device::kCpu, precision)});
  }
  return model;
}

void check_memory(const std::filesystem::path& folder, const EngineOptions& options) {
  fit_context(ModelConfig::from(ModelConfig::read_settings(folder, options.config)), options,
              memory_of_all_ranks(options));
}

}  // namespace foveal
