#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/units.h"
#include "cli/answer.h"
#include "cli/commands/commands.h"
#include "cli/inputs.h"
#include "cli/json_output.h"
#include "cli/load.h"
#include "cli/options/options.h"
#include "cli/profile_report.h"
#include "cli/table.h"
#include "media/draw.h"
#include "platform/machine.h"

namespace foveal {
namespace {

/// A picture that the rounds vary, so that none can reuse another's work.
Media pattern(int round) {
  Image image({640, 536});
  for (int y = 0; y < image.size().height; ++y) {
    std::uint8_t* next = image.row(y);
    for (int x = 0; x < image.size().width; ++x) {
      for (const int channel : {x + round, y, x ^ y}) *next++ = static_cast<std::uint8_t>(channel);
    }
  }
  return {"the test pattern", std::make_shared<const std::string>(png_of(image))};
}

/// Words that are one token each in the released vocabularies.
std::string filler(int words, int round) {
  constexpr std::array kWords = {"the", "sun", "is", "on", "a", "red", "house", "and", "we", "look", "at"};
  std::string text;
  for (int i = 0; i < words; ++i) text.append(i > 0 ? " " : "").append(kWords[(i + round) % kWords.size()]);
  return text;
}

std::vector<Result> run_rounds(const Arguments& arguments, const std::vector<Part>& files, LoadedModel& model,
                               std::optional<Prediction>& prediction, Console& console) {
  std::optional<Rehearsal> rehearsal;
  if (arguments.cores) {
    std::vector<Core> cores = allowed_cores();
    cores.resize(std::min(usable_cores(), *arguments.cores));
    const JoinCost join = JoinCost::measure(std::move(cores));
    prediction.emplace(*arguments.cores, join);
    rehearsal.emplace(join);
  }
  const bool needs_pattern = files.empty() && !arguments.no_image && describe_model(model.folder, model.options).tower;
  Request request = arguments.request;
  request.sampling = {.max_tokens = request.sampling.max_tokens.value_or(64), .temperature = 0, .ignore_eos = true};
  std::vector<Result> results;
  for (int round = 0; round < arguments.rounds; ++round) {
    std::vector<Part> parts = files;
    if (needs_pattern) parts.emplace_back(pattern(round));
    parts.emplace_back(filler(arguments.prompt_tokens.value_or(parts.empty() ? 128 : 16), round));
    request.messages = {{.role = "user", .content = std::move(parts)}};
    const auto submitted = Rehearsal::Clock::now();
    Stream stream = model.engine.submit(request, decoding_bar(console));
    results.push_back(follow(stream, arguments.speller, console, false));
    show_timings(results.back(), console);
    if (prediction && rehearsal) prediction->add_round(*rehearsal, submitted, results.back());
  }
  return results;
}

std::vector<Measurement> measure(const std::vector<Result>& results) {
  std::vector<Measurement> measurements;
  const auto add = [&](const char* key, const char* label, const char* unit, double (*read)(const Result&)) {
    Measurement& measurement = measurements.emplace_back(Measurement{key, label, unit});
    for (const Result& result : results) measurement.rounds.push_back(read(result));
    std::vector<double> sorted = measurement.rounds;
    std::ranges::sort(sorted);
    measurement.median = (sorted[sorted.size() / 2] + sorted[(sorted.size() - 1) / 2]) / 2;
  };
  add("preprocess_ms", "Preprocess", "ms", [](const Result& r) { return r.timings.preprocess_ms; });
  add("encode_ms", "Encode", "ms", [](const Result& r) { return r.timings.encode_ms; });
  add("prefill_ms", "Prefill", "ms", [](const Result& r) { return r.timings.prefill_ms; });
  add("prefill_tokens_per_s", "Prefill", "tokens/s",
      [](const Result& r) { return 1000 * static_cast<double>(r.prompt_token_ids.size()) / r.timings.prefill_ms; });
  add("first_token_ms", "First token", "ms", [](const Result& r) { return r.timings.first_token_ms; });
  add("decode_tokens_per_s", "Decode", "tokens/s", [](const Result& r) { return r.timings.decode_tokens_per_s; });
  return measurements;
}

std::string text_of(const BenchReport& report) {
  const auto number = [](double value) { return fmt::format("{:8.1f}", value); };
  TextTable table = {{"STAGE", "UNIT", "  MEDIAN", "  LOWEST", " HIGHEST"}, {"Load", "ms", number(report.load_ms)}};
  for (const Measurement& measurement : report.measurements) {
    const auto [lowest, highest] = std::ranges::minmax(measurement.rounds);
    table.push_back({measurement.label, measurement.unit, number(measurement.median), number(lowest), number(highest)});
  }
  table.push_back({"Peak memory", "MB", number(static_cast<double>(report.peak_memory) / 1e6)});
  return fmt::format("{} at {} on {}\n{}, {} kernels, {} threads\n{} prompt tokens ({} of media), {} generated\n\n{}",
                     report.model, describe_precision(report.engine.precision, report.quantization),
                     name_of(report.engine.device), report.machine.cpu, report.machine.kernels, report.engine.threads,
                     report.prompt_tokens, report.image_tokens, report.generated_tokens, format_table(table));
}

/// The work is planned for as many threads as the predicted machine has cores.
Arguments with_threads_for_cores(Arguments arguments) {
  if (!arguments.cores) return arguments;
  EngineOptions& engine = arguments.engine;
  if (engine.device != Device::kCpu) refuse("--cores needs --device cpu");
  if (engine.threads > 0 || engine.tensor_parallel > 1 || arguments.profile) {
    refuse(
        "--cores predicts one rank with a thread on each core; leave out --threads, --tensor-parallel and --profile");
  }
  engine.threads = *arguments.cores;
  return arguments;
}

int bench_command(const Arguments& given, Console& console) {
  Arguments arguments = with_threads_for_cores(given);
  // The answer to its filler repeats itself, so guesses would flatter the speed.
  if (arguments.engine.draft == Draft::kAuto) arguments.engine.draft = Draft::kOff;
  if (arguments.no_image && !arguments.files.empty()) refuse("--no-image and a FILE contradict each other; give one");
  if (arguments.profile && arguments.engine.device != Device::kCpu) refuse("--profile needs --device cpu");
  const std::vector<Part> files = read_files(arguments.files);
  LoadedModel model = load_model(arguments, console);
  const Stopwatch stopwatch;
  std::optional<Prediction> prediction;
  const std::vector<Result> results = run_rounds(arguments, files, model, prediction, console);
  const double seconds = stopwatch.milliseconds() / 1000;

  const Result& first = results.front();
  BenchReport report{
      .model = arguments.model,
      .machine = describe_machine(),
      .engine = arguments.engine,
      .quantization = model.quantization,
      .prompt_tokens = static_cast<int>(first.prompt_token_ids.size()),
      .generated_tokens = static_cast<int>(first.token_ids.size()),
      .load_ms = model.load_ms,
      .measurements = measure(results),
      .peak_memory = peak_memory(),
      .notices = model.notices,
      .prediction = prediction,
  };
  report.engine.precision = model.precision;
  report.notices.insert(report.notices.end(), first.notices.begin(), first.notices.end());
  report.engine.threads = model.engine.threads();
  for (const MediaInfo& media : first.media) report.image_tokens += media.tokens;
  if (arguments.profile) report.profile = model.engine.profile();
  console.print(arguments.json ? bench_json(report) : text_of(report));
  if (report.profile && !arguments.json) console.print(profile_text(*report.profile, seconds));
  if (prediction && !arguments.json) console.print(prediction->text());
  return 0;
}

}  // namespace

Command declare_bench(Arguments& to) {
  Command command{.name = "bench",
                  .summary = "Time each stage of a request",
                  .example = "foveal bench Qwen/Qwen3-VL-2B-Instruct --threads 8",
                  .run = bench_command,
                  .loads_model = true};
  add_model(command, to);
  add_files(command, to, "Images, videos and sound (default: a 640x536 pattern, if the model can see)");
  command.heading("The work");
  command.number<int>("--rounds", "Requests to time (default 3)", to.rounds, {1, 1000});
  command.number<int>("--prompt-tokens", "Tokens of text in the question (default 128; 16 with an image)",
                      to.prompt_tokens, {1, 1 << 24});
  command.number<int>("--max-tokens", "Tokens to generate (default 64)", to.request.sampling.max_tokens, {2});
  command.flag("--no-image", "Time a vision model on text alone", to.no_image);
  command.flag("--profile", "Also time each operation, against the limit that binds it", to.profile);
  command.number<int>("--cores", "Predict each stage on so many cores, from its measured tasks", to.cores, {1, 1024});
  add_engine_options(command, to);
  add_media_options(command, to.request);
  add_output_options(command, to);
  command.flag("--json", "JSON instead of a table", to.json);
  return command;
}

}  // namespace foveal
