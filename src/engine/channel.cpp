#include "engine/channel.h"

#include "foveal/engine.h"

namespace foveal {

void Channel::send(Event event) {
  const std::scoped_lock lock(mutex_);
  closed_ = std::holds_alternative<Result>(event);
  const auto is_progress = [](const Event& any) { return std::holds_alternative<Progress>(any); };
  if (is_progress(event) && !events_.empty() && is_progress(events_.back())) events_.pop_back();
  events_.push_back(std::move(event));
  if (!is_in_burst_) changed_.notify_all();
}

Channel::Burst::Burst(Channel& channel) : channel_(channel) { channel_.is_in_burst_ = true; }

Channel::Burst::~Burst() {
  channel_.is_in_burst_ = false;
  channel_.changed_.notify_all();
}

void Channel::close_with(std::exception_ptr failure) {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  failure_ = std::move(failure);
  changed_.notify_all();
}

std::optional<Event> Channel::receive() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return closed_ || !events_.empty(); });
  if (events_.empty()) {
    if (failure_) std::rethrow_exception(failure_);
    return std::nullopt;
  }
  std::optional<Event> event = std::move(events_.front());
  events_.pop_front();
  return event;
}

bool Channel::wait_for(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, patience, [&] { return closed_ || !events_.empty(); });
}

Stream::Stream(std::shared_ptr<Channel> channel) : channel_(std::move(channel)) {}

Stream::~Stream() { cancel(); }

std::optional<Event> Stream::next() { return channel_ ? channel_->receive() : std::nullopt; }

bool Stream::wait_for(std::chrono::milliseconds patience) { return !channel_ || channel_->wait_for(patience); }

int Stream::prompt_tokens() const { return channel_->prompt_tokens; }

void Stream::cancel() noexcept {
  if (channel_) channel_->cancel();
}

}  // namespace foveal
