// The only file that includes CLI11, which is slow to compile.

#include "cli/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <span>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/load.h"
#include "cli/values.h"
#include "foveal/ranks.h"
#include "media/pages.h"

namespace foveal {
namespace {

constexpr int kMaxThreads = 1024;
constexpr int kMaxLogprobs = 1 << 20;

/// One command's options, under headings.
class Command {
 public:
  Command(CLI::App& program, const char* name, const char* summary, const std::string& examples,
          std::function<void()> on_chosen)
      : app_(program.add_subcommand(name, summary)) {
    app_->group("Commands")->footer("Example:\n" + examples)->callback(std::move(on_chosen));
  }

  /// Sets the defaults that differ for this command, before its options are read.
  void defaults(const std::function<void()>& set) {
    app_->preparse_callback([set](std::size_t /*words*/) { set(); });
  }

  void heading(const char* text) { heading_ = text; }

  CLI::Option* text(const char* name, const char* kind, const char* help,
                    const std::function<void(const std::string&)>& take) {
    const CLI::callback_t take_each = [take](const CLI::results_t& values) {
      for (const std::string& value : values) take(value);
      return true;
    };
    return app_->add_option(name, take_each, help)->type_name(kind)->group(heading_);
  }

  void text(const char* name, const char* kind, const char* help, std::optional<std::string>& target) {
    text(name, kind, help, [&target](const std::string& value) { target = value; });
  }

  template <class T>
  void list(const char* name, const char* kind, const char* help, std::vector<T>& target) {
    text(name, kind, help, [name, &target](const std::string& value) {
      if (trim(value).empty()) refuse("{} is empty", name);
      target.emplace_back(value);
    })->take_all();
  }

  template <class T, class Target>
  void number(const char* name, const char* help, Target& target, Range<T> range) {
    text(name, std::is_integral_v<T> ? "N" : "X", help, [name, range, &target](const std::string& value) {
      target = parse_number(name, value, range);
    })->take_last();
  }

  void flag(const char* name, const char* help, std::function<void()> set) {
    app_->add_flag_callback(name, std::move(set), help)->group(heading_);
  }

  void flag(const char* name, const char* help, bool& target) {
    flag(name, help, [&target] { target = true; });
  }

 private:
  CLI::App* app_;
  const char* heading_ = "Options";
};

CLI::Option* add_model(Command& command, Arguments& to,
                       const char* help = "A folder, or a Hugging Face id: owner/name or owner/name@revision") {
  return command.text("MODEL", "", help, [&](const std::string& value) {
    if (value.empty()) refuse("MODEL is empty; name a folder or a Hugging Face id");
    to.model = value;
  });
}

void add_files(Command& command, Arguments& to, const char* help) {
  command.text("FILE", "", help, [&](const std::string& file) { to.files.push_back(file); })
      ->expected(0, -1)
      ->allow_extra_args();
}

void add_engine_options(Command& command, Arguments& arguments) {
  EngineOptions& to = arguments.engine;
  command.heading("The model");
  const auto set_precision = [&](const std::string& value) {
    to.precision = parse_choice("--precision", value, {Precision::kFull, Precision::kInt8, Precision::kInt4});
  };
  const auto set_device = [&](const std::string& value) {
    to.device = parse_choice("--device", value, {Device::kCpu, Device::kCuda, Device::kReference});
  };
  command.text("--precision", "full|int8|int4", "How exact the arithmetic is (default int8)", set_precision)
      ->take_last();
  command
      .text("--device", "cpu|cuda|reference",
            "Default cpu. cuda is experimental and has not run on a GPU; reference is slow, plain float32", set_device)
      ->take_last();
  command.number<int>("--threads", "Threads in all (default: the physical cores)", to.threads, {0, kMaxThreads});
  command.number<int>("--context", "Most tokens of prompt and answer (default: all that fit)", to.context, {});
  command.number<int>("--prefill-chunk", "Prompt tokens in one step; 0 is unlimited (default 512)", to.prefill_chunk,
                      {});
  command.number<int>("--tensor-parallel", "Ranks that share the model (default: 1, or mpirun's processes)",
                      to.tensor_parallel, {1, kMaxThreads});
  command
      .text("--weights", "ORBAX_DIR", "A MaxText checkpoint, in a folder or at gs://; MODEL gives the rest",
            [&](const std::string& value) {
              if (value.empty()) refuse("--weights is empty; name an Orbax checkpoint");
              arguments.weights = value;
            })
      ->take_last();
  command.flag("--no-cache", "Neither use nor keep packed weights", [&] { to.cache_weights = false; });
}

void add_cache_options(Command& command, EngineOptions& to) {
  const auto add = [&](const char* name, const char* help, std::int64_t& bytes) {
    const auto set = [name, &bytes](const std::string& value) {
      bytes = std::int64_t{1'000'000} * parse_number<int>(name, value, {});
    };
    command.text(name, "N", help, set)->take_last();
  };
  add("--prefix-cache-mb", "For earlier prompts' keys and values (default 2000)", to.prefix_cache_bytes);
  add("--encoder-cache-mb", "For encoded pictures and sound (default 500)", to.encoder_cache_bytes);
}

void add_think_options(Command& command, Arguments& to) {
  const auto set_think = [&](bool think) {
    if (to.request.think == !think) refuse("--think and --no-think contradict each other; give one");
    to.request.think = think;
  };
  command.flag("--think", "Let the model reason before it answers", [=] { set_think(true); });
  command.flag("--no-think", "Have it answer at once", [=] { set_think(false); });
}

void add_conversation_options(Command& command, Arguments& to) {
  command.text("--system", "TEXT", "A system message", to.system);
  command.text("--messages", "FILE.json", "A conversation so far, as OpenAI messages", to.messages_file);
  add_think_options(command, to);
}

void add_media_options(Command& command, Request& to) {
  command.heading("Media");
  command.number<int>("--max-image-tokens", "For each image; 0 is the model's own limit (default 2048)",
                      to.max_image_tokens, {});
  command
      .text("--pages", "1-3,7", "The pages to take of each PDF or TIFF (default: all)",
            [&](const std::string& value) { to.pages = parse_pages(value, "--pages"); })
      ->take_last();
  ClipOptions& clips = to.clips;
  command.number<int>("--max-video-tokens", "For each video's frames; 0 is the model's own limit (default 4096)",
                      clips.max_video_tokens, {});
  command.number<double>("--fps", "Frames to take for each second (default 2, or fewer in a long video)", clips.fps,
                         {.excludes_least = true});
  command.number<int>("--max-frames", "Most frames to take of a video (default 768)", clips.max_frames, {1});
  const auto set_start = [&](const std::string& value) { clips.start = parse_seconds("--start", value); };
  const auto set_end = [&](const std::string& value) { clips.end = parse_seconds("--end", value); };
  command.text("--start", "TIME", "Where to start in video and sound, as seconds or 1:30", set_start)->take_last();
  command.text("--end", "TIME", "Where to stop", set_end)->take_last();
  command.flag("--no-audio", "Leave out a video's sound", [&] { clips.audio = false; });
  command.flag("--no-video", "Leave out a video's frames", [&] { clips.video = false; });
}

void add_sampling_options(Command& command, Sampling& to) {
  command.heading("Sampling (defaults come from the model's generation_config.json)");
  command.number<int>("--max-tokens", "Longest answer (default: until the model stops)", to.max_tokens, {1});
  command.number<float>("--temperature", "0 is greedy", to.temperature, {});
  command.number<float>("--top-p", "Keep the likeliest tokens up to this total probability", to.top_p, {0, 1, true});
  command.number<int>("--top-k", "Keep this many tokens; 0 keeps all", to.top_k, {});
  command.number<float>("--min-p", "Drop tokens under this share of the best one's probability", to.min_p, {0, 1});
  command.number<float>("--presence-penalty", "Lowers tokens that the answer has", to.presence_penalty, {-2, 2});
  command.number<float>("--frequency-penalty", "Lowers them once for each use", to.frequency_penalty, {-2, 2});
  command.number<float>("--repetition-penalty", "Scales down tokens already seen; 1 is none", to.repetition_penalty,
                        {.excludes_least = true});
  command.number<std::uint64_t>("--seed", "Makes sampling repeatable", to.seed, {});
  const auto add_stop = [&](const std::string& value) {
    if (value.empty()) refuse("--stop is empty; give the text that should end the answer");
    require_text(value, "--stop");
    to.stop.push_back(value);
  };
  command.text("--stop", "TEXT", "End the answer before this text; may be repeated", add_stop)->take_all();
  command.flag("--ignore-eos", "Go on past the model's end-of-sequence token", to.ignore_eos);
  command.flag("--stop-loops", "End an answer that keeps repeating itself (the default in batch)", to.stop_loops);
  command.flag("--no-stop-loops", "Let it go on", [&] { to.stop_loops = false; });
}

void add_schema_options(Command& command, Arguments& to) {
  command.text("--schema", "FILE.json", "A JSON Schema that the answer must fit", to.schema_file);
  command.flag("--hide-schema", "Do not show the model that schema", to.hide_schema);
}

void add_output_options(Command& command, Arguments& to) {
  command.heading("Output");
  command.flag("-q,--quiet", "No progress or timings; notices and errors remain", to.quiet);
  command.flag("-v,--verbose", "Also say what was loaded and how long each stage took", to.verbose);
}

void add_run_options(Command command, Arguments& to) {
  add_model(command, to)->required();
  add_files(command, to, "Images, PDFs, videos and sound, which come before the text in this order");
  command.heading("The prompt");
  command.text("-p,--prompt", "TEXT", "The question; without it, or as -, it is read from stdin", to.prompt);
  command.flag("--raw", "No chat template: the text is the whole prompt", to.request.raw);
  add_conversation_options(command, to);
  add_engine_options(command, to);
  add_media_options(command, to.request);
  add_sampling_options(command, to.request.sampling);
  add_schema_options(command, to);
  add_output_options(command, to);
  command.text("--draw", "OUT.png", "Save the last image with the answer's boxes drawn on it", to.drawing_file);
  command.flag("--json", "One JSON object with the text, token ids, notices and timings", to.json);
  command.number<int>("--logprobs", "With --json, the N likeliest tokens at each step", to.request.logprobs,
                      {0, kMaxLogprobs});
}

void add_chat_options(Command command, Arguments& to) {
  add_model(command, to)->required();
  add_files(command, to, "Images, PDFs, videos and sound to attach to the first message");
  command.defaults([&] { to.engine = {.tensor_parallel = to.engine.tensor_parallel}; });
  command.heading("The conversation");
  add_conversation_options(command, to);
  add_engine_options(command, to);
  add_cache_options(command, to.engine);
  add_media_options(command, to.request);
  add_sampling_options(command, to.request.sampling);
  add_output_options(command, to);
}

void add_export_options(Command& command, BatchArguments& to) {
  command.heading("Export");
  command.text("--csv", "OUT.csv", "A table of the results, with dotted names for nested fields", to.csv);
  command.text("--rows", "FIELD", "Give it a row for each element of this list", to.rows);
  command.text("--markdown", "DIR", "A Markdown file for each document", to.markdown);
}

void add_job_options(Command& command, BatchArguments& to) {
  command.heading("The job");
  command.text("-o,--output", "OUT.jsonl", "The results. The same command again does what is left", to.output);
  const auto set_per = [&](const std::string& value) {
    if (lowercase(value) != "page" && lowercase(value) != "file") refuse("--per must be page or file, not '{}'", value);
    to.per_page = lowercase(value) == "page";
  };
  command.text("--per", "page|file", "What an item is (default: page, or file with --schema)", set_per)->take_last();
  const auto set_shard = [&](const std::string& value) {
    const std::size_t slash = value.find('/');
    if (slash == std::string::npos) refuse("--shard must be I/N, as in 1/4, not '{}'", value);
    to.shards = parse_number<int>("--shard's N", value.substr(slash + 1), {1});
    to.shard = parse_number<int>("--shard's I", value.substr(0, slash), {0, to.shards}) % to.shards;
  };
  command.text("--shard", "I/N", "Do one of N parts, counted from 0 or from 1", set_shard)->take_last();
  command.number<int>("--parallel", "Items at a time (default 16)", to.at_once, {1, 256});
  command.flag("--mix", "Keep results from another model, prompt or schema", to.mix);
  command.flag("--redo", "Replace them", to.redo);
}

void add_batch_options(Command command, Arguments& to) {
  add_model(command, to)->required();
  add_files(command, to, "Folders, files, or OpenAI's batch JSONL");
  // Items share only their prompt's start, so the caches need not grow with the job.
  command.defaults([&] {
    to.engine = {.tensor_parallel = to.engine.tensor_parallel,
                 .kv_contexts = 64,
                 .step_ms = 4000,
                 .prefix_cache_bytes = 16'000'000,
                 .encoder_cache_bytes = 0};
    to.request.sampling.stop_loops = true;
  });
  add_job_options(command, to.batch);
  command.heading("The prompt");
  command.text("-p,--prompt", "TEXT", "The question about each item; without it, it is read from stdin", to.prompt);
  command.text("--system", "TEXT", "A system message", to.system);
  add_think_options(command, to);
  add_schema_options(command, to);
  add_export_options(command, to.batch);
  add_engine_options(command, to);
  add_media_options(command, to.request);
  add_sampling_options(command, to.request.sampling);
  add_output_options(command, to);
}

void add_export_command_options(Command command, Arguments& to) {
  add_files(command, to, "Results of `foveal batch`, such as those of all its shards");
  add_export_options(command, to.batch);
}

void add_server_options(Command& command, server::Options& to) {
  command.heading("The server");
  command
      .text("--host", "ADDRESS", "Where to listen (default 127.0.0.1)",
            [&](const std::string& value) { to.host = value; })
      ->take_last();
  command.number<int>("--port", "0 takes a free one (default 8000)", to.port, {0, 65535});
  command.list("--served-model-name", "NAME", "Another name for the model; may be repeated", to.model_names);
  command.heading("Access (each --allow may be repeated)");
  const auto set_key = [&](const std::string& value) {
    to.api_key = trim(value);
    if (to.api_key.empty()) refuse("--api-key is empty; give a key, or leave the option out");
  };
  command.text("--api-key", "KEY", "What clients must send (default: FOVEAL_API_KEY)", set_key)->take_last();
  command.list("--allow-host", "NAME", "A name under which clients reach the server", to.hosts);
  command.list("--allow-origin", "URL", "A web site whose pages may call it", to.origins);
  command.list("--allow-media-dir", "DIR", "A folder that file: URLs may name", to.media_folders);
  command.list("--allow-media-host", "HOST", "A host that http(s): URLs may name", to.media_hosts);
  command.heading("Limits");
  command.number<int>("--max-body-mib", "Of one request (default 64)", to.max_body_mib, {1, 2048});
  command.number<int>("--max-connections", "Open at once (default 512)", to.max_connections, {1, 100'000});
  command.number<int>("--max-queue", "Answers that run or wait (default 256)", to.max_queue, {1});
  command.number<int>("--idle-timeout", "Seconds that a client may stall (default 60)", to.idle_seconds, {1, 86'400});
}

void add_serve_options(Command command, Arguments& to) {
  add_model(command, to)->required();
  command.defaults([&] {
    to.engine = {.tensor_parallel = to.engine.tensor_parallel, .kv_contexts = 64, .step_ms = 700};
    to.request.max_source_pixels = 250'000'000;
  });
  add_server_options(command, to.server);
  command.number<std::int64_t>("--max-source-pixels", "Of one picture (default 250000000)",
                               to.request.max_source_pixels, {1});
  add_engine_options(command, to);
  add_cache_options(command, to.engine);
  command.number<int>("--kv-contexts", "Full contexts that the KV cache holds, if they fit (default 64)",
                      to.engine.kv_contexts, {1});
  command.number<int>("--step-ms", "How long reading a prompt holds up the others (default 700)", to.engine.step_ms,
                      {1});
  add_think_options(command, to);
  add_media_options(command, to.request);
  add_sampling_options(command, to.request.sampling);
  add_output_options(command, to);
}

void add_pull_options(Command command, Arguments& to) {
  add_model(command, to, "A Hugging Face id: owner/name or owner/name@revision")->required();
  command.flag("-q,--quiet", "No progress", to.quiet);
}

void add_list_options(Command command, Arguments& to) { command.flag("--json", "JSON instead of a table", to.json); }

void add_rm_options(Command command, Arguments& to) {
  add_model(command, to, "An id that `foveal list` shows. Of a folder or gs://, only foveal's own copies are removed")
      ->required();
  command.flag("-y,--yes", "Do not ask first", to.yes);
}

void add_info_options(Command command, Arguments& to) {
  add_model(command, to);
  command.flag("--json", "JSON instead of a table", to.json);
}

void add_bench_options(Command command, Arguments& to) {
  add_model(command, to)->required();
  add_files(command, to, "Images, videos and sound (default: a 640x536 pattern, if the model can see)");
  command.heading("The work");
  command.number<int>("--rounds", "Requests to time (default 3)", to.rounds, {1, 1000});
  command.number<int>("--prompt-tokens", "Tokens of text in the question (default 128; 16 with an image)",
                      to.prompt_tokens, {1, 1 << 24});
  command.number<int>("--max-tokens", "Tokens to generate (default 64)", to.request.sampling.max_tokens, {2});
  command.flag("--no-image", "Time a vision model on text alone", to.no_image);
  command.flag("--profile", "Also time each operation, against the limit that binds it", to.profile);
  add_engine_options(command, to);
  add_media_options(command, to.request);
  add_output_options(command, to);
  command.flag("--json", "JSON instead of a table", to.json);
}

void add_commands(CLI::App& program, Invocation& invocation) {
  const auto add = [&](const char* name, auto function, const char* summary, const char* example) {
    return Command(program, name, summary, example, [&invocation, function] { invocation.command = function; });
  };
  Arguments& to = invocation.arguments;
  add_run_options(add("run", run_command, "Answer one question",
                      "  foveal run Qwen/Qwen3-VL-2B-Instruct photo.jpg -p \"What is this?\""),
                  to);
  add_chat_options(add("chat", chat_command, "Hold a conversation; /help lists its commands",
                       "  foveal chat Qwen/Qwen3-VL-2B-Instruct photo.jpg"),
                   to);
  add_batch_options(
      add("batch", batch_command, "Answer a question about each of many files; it can be stopped and resumed",
          "  foveal batch Qwen/Qwen3-VL-2B-Instruct scans/ -p \"Transcribe this page.\" -o pages.jsonl"),
      to);
  add_export_command_options(add("export", export_command, "Turn batch results into CSV or Markdown",
                                 "  foveal export pages.jsonl --markdown pages/"),
                             to);
  add_serve_options(add("serve", serve_command, "Serve OpenAI's API, and a web page",
                        "  foveal serve Qwen/Qwen3-VL-2B-Instruct --port 8000"),
                    to);
  add_pull_options(add("pull", pull_command, "Download, update or repair a model, and print its folder",
                       "  foveal pull Qwen/Qwen3-VL-2B-Instruct"),
                   to);
  add_list_options(
      add("list", list_command, "List the models in the Hugging Face cache, and packed weights", "  foveal list"), to);
  add_rm_options(add("rm", rm_command, "Remove a model from the Hugging Face cache, which other programs share",
                     "  foveal rm Qwen/Qwen3-0.6B"),
                 to);
  add_info_options(add("info", info_command, "Show this machine's kernels, and a model's shapes and memory",
                       "  foveal info Qwen/Qwen3-VL-2B-Instruct"),
                   to);
  add_bench_options(add("bench", bench_command, "Time each stage of a request",
                        "  foveal bench Qwen/Qwen3-VL-2B-Instruct --threads 8"),
                    to);
  add("decode", decode_command, "MaxText's decode, with its [config.yml] key=value ... (docs/maxtext.md)",
      "  foveal decode model_name=qwen3-0.6b prompt='I love to' max_target_length=96");
  add("vllm_decode", vllm_decode_command, "MaxText's vllm_decode, with its keys or its older flags",
      "  foveal vllm_decode model_name=qwen3-vl-2b image_path=photo.jpg use_chat_template=true prompt=Describe");
}

/// MaxText's commands read their own words.
std::optional<Invocation> take_maxtext_words(std::span<const char* const> words) {
  const auto is_one_of = [&](std::size_t index, std::string_view first, std::string_view second) {
    return index < words.size() && (words[index] == first || words[index] == second);
  };
  if (!is_one_of(1, "decode", "vllm_decode") || is_one_of(2, "-h", "--help")) return {};
  return Invocation{words[1] == std::string_view("decode") ? decode_command : vllm_decode_command,
                    {.words = {words.begin() + 2, words.end()}}};
}

[[noreturn]] void refuse_usage(const CLI::App& program, const CLI::ParseError& error) {
  const std::vector<CLI::App*> chosen = program.get_subcommands();
  const std::vector<std::string> extra = program.remaining(true);
  if (chosen.empty() && !extra.empty()) refuse("'{}' is not a command; `foveal --help` lists them", extra.front());
  if (chosen.empty()) refuse("no command was given; `foveal --help` lists them");
  const std::string& name = chosen.front()->get_name();
  if (!extra.empty()) refuse("{} does not take '{}'; see `foveal {} --help`", name, extra.front(), name);
  const std::string_view cause = error.what();
  if (dynamic_cast<const CLI::ArgumentMismatch*>(&error) != nullptr) {
    refuse("{} takes exactly one value; see `foveal {} --help`", cause.substr(0, cause.find(':')), name);
  }
  refuse("{}; see `foveal {} --help`", cause, name);
}

}  // namespace

Invocation parse_command_line(int argc, const char* const* argv) {
  if (std::optional<Invocation> maxtext = take_maxtext_words({argv, argv + argc})) return *std::move(maxtext);
  Invocation invocation;
  invocation.arguments.engine.tensor_parallel = describe_launch().ranks;
  CLI::App program("Runs Qwen3 models on text, images, video and sound, on a CPU.", "foveal");
  program.get_formatter()->label("SUBCOMMAND", "COMMAND");
  program.get_formatter()->label("Positionals", "Arguments");
  program.get_formatter()->label("REQUIRED", "");
  program.set_help_flag("-h,--help", "Show this help");
  program.set_version_flag("--version", "foveal " FOVEAL_VERSION, "Show the version");
  program.require_subcommand(1);
  add_commands(program, invocation);
  program.footer(
      "Example:\n  foveal run HuggingFaceTB/SmolVLM-256M-Instruct photo.jpg -p \"What is this?\"\n\n"
      "`foveal COMMAND --help` lists a command's options.");
  try {
    program.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return {.text = program.help()};
  } catch (const CLI::CallForVersion& version) {
    return {.text = std::string(version.what()) + "\n"};
  } catch (const CLI::ParseError& error) {
    refuse_usage(program, error);
  }
  if (invocation.arguments.quiet && invocation.arguments.verbose) {
    refuse("--quiet and --verbose contradict each other; give one");
  }
  const bool loads = invocation.command == run_command || invocation.command == chat_command ||
                     invocation.command == serve_command || invocation.command == batch_command ||
                     invocation.command == bench_command;
  if (loads && is_later_rank(invocation.arguments.engine.tensor_parallel)) invocation.command = rank_command;
  return invocation;
}

}  // namespace foveal
