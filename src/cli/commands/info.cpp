#include "foveal/info.h"

#include <fmt/ranges.h>

#include "base/error.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/json_output.h"
#include "cli/load.h"
#include "cli/options/options.h"
#include "cli/table.h"

namespace foveal {
namespace {

std::string format_count(std::int64_t count) {
  const auto value = static_cast<double>(count);
  return value >= 1e9 ? fmt::format("{:.2f} billion", value / 1e9) : fmt::format("{:.1f} million", value / 1e6);
}

TextTable rows_of(const MachineInfo& machine) {
  return {
      {"CPU", machine.cpu},
      {"Kernels", fmt::format("{} (of {})", machine.kernels, fmt::join(machine.supported_kernels, ", "))},
      {"Threads", std::to_string(machine.threads)},
      {"Available memory", format_bytes(machine.available_memory)},
  };
}

void add_rows(TextTable& table, const ModelInfo& model, std::int64_t available_memory) {
  table.emplace_back();
  table.push_back({"Architecture", model.architecture});
  table.push_back({"Parameters", format_count(model.parameters)});
  table.push_back({"Decoder", fmt::format("{} layers, width {}, MLP {}, {} heads of {}, {} KV heads", model.layers,
                                          model.width, model.mlp_width, model.heads, model.head_size, model.kv_heads)});
  if (model.experts > 0) {
    table.push_back({"Experts", fmt::format("{} of {} for each token", model.experts_per_token, model.experts)});
  }
  for (const auto& [title, tower] : {std::pair{"Vision tower", model.tower}, {"Audio encoder", model.audio_encoder}}) {
    if (!tower) continue;
    table.push_back({title, fmt::format("{} layers, width {}, MLP {}, {} heads", tower->layers, tower->width,
                                        tower->mlp_width, tower->heads)});
  }
  table.push_back({"Vocabulary", fmt::format("{} tokens", model.vocabulary)});
  table.push_back({"Context", fmt::format("{} tokens", model.context)});
  if (!model.quantization.empty()) table.push_back({"Quantisation", model.quantization});
  table.push_back({"Default precision", name_of(model.precision)});
  for (const MemoryNeed& need : model.memory) {
    table.push_back(
        {fmt::format("Weights at {}", name_of(need.precision)),
         format_bytes(need.weight_bytes) + (need.weight_bytes > available_memory ? " (does not fit)" : "")});
  }
  table.push_back({"KV cache", format_bytes(model.kv_bytes_per_token * 1000) + " for 1000 tokens"});
  if (model.recurrent_layers > 0) {
    table.push_back({"Recurrent state", fmt::format("{} for each sequence, in {} delta nets",
                                                    format_bytes(model.state_bytes), model.recurrent_layers)});
  }
}

int info_command(const Arguments& arguments, Console& console) {
  const MachineInfo machine = describe_machine();
  std::optional<ModelInfo> model;
  if (!arguments.model.empty()) {
    FetchOptions options = fetch_options(console);
    options.config_only = true;
    const auto describe = [&](const std::filesystem::path& path, const EngineOptions& engine) {
      model = describe_model(path, engine);
    };
    fetch_with_adapter(arguments.model, arguments.engine, options, describe);
  } else if (!arguments.engine.mmproj.empty() || !arguments.engine.lora.empty()) {
    refuse("--mmproj and --lora are for a MODEL; name one");
  }
  TextTable table = rows_of(machine);
  if (model) add_rows(table, *model, machine.available_memory);
  console.print(arguments.json ? info_json(machine, model) : format_table(table));
  return 0;
}

}  // namespace

Command declare_info(Arguments& to) {
  Command command{.name = "info",
                  .summary = "Show this machine's kernels, and a model's shapes and memory",
                  .example = "foveal info Qwen/Qwen3-VL-2B-Instruct",
                  .run = info_command};
  add_model(command, to).is_required = false;
  add_part_options(command, to.engine);
  command.flag("--json", "JSON instead of a table", to.json);
  return command;
}

}  // namespace foveal
