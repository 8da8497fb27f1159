#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace foveal::jinja {

/// The work and memory that one rendering may use, so that no template can hang or crash us. While it exists, the
/// functions below draw on it: nearly every operation on a value does, so it belongs to the thread.
class Budget {
 public:
  /// Work is counted in bytes read or written. Evaluating one expression or visiting one item counts as this many.
  static constexpr std::size_t kStep = 64;

  /// Both limits grow with the size of the template's input.
  explicit Budget(std::size_t input_bytes);
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;
  ~Budget();

 private:
  friend void spend(std::size_t work);
  friend class Reservation;

  std::size_t work_left_;
  std::size_t memory_limit_;
  std::size_t memory_used_ = 0;
};

void spend(std::size_t work);

/// Memory that counts against the budget for as long as this lives.
class Reservation {
 public:
  explicit Reservation(std::size_t bytes = 0) { grow(bytes); }
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation();

  void grow(std::size_t bytes);

 private:
  std::size_t bytes_ = 0;
};

/// A string that grows within the budget.
class TextBuilder {
 public:
  TextBuilder& operator<<(std::string_view text) {
    memory_.grow(text.size());
    text_ += text;
    return *this;
  }

  std::string take() { return std::move(text_); }

 private:
  std::string text_;
  Reservation memory_;
};

/// Counts one level of recursion in `depth`.
class Nesting {
 public:
  Nesting(int& depth, int limit);
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { --depth_; }

 private:
  int& depth_;
};

void check_depth(int depth, int limit);

}  // namespace foveal::jinja
