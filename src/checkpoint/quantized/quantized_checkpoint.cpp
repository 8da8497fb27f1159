#include "checkpoint/quantized/quantized_checkpoint.h"

#include <algorithm>

#include "base/error.h"

namespace foveal::quantized {
namespace {

constexpr std::string_view kBesideCodes[] = {
    "scales", "qzeros", "g_idx", "weight_scale", "weight_shape", "weight_g_idx", "weight_zero_point"};
constexpr std::string_view kOfActivations[] = {"input_scale", "input_zero_point", "output_scale", "output_zero_point",
                                               "q_scale",     "q_zero_point",     "k_scale",      "k_zero_point",
                                               "v_scale",     "v_zero_point",     "act_scale",    "kv_scale"};

/// Into its module and the rest.
std::pair<std::string, std::string> split_name(const std::string& tensor) {
  const std::size_t dot = tensor.rfind('.');
  if (dot == std::string::npos) return {"", tensor};
  return {tensor.substr(0, dot), tensor.substr(dot + 1)};
}

}  // namespace

QuantizedCheckpoint::QuantizedCheckpoint(Safetensors stored, QuantizationConfig config,
                                         std::vector<std::string>& notices)
    : stored_(std::move(stored)), config_(std::move(config)), schemes_(config_.schemes()) {
  notices.insert(notices.end(), config_.notices.begin(), config_.notices.end());
  for (const std::string& tensor : stored_.tensors()) {
    if (!split_name(tensor).first.ends_with(".experts.down_proj")) continue;
    refuse(
        "{} has quantised experts that are stacked into one tensor ({}); use a release that stores each expert apart",
        name(), tensor);
  }
  settle_gptq_version(notices);
}

// Some releases name the wrong version. Symmetric weights show it, as their zero points can only be in the middle.
void QuantizedCheckpoint::settle_gptq_version(std::vector<std::string>& notices) {
  const bool is_v1 = config_.layout == Layout::kGptqV1;
  if (!is_v1 && config_.layout != Layout::kGptqV2) return;
  const std::vector<std::string> names = stored_.tensors();
  const auto first = std::ranges::find_if(names, [](const std::string& name) { return name.ends_with(".qweight"); });
  if (first == names.end()) return;
  const ModuleTensors module(stored_, config_, schemes_, split_name(*first).first);
  if (!module.zeros) return;
  const int bits = module.scheme.bits;
  const auto of_other = static_cast<std::int32_t>(word_of((1U << (bits - 1)) - (is_v1 ? 0 : 1), bits));
  const std::vector<std::int64_t> words = stored_.read_integers(module.zeros->name);
  if (!module.scheme.is_symmetric || std::ranges::count(words, of_other) != std::ssize(words)) return;
  config_.layout = is_v1 ? Layout::kGptqV2 : Layout::kGptqV1;
  notices.push_back(fmt::format("{} has the zero points of GPTQ {}, though its config says {}; they are read as stored",
                                name(), is_v1 ? "v2" : "v1", is_v1 ? "v1" : "v2"));
}

// The config decides what the same bytes mean.
std::string QuantizedCheckpoint::fingerprint() const {
  std::string text = fmt::format("{}layout {}\n", stored_.fingerprint(), static_cast<int>(config_.layout));
  for (const auto& [bits, group_size, is_symmetric, has_activation_order] : schemes_) {
    text += fmt::format("{} {} {} {}\n", bits, group_size, is_symmetric, has_activation_order);
  }
  return text;
}

std::vector<std::string> QuantizedCheckpoint::tensors() const {
  std::vector<std::string> names;
  for (const std::string& tensor : stored_.tensors()) {
    const auto [module, leaf] = split_name(tensor);
    if (std::ranges::count(kOfActivations, leaf) > 0) continue;
    const std::optional<std::string> codes = ModuleTensors::codes_of(stored_, module);
    if (tensor == codes) {
      names.push_back(module + ".weight");
    } else if (!codes || (leaf == "bias" ? !is_zero(tensor) : std::ranges::count(kBesideCodes, leaf) == 0)) {
      names.push_back(tensor);
    }
  }
  return names;
}

bool QuantizedCheckpoint::is_zero(const std::string& tensor) const {
  const Shape shape = stored_.shape(tensor).value_or(Shape{});
  if (shape.size() != 1 || shape[0] == 0 || shape[0] > INT32_MAX) return false;
  return std::ranges::all_of(stored_.read(tensor, Slice::whole(shape)).to_floats(), [](float x) { return x == 0; });
}

const QuantizedMatrix* QuantizedCheckpoint::matrix(const std::string& tensor) const {
  const auto [module, leaf] = split_name(tensor);
  if (leaf != "weight") return nullptr;
  if (const auto found = matrices_.find(module); found != matrices_.end()) return &found->second;
  if (!ModuleTensors::codes_of(stored_, module)) return nullptr;
  return &matrices_.try_emplace(module, stored_, ModuleTensors(stored_, config_, schemes_, module)).first->second;
}

std::optional<Shape> QuantizedCheckpoint::shape(const std::string& tensor) const {
  const QuantizedMatrix* found = matrix(tensor);
  return found != nullptr ? found->shape() : stored_.shape(tensor);
}

LazyTensor QuantizedCheckpoint::read(const std::string& tensor, const Slice& slice) const {
  const QuantizedMatrix* found = matrix(tensor);
  return found != nullptr ? found->read(slice) : stored_.read(tensor, slice);
}

void refuse_quantized_modules(const Safetensors& stored) {
  for (const std::string& tensor : stored.tensors()) {
    if (tensor.ends_with(".qweight") || tensor.ends_with(".weight_packed")) {
      refuse("{} has {}, but its config has no quantization_config; use the config that came with the weights",
             stored.name(), tensor);
    }
  }
}

}  // namespace foveal::quantized
