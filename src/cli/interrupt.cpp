#include "cli/interrupt.h"

#include <pthread.h>

#include <atomic>
#include <csignal>

#include "base/error.h"

namespace foveal {
namespace {

pthread_t catching_thread;
std::atomic<Stream*> watched = nullptr;
std::atomic<bool> interrupted = false;

void on_interrupt(int signal) {
  // Only on the stream's own thread is it certain not to be destroyed meanwhile.
  if (pthread_equal(pthread_self(), catching_thread) == 0) {
    pthread_kill(catching_thread, signal);
    return;
  }
  interrupted = true;
  if (Stream* stream = watched) stream->cancel();
}

Stream submit(Engine& engine, const Request& request, const std::function<void(double)>& on_decoding) {
  interrupted = false;
  try {
    return engine.submit(request, on_decoding);
  } catch (const Error&) {
    // The terminal sends Ctrl-C to the decoder too, whose failure is then no fault of the file's.
    if (interrupted) refuse("interrupted");
    throw;
  }
}

}  // namespace

void catch_interrupts() {
  catching_thread = pthread_self();
  struct sigaction action{};
  action.sa_handler = on_interrupt;
  sigaction(SIGINT, &action, nullptr);
}

InterruptibleRequest::InterruptibleRequest(Engine& engine, const Request& request,
                                           const std::function<void(double)>& on_decoding)
    : stream_(submit(engine, request, on_decoding)) {
  watched = &stream_;
  if (interrupted) stream_.cancel();  // It came while the files were being decoded.
}

InterruptibleRequest::~InterruptibleRequest() { watched = nullptr; }

}  // namespace foveal
