#pragma once

#include <array>
#include <map>
#include <memory>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "text/schema/json_string.h"

namespace foveal::schema {

class SetReader;

/// Follows a text through a grammar, every way at once. Each set of ways gets a number when it is first met, and its
/// steps are remembered, so that trying a whole vocabulary costs one look-up for each byte.
class Matcher {
 public:
  using State = int;
  static constexpr State kStuck = 0;
  /// Where a preview leads when only the state that it was made from can tell. No byte leaves it.
  static constexpr State kUnsure = 1;
  static constexpr std::int64_t kWorkOfAToken = 10'000'000;

  /// The grammar must outlive this.
  explicit Matcher(const Grammar& grammar);
  Matcher(Matcher&&) noexcept;
  Matcher& operator=(Matcher&&) noexcept;
  ~Matcher();

  State start(RuleId rule);
  State next(State state, unsigned char byte) {
    const State known = steps_[state][byte];
    return known >= 0 ? known : find_next(state, byte);
  }
  State next(State state, std::string_view bytes);

  /// A state for trying many texts. A set remembers its items, so each text would lead to a state of its own. From a
  /// preview, texts that differ from all the earlier items share their states.
  State preview(State state);

  bool may_end(State state) const;
  bool must_end(State state) const { return ways_[state]->size() == 1 && may_end(state); }

  /// Allows the work for one more token. Past that, `next` refuses the grammar as too ambiguous.
  void renew_work();
  std::int64_t work_done() const { return kWorkOfAToken - work_; }

  int states() const { return static_cast<int>(ways_.size()); }
  /// Forgets all states but this one, and gives its new number.
  State forget_all_but(State state);
  /// This matcher's number for a state of another with the same grammar.
  State adopt(const Matcher& other, State state);

 private:
  /// A place in a rule, on top of the places to return to. Equal stacks have one number.
  struct Frame {
    RuleId rule;
    int below;
    int done = 0;        ///< Bytes, parts or repeats, or the place in a set.
    int first_word = 0;  ///< Of those that start with the bytes so far.
    TextProgress text;

    bool operator==(const Frame&) const = default;
  };
  struct FrameHash {
    std::size_t operator()(const Frame& frame) const;
  };
  static constexpr int kFinished = -1;

  bool read(Frame& frame, unsigned char byte);
  SetReader& sets();
  /// The first allowed word from `from` on that starts with these bytes, or -1.
  int find_word(const Rule& rule, int from, std::string_view start) const;
  int number(const Frame& frame);
  State state_of(std::vector<int> ways);
  State find_next(State state, unsigned char byte);
  State settle(std::vector<int> open);
  void expand(int index, std::vector<int>& open, std::vector<int>& readers);
  void spend_work(std::size_t steps);

  const Grammar* grammar_;
  std::unique_ptr<SetReader> sets_;  ///< Null until a set is met.
  std::vector<Frame> frames_;
  std::unordered_map<Frame, int, FrameHash> frame_numbers_;
  std::map<std::vector<int>, State> state_numbers_;
  std::vector<const std::vector<int>*> ways_;
  std::vector<std::array<State, 256>> steps_;
  std::int64_t work_ = 0;
};

}  // namespace foveal::schema
