#include "foveal/info.h"

#include "backend/cpu/dispatch.h"
#include "platform/machine.h"
#include "platform/topology.h"
#include "prompt/builder.h"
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

ModelInfo describe_model(const std::filesystem::path& folder) { return describe_model(folder, {}); }

ModelInfo describe_model(const std::filesystem::path& folder, const EngineOptions& options) {
  const ModelPlan plan(folder, {.task = Task::kGenerate, .mmproj = options.mmproj, .lora = options.lora});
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
                  .state_bytes = state_bytes(plan),
                  .precision = plan.precision,
                  .quantization = plan.source->quantization()};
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
  if (plan.precision == Precision::kAuto) {
    model.memory.push_back({plan.precision, weight_bytes(plan, Device::kCpu, plan.precision)});
  }
  return model;
}

Abilities describe_abilities(const std::filesystem::path& folder, const EngineOptions& options) {
  const ModelPlan plan(folder, options);
  const Tokenizer tokenizer(plan.source->files(), plan.family->page_format.markup.tokens);
  const PromptBuilder prompts(plan.source->files(), load_processor(plan, tokenizer), plan.family->answer_format,
                              tokenizer);
  const Processor& processor = prompts.processor();
  Abilities abilities{plan.task, processor.images != nullptr, processor.video != nullptr, processor.audio != nullptr};
  if (plan.task != Task::kGenerate) return abilities;
  if (const auto voice = VoicePlan::if_any(plan, options.device)) abilities.voices = voice->config.names;
  const auto build = [&](const Request& request) { return prompts.build(request, std::numeric_limits<int>::max()); };
  try {
    Request request{.messages = {{.role = "user", .content = {"?"}}}, .think = true};
    const Prompt plain = build(request);
    abilities.reasoning = plain.reasoning != Reasoning::kNo;
    request.tools.offered = {{.name = "probe"}};
    abilities.tools = build(request).tokens != plain.tokens;
  } catch (const InputError&) {
    return abilities;  // A base model has no chat template.
  }
  return abilities;
}

void check_memory(const std::filesystem::path& folder, const EngineOptions& options) {
  fit_context(ModelPlan(folder, options), options, memory_of_all_ranks(options));
}

void check_voice(const std::filesystem::path& folder, const EngineOptions& options, const std::string& voice) {
  const ModelPlan plan(folder, options);
  const VoicePlan voice_plan(plan, options.device);
  voice_plan.find(voice);
  const std::int64_t available = memory_of_all_ranks(options);
  check_room_for_voice(plan, voice_plan, options, fit_context(plan, options, available), available);
}

}  // namespace foveal
