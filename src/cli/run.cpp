#include "base/error.h"
#include "cli/answer.h"
#include "cli/commands.h"
#include "cli/drawing.h"
#include "cli/inputs.h"
#include "cli/json_output.h"
#include "cli/load.h"

namespace foveal {

int run_command(const Arguments& arguments, Console& console) {
  Request request = arguments.request;
  if (request.logprobs > 0 && !arguments.json) refuse("--logprobs are reported only in the JSON; add --json");
  Conversation conversation = read_question(arguments);
  request.messages = std::move(conversation.messages);
  apply_schema(arguments, request);
  std::optional<Drawing> drawing;
  if (arguments.drawing_file) drawing.emplace(*arguments.drawing_file, request.messages);
  for (const std::string& notice : conversation.notices) console.notice(notice);

  LoadedModel model = load_model(arguments, console);
  Stream stream = model.engine.submit(request, decoding_bar(console));
  Result result = follow(stream, console, !arguments.json);
  if (arguments.json) {
    result.notices.insert(result.notices.begin(), model.engine.notices().begin(), model.engine.notices().end());
    result.notices.insert(result.notices.begin(), conversation.notices.begin(), conversation.notices.end());
    console.print(result_json(result, model.load_ms, request.logprobs > 0));
  }
  if (drawing) drawing->save(result, console);
  show_timings(result, console);
  return 0;
}

}  // namespace foveal
