#include "families/rope_config.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/json.h"
#include "families/config_fields.h"

namespace foveal {
namespace {

using ScalingKind = RopeScaling::Kind;

bool has_rope_scaling(const Settings& text) {
  return text.has("rope_scaling") && !text.section("rope_scaling").json().empty();
}

double read_trained_context(const Settings& text, const Settings& rope) {
  constexpr std::string_view kKey = "original_max_position_embeddings";
  return (text.has(kKey) ? text : rope).count(kKey, kMostContext, text.get<int>("max_position_embeddings"));
}

double read_required(const Settings& rope, std::string_view key) {
  return read_positive(rope, key, rope.get<double>(key));
}

RopeScaling read_yarn(const Settings& text, const Settings& rope) {
  // transformers takes a zero for a missing value.
  const auto nonzero = [&](std::string_view key, double fallback) {
    return rope.get(key, 0.0) == 0 ? fallback : read_required(rope, key);
  };
  RopeScaling yarn{.kind = ScalingKind::kYarn,
                   .trained_context = read_trained_context(text, rope),
                   .few_turns = nonzero("beta_slow", 1),
                   .many_turns = nonzero("beta_fast", 32),
                   .blends_whole_pairs = rope.get("truncate", true)};
  yarn.factor = read_positive(rope, "factor", text.get<int>("max_position_embeddings") / yarn.trained_context);

  const auto sharpening = [&](double strength) { return 1 + 0.1 * strength * std::log(std::max(1.0, yarn.factor)); };
  const double above = nonzero("mscale", 0);
  const double below = nonzero("mscale_all_dim", 0);
  yarn.attention_factor = read_positive(rope, "attention_factor",
                                        above > 0 && below > 0 ? sharpening(above) / sharpening(below) : sharpening(1));
  return yarn;
}

RopeScaling read_smooth(const Settings& text, const Settings& rope) {
  const RopeScaling smooth{.kind = ScalingKind::kSmooth,
                           .factor = read_required(rope, "factor"),
                           .trained_context = read_trained_context(text, rope),
                           .few_turns = read_required(rope, "low_freq_factor"),
                           .many_turns = read_required(rope, "high_freq_factor")};
  if (smooth.many_turns <= smooth.few_turns) rope.refuse_field("high_freq_factor", "above low_freq_factor");
  return smooth;
}

/// Only a GGUF file has this type.
RopeScaling read_divisors(const Settings& text, const Settings& rope) {
  const auto divisors = rope.get<std::vector<float>>("divisors");
  const auto is_usable = [](float divisor) { return std::isnormal(divisor) && divisor > 0; };
  if (std::ssize(divisors) != text.get<int>("head_dim") / 2 || !std::ranges::all_of(divisors, is_usable)) {
    rope.refuse_field("divisors", "a number above zero for each of RoPE's frequencies");
  }
  return {.kind = ScalingKind::kDivisors, .divisors = divisors};
}

RopeScaling read_scaling(const Settings& text, const Settings& rope) {
  const std::string type = rope.get("rope_type", rope.get<std::string>("type", "default"));
  // Dynamic scaling starts only past max_position_embeddings, where foveal's context ends.
  if (type == "default" || type == "dynamic") return {};
  if (type == "linear") return {.kind = ScalingKind::kLinear, .factor = read_required(rope, "factor")};
  if (type == "yarn") return read_yarn(text, rope);
  if (type == "llama3") return read_smooth(text, rope);
  if (type == "divisors") return read_divisors(text, rope);
  refuse(
      "{} asks for the RoPE type \"{}\", which foveal does not have; use a model with default, yarn, linear, dynamic "
      "or llama3",
      text.file(), type);
}

}  // namespace

RopeConfig read_rope(const Settings& text, const std::array<int, 3>& sections, std::vector<std::string>& notices) {
  const auto base_in = [](const Settings& section) { return static_cast<float>(read_required(section, "rope_theta")); };
  const bool has_scaling = has_rope_scaling(text);
  if (!has_scaling && !text.has("rope_parameters")) return {base_in(text), sections};

  const Settings rope = text.section(has_scaling ? "rope_scaling" : "rope_parameters");
  RopeConfig config{base_in(rope.has("rope_theta") ? rope : text), sections, read_scaling(text, rope)};
  if (const auto given = rope.find<std::vector<int>>("mrope_section"); given && sections != std::array<int, 3>{}) {
    if (given->size() != 3) rope.refuse_field("mrope_section", "three numbers");
    std::ranges::copy(*given, config.sections.begin());
  }

  if (has_scaling && text.has("rope_parameters")) {
    if (const float lost = text.section("rope_parameters").get("rope_theta", config.base); lost != config.base) {
      notices.push_back(fmt::format(
          "in {}, rope_scaling replaces rope_parameters, as it does in transformers, so rope_theta is {:.0f} and not "
          "{:.0f}; to keep that, move rope_scaling's fields into rope_parameters",
          text.file(), config.base, lost));
    }
  }
  return config;
}

double read_rotary_share(const Settings& text, double fallback) {
  constexpr std::string_view kKey = "partial_rotary_factor";
  const char* section = has_rope_scaling(text) ? "rope_scaling" : "rope_parameters";
  const Settings source = text.has(section) && text.section(section).has(kKey) ? text.section(section) : text;
  const double share = read_positive(source, kKey, fallback);
  if (share > 1) source.refuse_field(kKey, "at most 1");
  return share;
}

int scaled_context(const RopeScaling& scaling, int max_position_embeddings) {
  if (scaling.kind != ScalingKind::kYarn) return max_position_embeddings;
  return static_cast<int>(
      std::clamp<double>(scaling.factor * scaling.trained_context, max_position_embeddings, kMostContext));
}

}  // namespace foveal
