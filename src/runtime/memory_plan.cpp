#include "runtime/memory_plan.h"

#include <algorithm>

#include "backend/devices.h"
#include "base/units.h"
#include "foveal/ranks.h"
#include "platform/machine.h"

namespace foveal {
namespace {

/// Less is of little use: one image may take 2,048 tokens.
constexpr int kLeastContext = 4096;
/// A sequence's latest state, and the one at the end of its last full block.
constexpr int kLeastStates = 2;

/// The activations of a prefill chunk and of an image, both of the default size, grow with the model's width.
std::int64_t working_bytes(const ModelPlan& plan) { return std::int64_t{plan.decoder().width} * (128 << 10); }

std::int64_t encoding_bytes(const ModelPlan& plan, const EngineOptions& options) {
  return plan.model().vision || plan.model().audio ? options.encoder_cache_bytes : 0;
}

std::int64_t bytes_besides_kv(const ModelPlan& plan, const EngineOptions& options, Precision precision) {
  // Orbax's embeddings are compressed, and a GPU maps no file, so each rank holds them whole.
  const std::int64_t table_bytes =
      plan.source->maps_tensors() && options.device != Device::kCuda ? 0 : 2 * plan.parameters.embeddings;
  const std::int64_t draft_bytes =
      plan.draft ? weight_bytes(*plan.draft, options.device, precision) + working_bytes(*plan.draft) : 0;
  const std::int64_t bytes = weight_bytes(plan, options.device, precision) + working_bytes(plan) + draft_bytes +
                             table_bytes * options.tensor_parallel +
                             kLeastStates * state_bytes(plan, options.tensor_parallel);
  if (options.device != Device::kCuda) return bytes;
  // GPUs do not pool their memory, so all of them count as full as that of rank 0, which has the encoders.
  const std::int64_t undivided = 2 * plan.parameters.undivided() + working_bytes(plan) + encoding_bytes(plan, options);
  return bytes + undivided * (options.tensor_parallel - 1);
}

/// The room for what sequences remember, once the encoder cache is full.
std::int64_t spare_bytes(const ModelPlan& plan, const EngineOptions& options, std::int64_t available_bytes) {
  return available_bytes - bytes_besides_kv(plan, options, plan.precision) - encoding_bytes(plan, options);
}

/// A context that was asked for comes first.
std::int64_t room_for_states(const ModelPlan& plan, const EngineOptions& options, std::int64_t available_bytes) {
  if (!plan.decoder().delta_net) return 0;
  const std::int64_t spare = spare_bytes(plan, options, available_bytes);
  const std::int64_t least_kv = std::max(options.context, kLeastContext) * kv_bytes_of_all_ranks(plan, options);
  return std::max<std::int64_t>(0, std::min(spare / 3, spare - least_kv));
}

std::int64_t spare_tokens(const ModelPlan& plan, const EngineOptions& options, std::int64_t available_bytes) {
  return (spare_bytes(plan, options, available_bytes) - room_for_states(plan, options, available_bytes)) /
         kv_bytes_of_all_ranks(plan, options);
}

// The embedding table stays in its mapped file, where only the rows in use take memory.
std::int64_t bytes_of(const ParameterCounts& parameters, Device device, Precision precision) {
  std::int64_t bytes = std::int64_t{sizeof(float)} * parameters.others;
  for (const auto& [role, weights] : parameters.matrices) {
    bytes += static_cast<std::int64_t>(static_cast<double>(weights) * bytes_per_weight(device, precision, role));
  }
  for (const auto& [kind, weights] : parameters.quantized) {
    const auto& [role, format] = kind;
    const double more = bytes_per_weight(device, precision, role, format) - bytes_per_weight(device, precision, role);
    bytes += static_cast<std::int64_t>(static_cast<double>(weights) * more);
  }
  return bytes;
}

std::int64_t voice_bytes(const ModelPlan& plan, const VoicePlan& voice, Device device) {
  constexpr std::int64_t kWorkingBytesPerChannel = 64 << 10;
  return bytes_of(voice.parameters, device, plan.precision) +
         (kWorkingBytesPerChannel + kCachedTaps * std::int64_t{sizeof(float)}) * plan.decoder().width;
}

/// What is left beside the weights and a context. Without a budget that is a short one, since the KV cache takes
/// memory only as it is written, and a context that was not asked for fills whatever there is.
std::int64_t room_for_voice(const ModelPlan& plan, const EngineOptions& options, int context,
                            std::int64_t available_bytes) {
  const bool is_promised = options.memory_bytes > 0 || options.context > 0;
  return spare_bytes(plan, options, available_bytes) -
         (is_promised ? context : std::min(context, kLeastContext)) * kv_bytes_of_all_ranks(plan, options);
}

/// 0 if the model has no voice, or if that needs more than `room`.
std::int64_t voice_bytes_within(std::int64_t room, const ModelPlan& plan, const EngineOptions& options) {
  const std::optional<VoicePlan> voice = VoicePlan::if_any(plan, options.device);
  const std::int64_t bytes = voice ? voice_bytes(plan, *voice, options.device) : 0;
  return bytes <= room ? bytes : 0;
}

}  // namespace

std::int64_t weight_bytes(const ModelPlan& plan, Device device, Precision precision) {
  return bytes_of(plan.parameters, device, precision);
}

void check_room_for_voice(const ModelPlan& plan, const VoicePlan& voice, const EngineOptions& options, int context,
                          std::int64_t available_bytes) {
  const std::int64_t needed = voice_bytes(plan, voice, options.device);
  const std::int64_t room = room_for_voice(plan, options, context, available_bytes);
  if (needed <= room) return;
  fail("too little memory to speak: the voice needs {}, and the model and its context leave {}; {}",
       format_bytes(needed), format_bytes(std::max<std::int64_t>(room, 0)),
       plan.precision == Precision::kInt4 ? "lower `context`, or close other programs"
                                          : "use `precision=int4`, or lower `context`");
}

std::int64_t kv_bytes_per_token(const ModelPlan& plan, Device device) {
  return kv_bytes(device, plan.decoder().kv_shape(kBlockUnit)) / kBlockUnit;
}

std::int64_t kv_bytes_of_all_ranks(const ModelPlan& plan, const EngineOptions& options) {
  const int heads = plan.decoder().kv_heads;
  return kv_bytes_per_token(plan, options.device) * std::max(heads, options.tensor_parallel) / heads +
         (plan.draft ? kv_bytes_per_token(*plan.draft, options.device) : 0);
}

std::int64_t state_bytes(const ModelPlan& plan, int ranks) {
  std::int64_t values = plan.draft ? plan.draft->decoder().state_values() : 0;
  for (int rank = 0; rank < ranks; ++rank) values += plan.decoder().state_values({rank, ranks});
  return values * std::int64_t{sizeof(float)};
}

std::int64_t prefix_cache_bytes(const ModelPlan& plan, const EngineOptions& options) {
  constexpr int kTokensOfAnEmbedder = 256;
  if (plan.task != Task::kEmbed || plan.decoder().delta_net) return options.prefix_cache_bytes;
  return std::min(options.prefix_cache_bytes, kTokensOfAnEmbedder * kv_bytes_of_all_ranks(plan, options));
}

int fit_states(const ModelPlan& plan, const EngineOptions& options, std::int64_t available_bytes) {
  constexpr int kMostStates = 1 << 16;
  const std::int64_t more = room_for_states(plan, options, available_bytes) /
                            std::max<std::int64_t>(1, state_bytes(plan, options.tensor_parallel));
  return static_cast<int>(std::min<std::int64_t>(kLeastStates + more, kMostStates));
}

int fit_kv_cache(const ModelPlan& plan, const EngineOptions& options, int context, std::int64_t available_bytes) {
  constexpr std::int64_t kMostSlots = 1 << 30;
  // A fifth is left for the files and the encoders of requests that run together.
  available_bytes -= voice_bytes_within(room_for_voice(plan, options, context, available_bytes), plan, options);
  const std::int64_t room = spare_tokens(plan, options, available_bytes) / 5 * 4;
  return std::max<int>(
      context, std::clamp<std::int64_t>(room, 0, std::min(kMostSlots, std::int64_t{context} * options.kv_contexts)));
}

std::int64_t fit_requests(const ModelPlan& plan, const EngineOptions& options, std::int64_t available_bytes) {
  constexpr std::int64_t kLeastBytes = 768 << 20;
  const std::int64_t spare =
      options.device == Device::kCuda ? available_memory() : spare_bytes(plan, options, available_bytes);
  return std::max(kLeastBytes, spare / 5);
}

MemoryShare fit_share(const ModelPlan& plan, EngineOptions options, std::int64_t budget) {
  // The tokenizer, its index for schemas and a step's logits grow with the vocabulary.
  const std::int64_t overhead = std::int64_t{1024} * plan.decoder().vocabulary;
  const std::int64_t most = std::max<std::int64_t>(1, budget - overhead);
  options.context = std::min(options.context, plan.decoder().context);
  const int longest = fit_context(plan, options, most);
  const std::int64_t fixed = bytes_besides_kv(plan, options, plan.precision);
  const std::int64_t token_bytes = kv_bytes_of_all_ranks(plan, options);
  const std::int64_t least_kv = token_bytes * (options.context > 0 ? longest : std::min(longest, kLeastContext));

  const std::int64_t quarter = (most - fixed) / 4;
  options.encoder_cache_bytes = std::min({encoding_bytes(plan, options), quarter / 4, most - fixed - least_kv});
  const std::int64_t useful_kv = token_bytes * longest + prefix_cache_bytes(plan, options);
  const std::int64_t kv = std::max(least_kv, std::min(quarter - options.encoder_cache_bytes, useful_kv));
  options.memory_bytes = fixed + options.encoder_cache_bytes + kv;
  options.context = fit_context(plan, options, options.memory_bytes);
  options.memory_bytes += voice_bytes_within(most - options.memory_bytes, plan, options);
  return {options, options.memory_bytes + overhead};
}

std::int64_t memory_of_all_ranks(const EngineOptions& options) {
  if (options.memory_bytes > 0) return options.memory_bytes;
  const Launch launch = options.tensor_parallel > 1 ? describe_launch() : Launch();
  if (options.device == Device::kCuda) {
    std::int64_t least = available_gpu_memory(launch.rank_on_this_machine);
    for (int gpu = 1; gpu < options.tensor_parallel && launch.ranks == 1; ++gpu) {
      least = std::min(least, available_gpu_memory(gpu));
    }
    return least * options.tensor_parallel;
  }
  return available_memory() / std::max(1, launch.ranks_on_this_machine) * launch.ranks;
}

int fit_context(const ModelPlan& plan, const EngineOptions& options, std::int64_t available_bytes) {
  const int limit = plan.decoder().context;
  if (options.context < 0 || options.context > limit) {
    refuse("a context of {} tokens was asked for, but this model's limit is {}; lower `context`", options.context,
           limit);
  }
  const std::int64_t token_bytes = kv_bytes_of_all_ranks(plan, options);
  const auto fixed_bytes = [&](Precision precision) { return bytes_besides_kv(plan, options, precision); };
  const auto room = [&](Precision precision) { return (available_bytes - fixed_bytes(precision)) / token_bytes; };

  const int needed = options.context > 0 ? options.context : std::min(limit, kLeastContext);
  const std::int64_t tokens = room(plan.precision);
  if (tokens >= needed && options.context > 0) return options.context;
  if (tokens >= needed)
    return static_cast<int>(std::clamp<std::int64_t>(spare_tokens(plan, options, available_bytes), needed, limit));

  std::string remedy = "close other programs, or use a smaller model";
  if (tokens >= kLeastContext / 8) remedy = fmt::format("use `context={}` or less", tokens);
  for (const Precision precision : {Precision::kInt4, Precision::kInt8, plan.source->own_precision()}) {
    if (room(precision) >= needed) remedy = fmt::format("use `precision={}`, which fits", name_of(precision));
  }
  fail("too little {}: this model needs {} with a context of {} tokens, and {} is available; {}",
       options.device == Device::kCuda ? "GPU memory" : "memory",
       format_bytes(fixed_bytes(plan.precision) + needed * token_bytes), needed, format_bytes(available_bytes), remedy);
}

}  // namespace foveal
