#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace foveal {

enum class Precision {
  kFull,
  kInt8,
  kInt4,
  /// `kInt8`, unless the model's files have a precision of their own. Weights that are quantised already then keep
  /// their values, and a GGUF file of plain numbers runs at `kFull`.
  kAuto,
};

constexpr const char* name_of(Precision precision) {
  constexpr const char* kNames[] = {"full", "int8", "int4", "auto"};
  return kNames[static_cast<int>(precision)];
}

/// `kReference` runs plain float32 loops whatever the precision. It is slow, and there to check the others.
/// `kCuda` is experimental, and has not run on a GPU.
enum class Device { kCpu, kReference, kCuda };

/// Where the guesses come from that let a step give several tokens. On the CPU, none changes a bit of any answer.
enum class Draft {
  kAuto,  ///< `kLookup`, but `kOff` on CUDA.
  kOff,
  kLookup,  ///< The prompt, the answer so far, a prediction, a PDF's text and a schema.
  kMtp,     ///< Those, and the model's own draft head.
  kModel,   ///< Those, and the smaller model in `draft_model`.
};

constexpr const char* name_of(Draft draft) {
  constexpr const char* kNames[] = {"auto", "off", "lookup", "mtp", "model"};
  return kNames[static_cast<int>(draft)];
}

/// What a model is for. A reranker can also generate, and an embedder is loaded without its output head.
enum class Task {
  kAuto,  ///< As the model's files for sentence-transformers say. Without them, it is `kGenerate`.
  kGenerate,
  kEmbed,
  kRerank,
};

constexpr const char* name_of(Task task) {
  constexpr const char* kNames[] = {"auto", "generate", "embed", "rerank"};
  return kNames[static_cast<int>(task)];
}

struct EngineOptions {
  Precision precision = Precision::kAuto;
  Device device = Device::kCpu;
  int threads = 0;            ///< 0 is the physical cores that this process may use.
  int context = 0;            ///< 0 is the model's own limit, or as much of it as fits in memory.
  int prefill_chunk = 512;    ///< Prompt tokens in one step. 0 is unlimited.
  bool cache_weights = true;  ///< Keeps packed weights on disk, so that the next start only maps them.
  /// An Orbax checkpoint from MaxText, or a folder above one, in place of the model's own weights.
  std::filesystem::path weights;
  /// JSON in place of the model's config.json.
  std::string config;
  /// Ranks that each hold a slice of the decoder. They are threads, or under `mpirun` its processes: see ranks.h.
  int tensor_parallel = 1;
  /// Running requests share a KV cache of so many full contexts, or of as much of them as fits in memory.
  int kv_contexts = 1;
  /// Reading prompts is cut into steps of about this long, between which others decode or end. 0 is unlimited.
  int step_ms = 0;
  /// For the keys and values of ended requests, which spare a later prompt that starts alike.
  std::int64_t prefix_cache_bytes = 2'000'000'000;
  /// For what the encoders have made of pictures and sound.
  std::int64_t encoder_cache_bytes = 500'000'000;

  /// Without an encoder, the checkpoint need not hold it, and the files that it would read are refused.
  bool load_vision_encoder = true;
  bool load_audio_encoder = true;

  Draft draft = Draft::kAuto;
  std::filesystem::path draft_model;  ///< For `Draft::kModel`. It needs the same tokenizer.

  Task task = Task::kAuto;
  std::int64_t memory_bytes = 0;  ///< What the model and its caches are fitted into. 0 is all that is available.
  /// The engines of a process that have this compute one at a time, so that each can have all the cores.
  bool takes_turns = false;

  std::filesystem::path mmproj;  ///< The encoders of a GGUF model. Empty for the file that lies beside it.
  std::filesystem::path lora;    ///< A PEFT adapter's folder. It is merged into the weights as they load.
};

}  // namespace foveal
