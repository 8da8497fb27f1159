#include <algorithm>
#include <cmath>

#include "api/json_text.h"
#include "base/error.h"
#include "cli/check/questions.h"
#include "cli/check/reference.h"
#include "cli/commands/commands.h"
#include "cli/inputs.h"
#include "cli/load.h"
#include "cli/options/options.h"
#include "cli/table.h"
#include "platform/variables.h"

namespace foveal {
namespace {

constexpr int kCheckedTokens = 12;

/// How one question's answers compare.
struct Comparison {
  Comparison(const Json& ours, const Json& theirs) {
    const std::vector<TokenId> own_prompt = ours["prompt_token_ids"];
    const std::vector<TokenId> their_prompt = theirs.at("prompt_token_ids");
    prompt_tokens = own_prompt.size();
    if (own_prompt != their_prompt) {
      const auto [own, their] = std::ranges::mismatch(own_prompt, their_prompt);
      const auto spell = [](auto place, auto end) { return place == end ? "the end" : std::to_string(*place); };
      difference = fmt::format("prompt token {} is {} in foveal, and {} in transformers", own - own_prompt.begin(),
                               spell(own, own_prompt.end()), spell(their, their_prompt.end()));
      return;
    }
    const Json own_logprobs = ours["logprobs"].flatten();
    const Json their_logprobs = theirs.at("logprobs").flatten();
    for (const auto& [place, logprob] : own_logprobs.items()) {
      const double error = std::abs(logprob.get<double>() - their_logprobs.at(place).get<double>());
      largest = std::max(largest, error);
      mean += error / static_cast<double>(own_logprobs.size());
    }
  }

  bool passes(double tolerance) const { return difference.empty() && largest <= tolerance; }

  std::size_t prompt_tokens = 0;
  std::string difference;  ///< The first in the prompts. If there is one, nothing else is compared.
  double largest = 0;
  double mean = 0;
};

Json with_answer(Json question, const Result& result) {
  question["prompt_token_ids"] = result.prompt_token_ids;
  question["token_ids"] = result.token_ids;
  for (std::size_t step = 0; step < result.logprobs.size(); ++step) {
    for (const TokenLogprob& token : result.logprobs[step]) {
      question["likeliest"][step].push_back(token.id);
      question["logprobs"][step].push_back(token.logprob);
    }
  }
  return question;
}

/// The reference's task, with foveal's answers. The model is unloaded afterwards, which leaves transformers its memory.
Json answer_in_foveal(const Arguments& arguments, Console& console) {
  Json task = {{"questions", Json::array()}};
  const std::optional<std::string>& other = arguments.check.reference;
  if (other) task["model"] = fetch_model(model_named(*other), fetch_options(console)).string();
  LoadedModel model = load_model(arguments, console);
  if (!other) task["model"] = model.folder.string();
  if (!std::filesystem::is_directory(task["model"].get<std::string>())) {
    refuse("transformers needs a model's folder, not a GGUF file; name the one that it was made from with --reference");
  }
  task["adapter"] = other ? "" : model.options.lora.string();
  task["precision"] = describe_precision(model.precision, model.quantization);

  const CheckQuestions questions(arguments, describe_abilities(model.folder, model.options));
  for (const CheckQuestion& question : questions.all()) {
    console.progress("Answering", static_cast<double>(task["questions"].size()) / std::ssize(questions.all()));
    Json answered = with_answer(question.for_reference, model.engine.generate(question.request));
    answered["name"] = question.name;
    task["questions"].push_back(std::move(answered));
  }
  return task;
}

std::string verdict_text(const Json& report) {
  TextTable table;
  for (const Json& question : report["questions"]) {
    const std::string finding =
        question.contains("prompt_difference")
            ? question["prompt_difference"].get<std::string>()
            : fmt::format("the same {} prompt ids; log-probabilities differ by up to {:.4f}, and {:.4f} on average",
                          question["prompt_tokens"].get<int>(), question["largest_difference"].get<double>(),
                          question["mean_difference"].get<double>());
    table.push_back(
        {question["passed"] ? "ok" : "FAILED", escape_controls(question["name"].get<std::string>()), finding});
  }
  const auto text = [&](const char* key) { return report[key].get<std::string>(); };
  return fmt::format(
      "{}: {} {} within {} of transformers{}.\nfoveal {} at {}, on {} ({}); transformers {} and torch {} in "
      "float32.\n{}",
      report["passed"] ? "PASSED" : "FAILED", text("model"), report["passed"] ? "is" : "is not",
      report["tolerance"].get<double>(), report["reference"] != report["model"] ? " on " + text("reference") : "",
      text("version"), text("precision"), text("cpu"), text("kernels"), text("transformers"), text("torch"),
      format_table(table));
}

int check_command(const Arguments& arguments, Console& console) {
  const CheckArguments& options = arguments.check;
  std::string python = options.python.value_or(variable({"FOVEAL_PYTHON"}));
  if (python.empty()) python = "python3";
  // A missing file or package should not show only after a long download.
  read_files(arguments.files);
  Json report = ask_transformers(python, {{"questions", Json::array()}}, [] {}).front();
  const Json task = answer_in_foveal(arguments, console);
  const Json& questions = task["questions"];
  console.end_progress();
  console.status("Asking transformers");
  double lines = 0;
  const std::vector<Json> answers = ask_transformers(
      python, task, [&] { console.progress("Asking transformers", lines++ / static_cast<double>(questions.size())); });

  const MachineInfo machine = describe_machine();
  report.update(
      {{"passed", true},
       {"model", arguments.model},
       {"reference", options.reference.value_or(arguments.model)},
       {"tolerance", options.tolerance},
       {"version", FOVEAL_VERSION},
       {"precision", task["precision"]},
       {"cpu", machine.cpu},
       {"kernels", arguments.engine.device == Device::kCpu ? machine.kernels : name_of(arguments.engine.device)}});
  for (std::size_t i = 0; i < questions.size(); ++i) {
    const Comparison found(questions[i], answers[i + 1]);
    Json entry = {{"name", questions[i]["name"]},
                  {"passed", found.passes(options.tolerance)},
                  {"prompt_tokens", found.prompt_tokens}};
    entry.update(found.difference.empty() ? Json{{"largest_difference", found.largest}, {"mean_difference", found.mean}}
                                          : Json{{"prompt_difference", found.difference}});
    if (!found.passes(options.tolerance)) report["passed"] = false;
    report["questions"].push_back(std::move(entry));
  }
  console.print(arguments.json ? api::json_text(report) + "\n" : verdict_text(report));
  if (!report["passed"] && arguments.engine.precision != Precision::kFull) {
    console.notice("only --precision full is meant to stay within the usual tolerance");
  }
  return report["passed"] ? 0 : 1;
}

}  // namespace

Command declare_check(Arguments& to) {
  Command command{.name = "check",
                  .summary = "Compare a model's prompt ids and log-probabilities with those of transformers",
                  .example = "foveal check HuggingFaceTB/SmolVLM-256M-Instruct photo.jpg",
                  .run = check_command,
                  .loads_model = true};
  add_model(command, to);
  add_files(command, to, "Pictures or sound, each a question of its own (default: foveal's own questions)");
  command.set_defaults = [&] {
    to.engine.precision = Precision::kFull;
    to.engine.task = Task::kGenerate;
    to.request.sampling.max_tokens = kCheckedTokens;
  };
  command.heading("The comparison, which is at --precision full unless you say otherwise");
  command.text("-p,--prompt", "TEXT", "In place of foveal's own words", to.prompt);
  command.flag("--raw", "No chat template: the text is the whole prompt", to.request.raw);
  command.number<int>("--max-tokens", "Steps to compare (default 12)", to.request.sampling.max_tokens, {1});
  command.number<double>("--tolerance", "In log-probability (default 0.03)", to.check.tolerance, {});
  command.text("--reference", "MODEL", "What transformers loads (default: the same model)", to.check.reference);
  command.text("--python", "PROGRAM", "One that has transformers (default: foveal's own, or python3)", to.check.python);
  add_engine_options(command, to);
  add_output_options(command, to);
  command.flag("--json", "The verdict as one JSON object", to.json);
  return command;
}

}  // namespace foveal
