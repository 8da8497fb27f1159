#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>

#include "foveal/result.h"

namespace foveal {

/// Carries one request's events from the engine's thread to its reader, and a wish to cancel the other way.
class Channel {
 public:
  /// While it lives, the sender's events do not wake the receiver. Each waking would take a core from the engine.
  class Burst {
   public:
    explicit Burst(Channel& channel);
    Burst(const Burst&) = delete;
    Burst& operator=(const Burst&) = delete;
    ~Burst();

   private:
    Channel& channel_;
  };

  /// A `Result` closes the channel.
  void send(Event event);
  void close_with(std::exception_ptr failure);
  std::optional<Event> receive();
  bool wait_for(std::chrono::milliseconds patience);

  void cancel() noexcept { cancelled_ = true; }
  bool cancelled() const { return cancelled_; }

  int prompt_tokens = 0;  ///< Is set before the reader has the channel.

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Event> events_;
  std::exception_ptr failure_;
  bool closed_ = false;
  bool is_in_burst_ = false;  ///< Only the sender touches it.
  std::atomic<bool> cancelled_ = false;
};

}  // namespace foveal
