#include "api/sampling.h"

#include <algorithm>
#include <charconv>

#include "base/sampling_options.h"

namespace foveal::api {
namespace {

constexpr std::size_t kMostTexts = 64;
constexpr std::size_t kMostTokens = 1024;
constexpr std::size_t kMostTextBytes = 4096;

/// The range is of floats, so the value is rounded to one before it is compared.
float float_in(const Field& field, Range<float> range) {
  if (!field.value.is_number() || !range.holds(field.value.get<float>())) field.must_be("a number " + range.text());
  return field.value.get<float>();
}

float value_of(const Field& field, const NumberOption<float>& option) { return float_in(field, option.range); }

std::optional<int> value_of(const Field& field, const NumberOption<int>& option) {
  return field.whole(option.range.least, option.range.most);
}

bool value_of(const Field& field, const SwitchOption& /*option*/) { return field.flag().value_or(false); }

std::optional<bool> value_of(const Field& field, const OpenSwitchOption& /*option*/) { return field.flag(); }

std::uint64_t value_of(const Field& field, const SeedOption& /*option*/) {
  if (!field.value.is_number_integer()) field.must_be("a whole number of at most 64 bits");
  return field.value.get<std::uint64_t>();
}

std::vector<std::string> value_of(const Field& field, const TextsOption& /*option*/) {
  if (field.value.size() > kMostTexts)
    field.refuse_as(fmt::format("has more than the limit of {} strings", kMostTexts));
  std::vector<std::string> texts;
  for (const Field& item : field.value.is_array() ? field.items() : std::vector{field}) {
    if (item.text().size() > kMostTextBytes)
      item.refuse_as(fmt::format("is past the limit of {} bytes", kMostTextBytes));
    if (!item.text().empty()) texts.push_back(item.text());
  }
  return texts;
}

std::vector<TokenId> value_of(const Field& field, const TokensOption& /*option*/) {
  if (field.value.size() > kMostTokens) field.refuse_as(fmt::format("has more than the limit of {}", kMostTokens));
  return field.token_ids();
}

std::map<TokenId, float> value_of(const Field& field, const BiasesOption& option) {
  if (!field.value.is_object()) field.must_be("an object");
  std::map<TokenId, float> biases;
  for (const auto& [key, value] : field.value.get_ref<const Json::object_t&>()) {
    TokenId id = 0;
    const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), id);
    if (error != std::errc() || end != key.data() + key.size()) field.refuse_as("must have token ids as its keys");
    biases[id] = value.is_null() ? 0 : float_in({value, field.where + "." + key}, option.range);
  }
  return biases;
}

}  // namespace

void read_sampling(const Field& object, Sampling& to, std::span<const std::string_view> left_out) {
  for (const SamplingOption& option : sampling_options()) {
    if (std::ranges::count(left_out, option.name) == 0) read_sampling_option(option.name, object[option.name], to);
  }
}

void read_sampling_option(std::string_view option_name, const Field& field, Sampling& to) {
  if (!field) return;
  const SamplingOption& option = *std::ranges::find(sampling_options(), option_name, &SamplingOption::name);
  std::visit([&](const auto& kind) { to.*kind.field = value_of(field, kind); }, option.kind);
}

}  // namespace foveal::api
