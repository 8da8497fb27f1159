#include "base/error.h"
#include "cli/answer.h"
#include "cli/commands/commands.h"
#include "cli/drawing.h"
#include "cli/inputs.h"
#include "cli/json_output.h"
#include "cli/load.h"
#include "cli/options/options.h"
#include "cli/speech_file.h"
#include "text/text_file.h"

namespace foveal {
namespace {

constexpr int kMaxLogprobs = 1 << 20;

int run_command(const Arguments& arguments, Console& console) {
  Request request = arguments.request;
  if (request.logprobs > 0 && !arguments.json) refuse("--logprobs are reported only in the JSON; add --json");
  Conversation conversation = read_question(arguments);
  request.messages = std::move(conversation.messages);
  apply_schema(arguments, request);
  if (arguments.prediction_file) request.prediction = read_text_file(*arguments.prediction_file);
  std::optional<Drawing> drawing;
  if (arguments.drawing_file) drawing.emplace(*arguments.drawing_file, request);
  std::optional<SpeechFile> speech;
  if (arguments.speech_file) speech.emplace(*arguments.speech_file, request);
  if (!speech && (!request.voice.empty() || request.voice_temperature)) {
    refuse("--voice and --voice-temperature are for a spoken answer; add --speak OUT.wav");
  }
  for (const std::string& notice : conversation.notices) console.notice(notice);

  LoadedModel model = load_model(arguments, console);
  Stream stream = model.engine.submit(request, decoding_bar(console));
  Speller speller = arguments.speller;
  speller.keep_file_names(request);
  Result result = follow(stream, speller, console, !arguments.json);
  if (arguments.json) {
    result.notices.insert(result.notices.begin(), model.notices.begin(), model.notices.end());
    result.notices.insert(result.notices.begin(), conversation.notices.begin(), conversation.notices.end());
    console.print(result_json(result, model.load_ms, request.logprobs > 0));
  }
  if (drawing) drawing->save(result, console);
  if (speech) speech->save(result);
  show_timings(result, console);
  return 0;
}

}  // namespace

Command declare_run(Arguments& to) {
  Command command{.name = "run",
                  .summary = "Answer one question",
                  .example = "foveal run Qwen/Qwen3-VL-2B-Instruct photo.jpg -p \"What is this?\"",
                  .run = run_command,
                  .loads_model = true};
  add_model(command, to);
  add_files(command, to, "Images, PDFs, videos and sound, which come before the text in this order");
  command.heading("The prompt");
  command.text("-p,--prompt", "TEXT", "The question; without it, or as -, it is read from stdin", to.prompt);
  command.flag("--raw", "No chat template: the text is the whole prompt", to.request.raw);
  add_conversation_options(command, to);
  command.flag("--continue-final-message", "Go on from the text of the last of --messages",
               to.request.continue_final_message);
  add_engine_options(command, to);
  add_task_option(command, to);
  add_media_options(command, to.request);
  add_sampling_options(command, to.request.sampling);
  add_schema_options(command, to);
  command.text("--prediction", "FILE", "Text that the answer will probably resemble, which makes it come sooner",
               to.prediction_file);
  add_output_options(command, to);
  command.text("--draw", "OUT.png", "Save the last image with the answer's boxes drawn on it", to.drawing_file);
  command.flag("--json", "One JSON object with the text, token ids, notices and timings", to.json);
  command.number<int>("--logprobs", "With --json, the N likeliest tokens at each step", to.request.logprobs,
                      {0, kMaxLogprobs});
  command.heading("Speech");
  command.text("--speak", "OUT.wav", "Also say the answer, into this file", [&](const std::string& value) {
    to.speech_file = value;
    to.request.speak = true;
  });
  add_voice_options(command, to.request);
  return command;
}

}  // namespace foveal
