#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <mutex>

#include "base/ascii.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/load.h"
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
  if (std::ranges::count(options.model_names, arguments.model) == 0) options.model_names.push_back(arguments.model);
  return options;
}

}  // namespace

int serve_command(const Arguments& arguments, Console& console) {
  const server::Options options = server_options(arguments);
  server::Server server(options);
  block_untrusted_decoders();
  LoadedModel model = load_model(arguments, console);
  if (!server.is_loopback() && options.api_key.empty()) {
    console.notice("anyone who can reach this machine can use the model; --api-key keeps them out");
  }

  const std::string address = server.listen();
  server_to_stop = &server;
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, on_stop_signal);
  console.print(fmt::format("Serving at http://{}\n", address));
  std::mutex one_line_at_a_time;
  server.run(model.engine, arguments.request, [&](const std::string& line) {
    const std::scoped_lock lock(one_line_at_a_time);
    console.status(line);
  });
  return 0;
}

}  // namespace foveal
