#include "base/sampling_options.h"
#include "cli/options/options.h"
#include "text/text_file.h"

namespace foveal {
namespace {

template <class T>
void add_flags(Command& command, const SamplingOption& option, const NumberOption<T>& kind, Sampling& to) {
  command.number(as_flag({option.name}), option.help, to.*kind.field, kind.range);
}

void add_flags(Command& command, const SamplingOption& option, const SwitchOption& kind, Sampling& to) {
  bool& target = to.*kind.field;
  command.flag(as_flag({option.name}), option.help, target);
  if (kind.help_to_turn_off == nullptr) return;
  command.flag(as_flag({option.name, "false"}), kind.help_to_turn_off, [&target] { target = false; });
}

void add_flags(Command& command, const SamplingOption& option, const OpenSwitchOption& kind, Sampling& to) {
  const auto set = [on = as_flag({option.name}), off = as_flag({kind.opposite}), &target = to.*kind.field](bool value) {
    if (target == !value) refuse("{} and {} contradict each other; give one", on, off);
    target = value;
  };
  command.flag(as_flag({option.name}), option.help, [set] { set(true); });
  command.flag(as_flag({kind.opposite}), kind.help_to_turn_off, [set] { set(false); });
}

void add_flags(Command& command, const SamplingOption& option, const SeedOption& kind, Sampling& to) {
  const std::string flag = as_flag({option.name});
  const auto set = [flag, &target = to.*kind.field](const std::string& value) {
    if (value.starts_with('-')) {
      target = parse_number<std::int64_t>(flag, value, {std::numeric_limits<std::int64_t>::min()});
    } else {
      target = parse_number<std::uint64_t>(flag, value, {});
    }
  };
  command.text(flag, "N", option.help, set, Repeat::kLast);
}

void add_flags(Command& command, const SamplingOption& option, const TextsOption& kind, Sampling& to) {
  const std::string flag = as_flag({option.name});
  const auto add = [flag, &target = to.*kind.field](const std::string& value) {
    if (value.empty()) refuse("{} is empty; give some text, or leave the option out", flag);
    require_text(value, flag);
    target.push_back(value);
  };
  command.text(flag, "TEXT", option.help, add, Repeat::kEach);
}

}  // namespace

void add_sampling_options(Command& command, Sampling& to) {
  command.heading("Sampling (defaults come from the model's generation_config.json)");
  for (const SamplingOption& option : sampling_options()) {
    const auto add = [&]<class Kind>(const Kind& kind) {
      // Nobody types token ids, so those options have no flag.
      if constexpr (!std::is_same_v<Kind, BiasesOption> && !std::is_same_v<Kind, TokensOption>) {
        add_flags(command, option, kind, to);
      }
    };
    std::visit(add, option.kind);
  }
}

}  // namespace foveal
