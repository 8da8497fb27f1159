#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <utility>

namespace foveal::server {

/// A limit on something that requests hold for a while. Safe from several threads.
class Allowance {
 public:
  /// Gives its amount back when it is destroyed.
  class Share {
   public:
    Share(Allowance& from, std::int64_t amount) : from_(from), amount_(amount) {}
    Share(Share&& other) noexcept : from_(other.from_), amount_(std::exchange(other.amount_, 0)) {}
    Share& operator=(Share&&) = delete;
    ~Share() { from_.held_ -= amount_; }

   private:
    Allowance& from_;
    std::int64_t amount_;
  };

  explicit Allowance(std::int64_t limit) : limit_(limit) {}

  std::optional<Share> take(std::int64_t amount) {
    for (std::int64_t held = held_; held + amount <= limit_;) {
      if (held_.compare_exchange_weak(held, held + amount)) return Share(*this, amount);
    }
    return {};
  }

 private:
  std::int64_t limit_;
  std::atomic<std::int64_t> held_ = 0;
};

}  // namespace foveal::server
