#pragma once

#include <unistd.h>

#include <memory>
#include <utility>

#include "base/error.h"
#include "bindings/without_gil.h"

namespace foveal::python {

/// What Python holds of an object that has threads. The GIL guards it. Calls in flight outlast `close`.
template <class T>
class Handle {
 public:
  explicit Handle(std::shared_ptr<T> object) : object_(std::make_unique<std::shared_ptr<T>>(std::move(object))) {}
  Handle(Handle&&) noexcept = default;
  Handle& operator=(Handle&&) = delete;
  ~Handle() { close(); }

  /// Calls `work(object, gil)` without the GIL.
  template <class Work>
  auto use(const Work& work) const {
    if (getpid() != owner_) refuse("the model was loaded before a fork, which leaves its threads behind; load it here");
    if (!object_) refuse("the model is closed");
    std::shared_ptr<T> shared = *object_;
    WithoutGil gil;
    const std::shared_ptr<T> object = std::move(shared);  // If it is the last, it ends without the GIL too.
    return work(*object, gil);
  }

  void close() {
    std::unique_ptr<std::shared_ptr<T>> object = std::move(object_);
    // After a fork, its destructor would wait for threads that are not there.
    if (getpid() != owner_) static_cast<void>(object.release());  // NOLINT(bugprone-unused-return-value)
    if (!object) return;
    const WithoutGil gil;
    object.reset();
  }

  /// For the end of the process, whose libraries must not be torn down under a call from a daemon thread.
  void close_and_wait() {
    std::shared_ptr<T> last = object_ && getpid() == owner_ ? *object_ : nullptr;
    close();
    WithoutGil gil;
    for (; last.use_count() > 1; gil.check_signals()) usleep(1000);
    last.reset();
  }

 private:
  std::unique_ptr<std::shared_ptr<T>> object_;
  pid_t owner_ = getpid();
};

}  // namespace foveal::python
