#pragma once

#include <span>
#include <variant>

#include "base/range.h"
#include "foveal/request.h"

// The table of sampling options. The command line, the APIs, Python and the engine all read it, so a new option needs
// only its field in `Sampling`, its row in sampling_options.cpp, and the code that acts on it.

namespace foveal {

template <class T>
struct NumberOption {
  std::optional<T> Sampling::* field;
  Range<T> range;
  /// The value that changes nothing. An option that has one is the sampler's, and generation_config.json may set it.
  std::optional<T> neutral;
  /// A filter means nothing to greedy decoding, so to give one is to ask for sampling.
  bool is_filter = false;
};

struct SwitchOption {
  bool Sampling::* field;
  const char* help_to_turn_off = nullptr;  ///< Only a switch that some command turns on by default needs this.
};

/// A switch that the model decides if it is not given.
struct OpenSwitchOption {
  std::optional<bool> Sampling::* field;
  const char* opposite;  ///< The name of the flag that turns it off.
  const char* help_to_turn_off;
};

/// Any whole number of 64 bits. A negative one stands for the unsigned number with the same bits.
struct SeedOption {
  std::optional<std::uint64_t> Sampling::* field;
};

struct TextsOption {
  std::vector<std::string> Sampling::* field;
};

struct TokensOption {
  std::vector<TokenId> Sampling::* field;
};

/// A number for each of some tokens.
struct BiasesOption {
  std::map<TokenId, float> Sampling::* field;
  Range<float> range;
};

struct SamplingOption {
  const char* name;  ///< As in JSON and Python. Its flag has dashes for the underscores.
  const char* help;
  std::variant<NumberOption<float>, NumberOption<int>, SwitchOption, OpenSwitchOption, SeedOption, TextsOption,
               TokensOption, BiasesOption>
      kind;
};

std::span<const SamplingOption> sampling_options();

/// Calls `visit(name, number)` for each `NumberOption` that is the sampler's.
template <class Visit>
void for_each_sampler_number(const Visit& visit) {
  for (const SamplingOption& option : sampling_options()) {
    const auto visit_number = [&](const auto* number) {
      if (number != nullptr && number->neutral) visit(option.name, *number);
    };
    visit_number(std::get_if<NumberOption<float>>(&option.kind));
    visit_number(std::get_if<NumberOption<int>>(&option.kind));
  }
}

/// Gives each of the sampler's numbers the value that changes nothing.
Sampling neutral_sampling();

/// Takes from `defaults` those of the sampler's numbers that `asked` leaves open.
Sampling with_defaults(Sampling asked, const Sampling& defaults);

bool has_filter(const Sampling& sampling);

/// Refuses a value for the sampler that is out of its range.
void check_sampler_ranges(const Sampling& sampling);

}  // namespace foveal
