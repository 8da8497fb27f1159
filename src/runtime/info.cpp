#include "foveal/info.h"

#include "backend/cpu/dispatch.h"
#include "platform/machine.h"
#include "platform/topology.h"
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
  const ModelPlan plan(folder, {});
  const DecoderConfig& decoder = plan.decoder();
  ModelInfo model{.architecture = plan.source->config().get<std::string>("model_type"),
                  .layers = decoder.layers,
                  .width = decoder.width,
                  .heads = decoder.heads,
                  .kv_heads = decoder.kv_heads,
                  .head_size = decoder.head_size,
                  .mlp_width = decoder.mlp_width,
                  .vocabulary = decoder.vocabulary,
                  .context = decoder.context,
                  .parameters = plan.parameters.total,
                  .kv_bytes_per_token = kv_bytes_per_token(plan, Device::kCpu),
                  .recurrent_layers = decoder.recurrent_layers(),
                  .state_bytes = state_bytes(plan)};
  if (const auto& vision = plan.model().vision) model.tower = vision->shape;
  if (const auto& audio = plan.model().audio) model.audio_encoder = audio->shape;
  if (const auto& moe = decoder.moe) {
    model.mlp_width = moe->expert_width;
    model.experts = moe->experts;
    model.experts_per_token = moe->chosen;
  }
  for (const Precision precision : {Precision::kFull, Precision::kInt8, Precision::kInt4}) {
    model.memory.push_back({precision, weight_bytes(plan, Device::kCpu, precision)});
  }
  return model;
}

void check_memory(const std::filesystem::path& folder, const EngineOptions& options) {
  fit_context(ModelPlan(folder, options), options, memory_of_all_ranks(options));
}

}  // namespace foveal
