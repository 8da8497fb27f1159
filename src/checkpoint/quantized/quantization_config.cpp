#include "checkpoint/quantized/quantization_config.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/ascii.h"
#include "base/error.h"
#include "base/host_tensor.h"
#include "base/json.h"
#include "checkpoint/quantized/methods.h"

namespace foveal::quantized {
namespace {

constexpr const char* kGptqFile = "quantize_config.json";

std::optional<Settings> find_section(const Settings& config) {
  // The second is from the first releases of llm-compressor.
  for (const char* key : {"quantization_config", "compression_config"}) {
    if (is_set(config, key)) return config.section(key);
  }
  return config.has("text_config") ? find_section(config.section("text_config")) : std::nullopt;
}

std::optional<Settings> find_settings(const Settings& config, const ModelFiles& files) {
  if (std::optional<Settings> section = find_section(config)) {
    // GPTQ's own file may know which zero points it wrote, where transformers' section does not.
    if (section->find<std::string>("quant_method") != "gptq" || !files.has(kGptqFile)) return section;
    return section->with_defaults(files.settings(kGptqFile).json().dump());
  }
  if (!files.settings_if_present(kGptqFile).has("bits")) return {};
  return files.settings(kGptqFile).with_defaults(R"({"quant_method": "gptq"})");
}

}  // namespace

GroupFormat Scheme::format() const {
  const int least = bits == 4 ? 16 : 32;
  constexpr int kMost = 256;
  constexpr int kOfWholeRows = 128;
  return {.bits = bits,
          .group = group_size == 0 ? kOfWholeRows : std::max(least, std::gcd(group_size, kMost)),
          .steps = GroupFormat::Steps::kFloat,
          .has_offsets = !is_symmetric,
          .zero = is_symmetric ? 1 << (bits - 1) : 0};
}

std::optional<QuantizationConfig> QuantizationConfig::read(const Settings& config, const ModelFiles& files) {
  if (config.has("quantization")) refuse_form(config, "MLX");
  const std::optional<Settings> settings = find_settings(config, files);
  if (!settings) return {};
  const std::string method = lowercase(settings->get<std::string>("quant_method", "another tool"));
  if (method == "awq") return read_awq(*settings);
  if (method == "gptq") return read_gptq(*settings);
  if (method.ends_with("auto-round") || method == "auto_round") return read_auto_round(*settings);
  if (method == "compressed-tensors" || method == "compressed_tensors") return read_compressed_tensors(*settings);
  if (method != "fp8") {
    const std::optional<std::string> algorithm = settings->find<std::string>("quant_algo");
    refuse_form(*settings, algorithm ? fmt::format("{} ({})", method, *algorithm) : method);
  }
  if (settings->find<std::vector<int>>("weight_block_size") != std::vector{kScaleBlock, kScaleBlock}) {
    refuse_form(*settings, fmt::format("an FP8 that is not in blocks of {0}x{0}", kScaleBlock));
  }
  return {};
}

std::optional<Scheme> QuantizationConfig::scheme_of(const std::string& module) const {
  // The tool may have seen the module without the wrappers around it.
  for (std::size_t start = 0;; ++start) {
    if (const auto found = named.find(module.substr(start)); found != named.end()) return found->second;
    start = module.find('.', start);
    if (start == std::string::npos) break;
  }
  const auto rule = std::ranges::find_if(rules, [&](const Rule& next) { return next.modules.matches(module); });
  return rule == rules.end() ? std::nullopt : rule->scheme;
}

std::vector<Scheme> QuantizationConfig::schemes() const {
  std::set<Scheme> all;
  for (const auto& [module, scheme] : named) {
    if (scheme) all.insert(*scheme);
  }
  for (const Rule& rule : rules) {
    if (rule.scheme) all.insert(*rule.scheme);
  }
  return {all.begin(), all.end()};
}

}  // namespace foveal::quantized
