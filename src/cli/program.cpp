#include "cli/program.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "cli/command_line.h"
#include "cli/report.h"

namespace foveal {
namespace {

/// The next file opened would take a closed standard descriptor's number, and receive what is meant for the user.
/// One that is open the wrong way round holds the number and still fails when it is used.
void hold_closed_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

/// A container's first process gets no signal that it does not handle, so stopping the container would hang.
void end_on_signals_as_first_process() {
  if (getpid() != 1) return;
  for (const int stop : {SIGINT, SIGTERM}) std::signal(stop, [](int signal) { _exit(128 + signal); });
}

}  // namespace

int run_program(int argc, const char* const* argv) {
  hold_closed_descriptors();
  end_on_signals_as_first_process();
  // So that writes fail with a cause. Ctrl-C keeps its default: no command has anything to clean up.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  Console console;
  Invocation invocation;
  try {
    invocation = parse_command_line(argc, argv);
    if (invocation.command == nullptr) {
      console.print(invocation.text);
      return 0;
    }
    console.set_verbosity(invocation.arguments.quiet, invocation.arguments.verbose);
    return invocation.command(invocation.arguments, console);
  } catch (const std::exception& error) {
    return report_error(error, invocation.arguments.speller, console);
  }
}

}  // namespace foveal
