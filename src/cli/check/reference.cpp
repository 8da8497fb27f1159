#include "cli/check/reference.h"

#include <cstring>
#include <system_error>

#include "api/json_text.h"
#include "base/error.h"
#include "platform/process.h"

namespace foveal {
namespace {

// CMake writes this from reference.py.
constexpr const char* kReferenceScript =
#include <reference_script.inc>
    ;

std::unique_ptr<Process> start_python(const std::string& python, const Json& task) {
  try {
    return std::make_unique<Process>(std::vector<std::string>{python, "-c", kReferenceScript},
                                     *memory_file(api::json_text(task)));
  } catch (const std::system_error& error) {
    refuse("{} does not start: {}; name a Python that has transformers with --python", python, error.code().message());
  }
}

}  // namespace

std::vector<Json> ask_transformers(const std::string& python, const Json& task, const std::function<void()>& on_line) {
  const std::unique_ptr<Process> process = start_python(python, task);
  std::vector<Json> lines;
  for (std::string line; process->read_line(line); on_line()) {
    // A library may print something of its own.
    Json answer = Json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (!answer.is_object()) continue;
    const std::string error = answer.value("error", "");
    if (!error.empty() && lines.empty()) {
      refuse(
          "{} cannot load transformers ({}); run `pip install transformers torch torchvision`, or name another with "
          "--python",
          python, error);
    }
    if (!error.empty()) refuse("transformers cannot run this model, so nothing was compared: {}", error);
    lines.push_back(std::move(answer));
  }
  const Process::Outcome outcome = process->finish();
  if (outcome.signal != 0) {
    refuse("transformers was stopped ({}); in float32 it needs 4 bytes of memory for each parameter",
           strsignal(outcome.signal));
  }
  if (lines.size() != 1 + task["questions"].size())
    refuse("{} gave no answer; name a Python 3.9 or later with --python", python);
  return lines;
}

}  // namespace foveal
