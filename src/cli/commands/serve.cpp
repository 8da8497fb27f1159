#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <mutex>

#include "base/ascii.h"
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/options/options.h"
#include "cli/served_models.h"
#include "media/libvips.h"
#include "platform/variables.h"
#include "server/server.h"

namespace foveal {
namespace {

std::atomic<server::Server*> server_to_stop = nullptr;

void on_stop_signal(int signal) {
  if (server::Server* running = server_to_stop.exchange(nullptr)) return running->stop();
  _exit(128 + signal);
}

server::Options server_options(const Arguments& arguments) {
  server::Options options = arguments.server;
  if (options.api_key.empty()) options.api_key = trim(variable({"FOVEAL_API_KEY"}));
  if (options.request_memory_mib > 0 && options.request_memory_mib < 4 * options.max_body_mib) {
    refuse("--request-memory-mib must be at least four times --max-body-mib, which is {}; raise it, or lower that",
           options.max_body_mib);
  }
  return options;
}

int serve_command(const Arguments& arguments, Console& console) {
  const server::Options options = server_options(arguments);
  server::Server server(options);
  block_untrusted_decoders();
  std::mutex one_line_at_a_time;
  const server::Log log = [&](const std::string& line) {
    const std::scoped_lock lock(one_line_at_a_time);
    console.status(line);
  };
  ServedModels models(arguments, console, log);
  if (!server.is_loopback() && options.api_key.empty()) {
    console.notice("anyone who can reach this machine can use the model; --api-key keeps them out");
  }

  const std::string address = server.listen();
  server_to_stop = &server;
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, on_stop_signal);
  console.print(fmt::format("Serving at http://{}\n", address));
  Request defaults = arguments.request;
  defaults.show_schema = arguments.show_schema;
  server.run(models.get(), defaults, log);
  return 0;
}

void add_models(Command& command, Arguments& to) {
  const auto add = [&](const std::string& value) {
    const std::string model = model_named(value);
    if (std::ranges::count(to.models, model) == 0) to.models.push_back(model);
    to.model = to.models.front();
  };
  command.text("MODEL", "", "Folders, GGUF files, Hugging Face ids or short names (default: every cached model)", add,
               Repeat::kEach);
}

void add_tasks_option(Command& command, Arguments& to) {
  const auto add = [&](const std::string& value) {
    const std::size_t equals = value.rfind('=');
    Task& task = equals == std::string::npos ? to.engine.task : to.tasks[model_named(value.substr(0, equals))];
    task = task_named(value.substr(equals + 1));
  };
  command.text("--task", "[MODEL=]embed|rerank", "What a model is for, where its files do not say", add, Repeat::kEach);
}

void add_server_options(Command& command, server::Options& to) {
  command.heading("The server");
  const auto set_host = [&](const std::string& value) { to.host = value; };
  command.text("--host", "ADDRESS", "Where to listen (default 127.0.0.1)", set_host, Repeat::kLast);
  command.number<int>("--port", "0 takes a free one (default 8000)", to.port, {0, 65535});
  command.list("--served-model-name", "NAME", "Another name for the first model; may be repeated", to.model_names);
  command.number<int>("--memory-mib", "For the models and the requests together (default: all that is free)",
                      to.memory_mib, {1});
  command.number<int>("--unload-after", "Seconds that an idle model stays (default 300; a single one stays for ever)",
                      to.unload_after_s, {0});
  command.heading("Access (each --allow may be repeated)");
  const auto set_key = [&](const std::string& value) {
    to.api_key = trim(value);
    if (to.api_key.empty()) refuse("--api-key is empty; give a key, or leave the option out");
  };
  command.text("--api-key", "KEY", "What clients must send (default: FOVEAL_API_KEY)", set_key, Repeat::kLast);
  command.list("--allow-host", "NAME", "A name under which clients reach the server", to.hosts);
  command.list("--allow-origin", "URL", "A web site whose pages may call it", to.origins);
  command.list("--allow-media-dir", "DIR", "A folder that file: URLs may name", to.media_folders);
  command.list("--allow-media-host", "HOST", "A host that http(s): URLs may name", to.media_hosts);
  command.heading("Limits");
  command.number<int>("--max-body-mib", "Of one request (default 64)", to.max_body_mib, {1, 2048});
  command.number<int>("--max-connections", "Open at once (default 512)", to.max_connections, {1, 100'000});
  command.number<int>("--max-queue", "Answers that run or wait (default 256)", to.max_queue, {1});
  command.number<int>("--request-memory-mib", "For all requests together (default: a share of what is free)",
                      to.request_memory_mib, {1});
  command.number<int>("--idle-timeout", "Seconds that a client may stall (default 60)", to.idle_seconds, {1, 86'400});
}

}  // namespace

Command declare_serve(Arguments& to) {
  Command command{.name = "serve",
                  .summary = "Serve models through OpenAI's, Anthropic's and Ollama's APIs, and a web page",
                  .example = "foveal serve Qwen/Qwen3-VL-2B-Instruct --port 8000",
                  .run = serve_command,
                  .loads_model = true};
  add_models(command, to);
  command.set_defaults = [&] {
    to.engine = {.tensor_parallel = to.engine.tensor_parallel, .kv_contexts = 64, .step_ms = 700};
    to.request.max_source_pixels = 250'000'000;
  };
  add_server_options(command, to.server);
  command.number<std::int64_t>("--max-source-pixels", "Of one picture (default 250000000)",
                               to.request.max_source_pixels, {1});
  add_engine_options(command, to);
  add_tasks_option(command, to);
  add_cache_options(command, to.engine);
  command.number<int>("--kv-contexts", "Full contexts that the KV cache holds, if they fit (default 64)",
                      to.engine.kv_contexts, {1});
  command.number<int>("--step-ms", "How long reading a prompt holds up the others (default 700)", to.engine.step_ms,
                      {1});
  add_think_options(command, to);
  add_show_schema_option(command, to);
  add_media_options(command, to.request);
  add_sampling_options(command, to.request.sampling);
  command.heading("Speech");
  add_voice_options(command, to.request);
  add_output_options(command, to);
  return command;
}

}  // namespace foveal
