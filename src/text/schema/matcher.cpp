#include "text/schema/matcher.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "base/hash.h"
#include "text/schema/set_reader.h"

namespace foveal::schema {

std::size_t Matcher::FrameHash::operator()(const Frame& frame) const {
  static_assert(std::has_unique_object_representations_v<Frame>);
  return hash_of(std::as_bytes(std::span(&frame, 1)));
}

Matcher::Matcher(const Grammar& grammar) : grammar_(&grammar) {
  state_of({});
  ways_.push_back(ways_[kStuck]);
  steps_.emplace_back().fill(kUnsure);
  renew_work();
}

Matcher::Matcher(Matcher&&) noexcept = default;
Matcher& Matcher::operator=(Matcher&&) noexcept = default;
Matcher::~Matcher() = default;

SetReader& Matcher::sets() {
  if (!sets_) sets_ = std::make_unique<SetReader>(*grammar_);
  return *sets_;
}

void Matcher::renew_work() {
  work_ = kWorkOfAToken;
  if (sets_) sets_->renew_work();
}

void Matcher::spend_work(std::size_t steps) {
  constexpr std::size_t kMostFrames = 2'000'000;
  work_ -= static_cast<std::int64_t>(steps);
  if (work_ >= 0 && frames_.size() <= kMostFrames) return;
  refuse("the schema allows the answer in too many ways at once; let the branches of its anyOf differ sooner");
}

int Matcher::number(const Frame& frame) {
  const auto [found, is_new] = frame_numbers_.try_emplace(frame, frames_.size());
  if (is_new) frames_.push_back(frame);
  return found->second;
}

Matcher::State Matcher::state_of(std::vector<int> ways) {
  const auto [found, is_new] = state_numbers_.try_emplace(std::move(ways), ways_.size());
  if (is_new) {
    ways_.push_back(&found->first);
    steps_.emplace_back().fill(-1);
  }
  return found->second;
}

Matcher::State Matcher::start(RuleId rule) {
  return grammar_->is_possible(rule) ? settle({number({rule, kFinished})}) : kStuck;
}

Matcher::State Matcher::next(State state, std::string_view bytes) {
  for (const char byte : bytes) state = next(state, byte);
  return state;
}

Matcher::State Matcher::preview(State state) {
  if (!sets_) return state;
  std::vector<int> ways = *ways_[state];
  for (int& way : ways) {
    if (way == kFinished) continue;
    Frame frame = frames_[way];
    const Rule& rule = (*grammar_)[frame.rule];
    if (rule.kind != Rule::kSet) continue;
    frame.done = sets_->preview(rule, frame.done);
    way = number(frame);
  }
  std::ranges::sort(ways);
  return state_of(std::move(ways));
}

bool Matcher::may_end(State state) const { return !ways_[state]->empty() && ways_[state]->front() == kFinished; }

Matcher::State Matcher::forget_all_but(State state) {
  Matcher fresh(*grammar_);
  state = fresh.adopt(*this, state);
  *this = std::move(fresh);
  return state;
}

Matcher::State Matcher::adopt(const Matcher& other, State state) {
  std::unordered_map<int, int> own_numbers = {{kFinished, kFinished}};
  std::vector<int> ways;
  for (const int way : *other.ways_[state]) {
    std::vector<int> stack;
    for (int index = way; !own_numbers.contains(index); index = other.frames_[index].below) stack.push_back(index);
    for (; !stack.empty(); stack.pop_back()) {
      Frame frame = other.frames_[stack.back()];
      frame.below = own_numbers[frame.below];
      if ((*grammar_)[frame.rule].kind == Rule::kSet) frame.done = sets().adopt(*other.sets_, frame.done);
      own_numbers[stack.back()] = number(frame);
    }
    ways.push_back(own_numbers[way]);
  }
  std::ranges::sort(ways);
  return state_of(std::move(ways));
}

int Matcher::find_word(const Rule& rule, int from, std::string_view start) const {
  const std::vector<Word>& words = *rule.words;
  auto word = std::ranges::lower_bound(words.begin() + from, words.end(), start, std::less<>(), &Word::bytes);
  for (; word != words.end() && word->bytes.starts_with(start); ++word) {
    if (word->place >= rule.least && grammar_->is_possible(word->then)) return static_cast<int>(word - words.begin());
  }
  return -1;
}

bool Matcher::read(Frame& frame, unsigned char byte) {
  const Rule& rule = (*grammar_)[frame.rule];
  if (rule.kind == Rule::kSet) return (frame.done = sets_->next(rule, frame.done, byte)) != SetReader::kNowhere;
  if (rule.kind == Rule::kLiteral) return rule.bytes[frame.done++] == static_cast<char>(byte);
  if (rule.kind != Rule::kWords) return frame.text.read(rule, byte);
  const std::string start = (*rule.words)[frame.first_word].bytes.substr(0, frame.done++) + static_cast<char>(byte);
  return (frame.first_word = find_word(rule, frame.first_word, start)) >= 0;
}

Matcher::State Matcher::find_next(State state, unsigned char byte) {
  spend_work(ways_[state]->size());
  std::vector<int> advanced;
  for (const int index : *ways_[state]) {
    if (index == kFinished) continue;
    Frame frame = frames_[index];
    if (!read(frame, byte)) continue;
    if (frame.done == SetReader::kUnsure) return steps_[state][byte] = kUnsure;
    advanced.push_back(number(frame));
  }
  const State found = advanced.empty() ? kStuck : settle(std::move(advanced));
  return steps_[state][byte] = found;
}

/// Follows each way to the places where it reads a byte.
Matcher::State Matcher::settle(std::vector<int> open) {
  constexpr int kStepsOfAFrame = 10;
  std::vector<int> readers;
  std::unordered_set<int> seen;
  while (!open.empty()) {
    const int index = open.back();
    open.pop_back();
    spend_work(kStepsOfAFrame);
    if (seen.insert(index).second) expand(index, open, readers);
  }
  std::ranges::sort(readers);
  return state_of(std::move(readers));
}

void Matcher::expand(int index, std::vector<int>& open, std::vector<int>& readers) {
  if (index == kFinished) return readers.push_back(index);
  const Frame frame = frames_[index];
  const Rule& rule = (*grammar_)[frame.rule];
  const auto enter = [&](RuleId part, int below) { open.push_back(number({part, below})); };
  switch (rule.kind) {
    case Rule::kLiteral:
      return frame.done < std::ssize(rule.bytes) ? readers.push_back(index) : open.push_back(frame.below);
    case Rule::kSequence:
      if (rule.parts.empty()) return open.push_back(frame.below);
      return enter(rule.parts[frame.done], frame.done + 1 < std::ssize(rule.parts)
                                               ? number({frame.rule, frame.below, frame.done + 1})
                                               : frame.below);
    case Rule::kChoice:
      for (const RuleId part : rule.parts) {
        if (grammar_->is_possible(part)) enter(part, frame.below);
      }
      return;
    case Rule::kRepeat: {
      if (frame.done >= rule.least) open.push_back(frame.below);
      if (frame.done == rule.most || !grammar_->is_possible(rule.parts[0])) return;
      const bool counts = rule.most != kUnbounded || frame.done < std::max(rule.least, 1);
      const int after = number({frame.rule, frame.below, frame.done + (counts ? 1 : 0)});
      return frame.done == 0 ? enter(rule.parts[0], after) : enter(rule.parts[1], number({rule.parts[0], after}));
    }
    case Rule::kWords: {
      // A word that ends here sorts before those that go on.
      const Word& first = (*rule.words)[frame.first_word];
      const bool ends = std::ssize(first.bytes) == frame.done;
      if (ends) enter(first.then, frame.below);
      if (!ends || find_word(rule, frame.first_word + 1, first.bytes) >= 0) readers.push_back(index);
      return;
    }
    case Rule::kSet:
      if (sets().may_end(rule, frame.done)) open.push_back(frame.below);
      return readers.push_back(index);
    default:
      if (frame.text.may_end(rule)) open.push_back(frame.below);
      if (frame.text.may_go_on(rule)) readers.push_back(index);
  }
}

}  // namespace foveal::schema
