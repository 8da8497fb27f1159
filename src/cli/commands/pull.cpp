#include "cli/commands/commands.h"
#include "cli/load.h"
#include "cli/options/options.h"

namespace foveal {
namespace {

int pull_command(const Arguments& arguments, Console& console) {
  FetchOptions options = fetch_options(console);
  options.refresh = true;
  const FetchedModel fetched = fetch_with_adapter(arguments.model, {}, options);
  console.print((fetched.options.lora.empty() ? fetched.path : fetched.options.lora).string() + "\n");
  return 0;
}

}  // namespace

Command declare_pull(Arguments& to) {
  Command command{.name = "pull",
                  .summary = "Download, update or repair a model, and print its path",
                  .example = "foveal pull Qwen/Qwen3-VL-2B-Instruct",
                  .run = pull_command};
  add_model(command, to, "A Hugging Face id: owner/name, with :QUANT for a GGUF file, and any @revision");
  command.flag("-q,--quiet", "No progress", to.quiet);
  return command;
}

}  // namespace foveal
