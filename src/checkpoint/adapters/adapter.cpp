#include "checkpoint/adapters/adapter.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <climits>

#include "base/ascii.h"
#include "base/error.h"
#include "checkpoint/adapters/adapter_folder.h"
#include "checkpoint/adapters/parameter_names.h"

namespace foveal {
namespace {

/// Gives the path of the config, or says what the folder is if it is no PEFT adapter.
std::filesystem::path find_adapter_config(const std::filesystem::path& folder) {
  std::error_code unreadable;
  if (!exists(folder, unreadable))
    refuse("there is no adapter at {}; give `lora` a PEFT adapter's folder", folder.string());
  if (is_directory(folder, unreadable)) {
    if (exists(folder / kAdapterConfigFile, unreadable)) return folder / kAdapterConfigFile;
    refuse("{} has no {}; give `lora` the folder that PEFT's save_pretrained wrote", folder.string(),
           kAdapterConfigFile);
  }
  if (lowercase(folder.extension().string()) == ".gguf") {
    refuse("{} is a GGUF adapter, which foveal cannot read; give `lora` the PEFT folder that it was converted from",
           folder.string());
  }
  refuse("{} is a file; give `lora` the folder that holds {} and {}", folder.string(), kAdapterConfigFile,
         kAdapterWeightsFile);
}

std::filesystem::path find_adapter_weights(const std::filesystem::path& folder) {
  if (exists(folder / kAdapterWeightsFile)) return folder / kAdapterWeightsFile;
  if (exists(folder / kPickledAdapterFile)) {
    refuse(
        "{} has its weights in the pickle {}, which foveal does not read; save it again with safe_serialization=True",
        folder.string(), kPickledAdapterFile);
  }
  refuse("{} has no {}; download the adapter's weights", folder.string(), kAdapterWeightsFile);
}

struct Ending {
  std::string_view text;
  std::string ParameterChange::* part;
};

constexpr Ending kEndings[] = {{".lora_A.weight", &ParameterChange::a},
                               {".lora_B.weight", &ParameterChange::b},
                               {".lora_B.bias", &ParameterChange::added_bias},
                               {".lora_embedding_A", &ParameterChange::embedding_a},
                               {".lora_embedding_B", &ParameterChange::embedding_b},
                               {".lora_magnitude_vector", &ParameterChange::magnitudes},
                               {".lora_magnitude_vector.weight", &ParameterChange::magnitudes},
                               {".trainable_tokens_delta", &ParameterChange::token_rows}};

}  // namespace

Adapter::Adapter(const std::filesystem::path& folder)
    : folder_(folder), config_(find_adapter_config(folder)), tensors_(folder, find_adapter_weights(folder)) {
  for (const std::string& tensor : tensors_.tensors()) sort_tensor(tensor);
  if (changes_.empty()) {
    refuse("{} holds no tensors; save the adapter again, with its weights gathered from all ranks",
           (folder / kAdapterWeightsFile).string());
  }
  for (const auto& [parameter, change] : changes_) check_complete(parameter, change);
}

void Adapter::sort_tensor(const std::string& tensor) {
  const Shape shape = tensors_.shape(tensor).value_or(Shape());
  std::int64_t values = 1;
  const auto is_unfit = [&](std::int64_t size) { return size < 1 || size > INT_MAX || (values *= size) > INT_MAX; };
  if (shape.empty() || std::ranges::any_of(shape, is_unfit)) {
    refuse("in {}, {} has the shape [{}]; save the adapter again, with its weights gathered from all ranks",
           folder_.string(), tensor, fmt::join(shape, ", "));
  }

  constexpr std::string_view kPrefix = "base_model.model.";
  const std::string name =
      without_words(tensor.substr(tensor.starts_with(kPrefix) ? kPrefix.size() : 0),
                    {"base_layer", "default", "modules_to_save", "original_module", "token_adapter"});
  const bool is_inner = tensor.find(".base_layer.") != std::string::npos;
  const auto* ending = std::ranges::find_if(kEndings, [&](const Ending& end) { return name.ends_with(end.text); });

  std::string* place = nullptr;
  if (ending == std::end(kEndings)) {
    const bool is_frozen = is_inner || tensor.find(".original_module.") != std::string::npos;
    ParameterChange& change = changes_[name];
    place = !is_frozen && config_.trains_copy_of(name.substr(0, name.rfind('.'))) ? &change.copy : &change.frozen;
  } else {
    const std::string module = name.substr(0, name.size() - ending->text.size());
    const std::string parameter =
        ending->part == &ParameterChange::added_bias ? module + ".bias" : parameter_of_factors(module, is_inner);
    ParameterChange& change = changes_[parameter];
    change.target = config_.targets_parameter(parameter) ? parameter : module;
    place = &(change.*ending->part);
  }
  // PEFT saves a resized embedding of `modules_to_save` twice, and loads the one with the shorter name.
  if (!place->empty() && ending != std::end(kEndings)) {
    refuse("{} has both {} and {}; save one adapter with PEFT's save_pretrained", folder_.string(), *place, tensor);
  }
  if (place->empty() || tensor.size() < place->size()) *place = tensor;
}

// The file does not name the parameter. PEFT wraps the module once for each, in the order that it declares them.
std::string Adapter::parameter_of_factors(const std::string& module, bool is_inner) const {
  // PEFT may add a bare "down_proj" to the config, which would fit any module.
  if (!module.ends_with(".experts")) return module + ".weight";
  const bool targets_down = config_.targets_parameter(module + kFusedDown);
  if (config_.targets_parameter(module + kFusedGateUp) && (is_inner || !targets_down)) return module + kFusedGateUp;
  return module + (targets_down ? kFusedDown : ".weight");
}

void Adapter::check_complete(const std::string& parameter, const ParameterChange& change) const {
  const bool has_factors = !change.a.empty() || !change.embedding_a.empty();
  const auto lacks = [&](const char* part) {
    refuse("{} lacks the {} of {}; save the adapter again with PEFT's save_pretrained", folder_.string(), part,
           parameter);
  };
  if (change.a.empty() != change.b.empty()) lacks(change.a.empty() ? "lora_A" : "lora_B");
  if (change.embedding_a.empty() != change.embedding_b.empty()) {
    lacks(change.embedding_a.empty() ? "lora_embedding_A" : "lora_embedding_B");
  }
  if (!has_factors && !change.magnitudes.empty()) lacks("lora_A");
  if (has_factors && config_.uses_dora() && change.magnitudes.empty()) lacks("lora_magnitude_vector");
  if (!config_.uses_dora() && !change.magnitudes.empty()) {
    refuse("{} has {}, but its config does not set use_dora; use the config that came with the weights",
           folder_.string(), change.magnitudes);
  }
}

std::optional<int> Adapter::vocabulary() const {
  for (const auto& [parameter, change] : changes_) {
    if (!has_row_for_each_token(parameter) || change.whole().empty()) continue;
    return Slice::whole(tensors_.shape(change.whole()).value_or(Shape())).rows;
  }
  return {};
}

void Adapter::expect(const std::string& tensor, const Shape& expected) const {
  if (const Shape found = tensors_.shape(tensor).value_or(Shape()); found != expected) {
    refuse(
        "in {}, {} has the shape [{}] where the model and {} mean [{}]; name the model that the adapter was trained on",
        folder_.string(), tensor, fmt::join(found, ", "), kAdapterConfigFile, fmt::join(expected, ", "));
  }
}

}  // namespace foveal
