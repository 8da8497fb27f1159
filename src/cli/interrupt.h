#pragma once

#include "foveal/engine.h"

namespace foveal {

/// From now on Ctrl-C does not end the process. It interrupts the calling thread's reads and cancels a watched stream.
void catch_interrupts();

/// While this lives, Ctrl-C cancels the request. Use it on the thread that called `catch_interrupts`.
class InterruptibleRequest {
 public:
  InterruptibleRequest(Engine& engine, const Request& request, const std::function<void(double)>& on_decoding);
  InterruptibleRequest(const InterruptibleRequest&) = delete;
  InterruptibleRequest& operator=(const InterruptibleRequest&) = delete;
  ~InterruptibleRequest();

  Stream& stream() { return stream_; }

 private:
  Stream stream_;
};

}  // namespace foveal
