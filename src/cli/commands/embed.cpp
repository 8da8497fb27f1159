#include "api/json_text.h"
#include "api/result_json.h"
#include "base/error.h"
#include "checkpoint/sources/model_source.h"
#include "cli/answer.h"
#include "cli/commands/commands.h"
#include "cli/inputs.h"
#include "cli/json_output.h"
#include "cli/load.h"
#include "cli/options/options.h"
#include "families/open_source.h"
#include "media/format.h"
#include "runtime/retrieval_config.h"
#include "text/text_file.h"

namespace foveal {
namespace {

/// A file that is no medium is taken for text.
std::vector<Part> read_passage(const Arguments& arguments) {
  std::vector<Part> parts;
  const auto add_text = [&](const std::string& text) {
    const bool follows_text = !parts.empty() && std::holds_alternative<std::string>(parts.back());
    if (!text.empty()) parts.emplace_back((follows_text ? "\n\n" : "") + text);
  };
  for (const std::string& path : arguments.files) {
    Media file = Media::from_file(path);
    if (detect_format(*file.bytes) != Format::kUnknown) {
      parts.emplace_back(std::move(file));
      continue;
    }
    std::string text = clean_text(*file.bytes, path);
    add_text(text.erase(text.find_last_not_of('\n') + 1));
  }
  if (arguments.prompt || arguments.files.empty()) add_text(read_prompt(arguments));
  if (parts.empty()) refuse("there is nothing to embed; name a file, or give a text with -p TEXT or on stdin");
  return parts;
}

int embed_command(const Arguments& arguments, Console& console) {
  Request request = arguments.request;
  request.messages = {{.role = "user", .content = read_passage(arguments)}};
  request.retrieval = {arguments.embed, arguments.instruction, arguments.truncate};

  LoadedModel model = load_model(arguments, console);
  if (read_task(open_source(model.folder, model.options)->files(), Task::kAuto) != Task::kEmbed) {
    model.notices.push_back(
        fmt::format("{} is not marked as an embedder, so its vectors may be poor for searching", arguments.model));
    console.notice(model.notices.back());
  }
  Stream stream = model.engine.submit(request, decoding_bar(console));
  Speller speller = arguments.speller;
  speller.keep_file_names(request);
  Result result = follow(stream, speller, console, /*print_text=*/false);
  result.notices.insert(result.notices.begin(), model.notices.begin(), model.notices.end());
  console.print(arguments.json ? embedding_json(result, model.load_ms)
                               : api::json_text(api::embedding_of(result)) + "\n");
  console.status(fmt::format("{} prompt tokens, embedded in {:.2f} s", result.prompt_token_ids.size(),
                             result.timings.first_token_ms / 1000));
  return 0;
}

}  // namespace

Command declare_embed(Arguments& to) {
  Command command{.name = "embed",
                  .summary = "Turn a text, a picture or a page into a vector for searching",
                  .example = "foveal embed Qwen/Qwen3-Embedding-0.6B -p \"The capital of China is Beijing.\"",
                  .run = embed_command,
                  .loads_model = true};
  add_model(command, to);
  add_files(command, to, "Pictures, PDFs, videos and text files, which give one vector together");
  command.set_defaults = [&] { to.engine.task = Task::kEmbed; };
  command.text("-p,--prompt", "TEXT", "A text, after any files; with neither, or as -, it is read from stdin",
               to.prompt);
  add_retrieval_options(command, to);
  add_engine_options(command, to);
  add_media_options(command, to.request);
  add_output_options(command, to);
  command.flag("--json", "One JSON object with the embedding, the prompt's token ids and the notices", to.json);
  return command;
}

}  // namespace foveal
