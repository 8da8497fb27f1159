#include "checkpoint/gguf/file_names.h"
#include "cli/options/options.h"
#include "foveal/hub.h"

namespace foveal {
namespace {

void set_draft(const std::string& value, Arguments& to) {
  for (const Draft draft : {Draft::kAuto, Draft::kOff, Draft::kLookup, Draft::kMtp}) {
    to.engine.draft = draft;
    if (lowercase(value) == name_of(draft)) return;
  }
  const std::string model = complete_model_name(value);
  std::error_code missing;
  const std::filesystem::file_status status = std::filesystem::status(value, missing);
  const bool is_model = is_directory(status) || gguf::has_gguf_extension(value) || gguf::is_gguf(value);
  if (exists(status) ? !is_model : model.find('/') == std::string::npos) {
    refuse("--draft is '{}'; use auto, off, lookup, mtp, or a smaller model's folder, GGUF file or Hugging Face id",
           value);
  }
  to.engine.draft = Draft::kModel;
  to.draft_model = model;
}

}  // namespace

void add_part_options(Command& command, EngineOptions& to) {
  const auto add_path = [&](const char* name, const char* value_name, const char* help, std::filesystem::path& path) {
    const auto set = [name, &path](const std::string& value) {
      if (value.empty()) refuse("{} is empty; name a path, or leave the option out", name);
      path = value;
    };
    command.text(name, value_name, help, set);
  };
  add_path("--mmproj", "FILE", "A GGUF model's tower, where it is not found beside it", to.mmproj);
  add_path("--lora", "ADAPTER", "A PEFT adapter's folder or Hugging Face id, merged on load", to.lora);
}

void add_engine_options(Command& command, Arguments& to) {
  EngineOptions& engine = to.engine;
  constexpr int kMaxThreads = 1024;
  command.heading("The model");
  const auto set_precision = [&](const std::string& value) {
    engine.precision =
        parse_choice("--precision", value, {Precision::kAuto, Precision::kFull, Precision::kInt8, Precision::kInt4});
  };
  const auto set_device = [&](const std::string& value) {
    engine.device = parse_choice("--device", value, {Device::kCpu, Device::kCuda, Device::kReference});
  };
  command.text("--precision", "auto|full|int8|int4",
               "How exact the arithmetic is (default auto: int8, or a quantised file's own)", set_precision,
               Repeat::kLast);
  command.text("--device", "cpu|cuda|reference",
               "Default cpu. cuda is experimental and has not run on a GPU; reference is slow, plain float32",
               set_device, Repeat::kLast);
  command.number<int>("--threads", "Threads in all (default: the physical cores)", engine.threads, {0, kMaxThreads});
  command.number<int>("--context", "Most tokens of prompt and answer (default: all that fit)", engine.context, {});
  command.number<int>("--prefill-chunk", "Prompt tokens in one step; 0 is unlimited (default 512)",
                      engine.prefill_chunk, {});
  command.number<int>("--tensor-parallel", "Ranks that share the model (default: 1, or mpirun's processes)",
                      engine.tensor_parallel, {1, kMaxThreads});
  const auto set_weights = [&](const std::string& value) {
    if (value.empty()) refuse("--weights is empty; name an Orbax checkpoint");
    to.weights = value;
  };
  command.text("--weights", "ORBAX_DIR", "A MaxText checkpoint, in a folder or at gs://; MODEL gives the rest",
               set_weights, Repeat::kLast);
  add_part_options(command, engine);
  command.text(
      "--draft", "auto|off|lookup|mtp|MODEL",
      "Where the guesses come from that give the same answer sooner (default auto)",
      [&](const std::string& value) { set_draft(value, to); }, Repeat::kLast);
  command.flag("--no-cache", "Neither use nor keep packed weights", [&] { engine.cache_weights = false; });
}

Task task_named(const std::string& value) {
  return parse_choice("--task", value, {Task::kAuto, Task::kGenerate, Task::kEmbed, Task::kRerank});
}

void add_task_option(Command& command, Arguments& to) {
  command.text(
      "--task", "generate|embed|rerank", "What the model is for, where its files do not say",
      [&](const std::string& value) { to.engine.task = task_named(value); }, Repeat::kLast);
}

void add_cache_options(Command& command, EngineOptions& to) {
  const auto add = [&](const char* name, const char* help, std::int64_t& bytes) {
    const auto set = [name, &bytes](const std::string& value) {
      bytes = std::int64_t{1'000'000} * parse_number<int>(name, value, {});
    };
    command.text(name, "N", help, set, Repeat::kLast);
  };
  add("--prefix-cache-mb", "For earlier prompts' keys and values (default 2000)", to.prefix_cache_bytes);
  add("--encoder-cache-mb", "For encoded pictures and sound (default 500)", to.encoder_cache_bytes);
}

}  // namespace foveal
