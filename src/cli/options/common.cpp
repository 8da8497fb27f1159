#include "cli/options/options.h"
#include "foveal/hub.h"

namespace foveal {

std::string model_named(const std::string& value) {
  if (value.empty()) refuse("MODEL is empty; name a folder or a Hugging Face id");
  return complete_model_name(value);
}

CommandOption& add_model(Command& command, Arguments& to, const char* help) {
  CommandOption& model =
      command.text("MODEL", "", help, [&](const std::string& value) { to.model = model_named(value); });
  model.is_required = true;
  return model;
}

void add_files(Command& command, Arguments& to, const char* help) {
  command.text("FILE", "", help, [&](const std::string& file) { to.files.push_back(file); }, Repeat::kEach);
}

void add_output_options(Command& command, Arguments& to) {
  command.heading("Output");
  command.flag("-q,--quiet", "No progress or timings; notices and errors remain", to.quiet);
  command.flag("-v,--verbose", "Also say what was loaded and how long each stage took", to.verbose);
}

}  // namespace foveal
