#include "platform/poll_event.h"

#include <sys/eventfd.h>
#include <unistd.h>

namespace foveal {

PollEvent::PollEvent() : descriptor_(eventfd(0, EFD_CLOEXEC)) {}

PollEvent::~PollEvent() {
  if (descriptor_ >= 0) close(descriptor_);
}

void PollEvent::set() const noexcept { eventfd_write(descriptor_, 1); }

}  // namespace foveal
