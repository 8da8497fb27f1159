#include "text/schema/automaton.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "text/schema/pattern.h"
#include "text/utf8.h"

namespace foveal::schema {
namespace {

/// Conditions on the rest of a text, each of which has one number. Reading a character turns one into another, so they
/// are the automaton's states. With "and" and "not" among them, looking ahead needs nothing more.
class Conditions {
 public:
  static constexpr int kFalse = 0;
  static constexpr int kTrue = 1;

  Conditions(const PatternGraph& graph, std::int64_t& work) : graph_(graph), work_(work) {
    number({kAny});
    number({kAll});
  }

  int all_of(const std::vector<int>& parts) { return join(kAll, parts); }

  int at(int node, bool is_start, int depth = 0) {
    spend(depth);
    std::vector<int> ways;
    std::set<int> seen;
    for (std::vector<int> open = {node}; !open.empty();) {
      const int index = open.back();
      open.pop_back();
      if (!seen.insert(index).second) continue;
      spend(depth);
      if (const PatternGraph::Node& here = graph_.nodes[index]; here.kind == PatternGraph::kEither) {
        open.insert(open.end(), {here.next, here.other});
      } else {
        ways.push_back(without_choice(index, is_start, depth + 1));
      }
    }
    return join(kAny, ways);
  }

  int after(int condition, char32_t code, int depth = 0) {
    spend(depth);
    const auto& [kind, parts] = *terms_[condition];
    if (kind == kEnd) return kFalse;
    if (kind == kNot) return negate(after(parts[0], code, depth + 1));
    if (kind == kNode) return after_node(graph_.nodes[parts[0]], code);
    std::vector<int> results;
    results.reserve(parts.size());
    for (const int part : parts) results.push_back(after(part, code, depth + 1));
    return join(kind, results);
  }

  bool holds_at_end(int condition) const {
    const auto& [kind, parts] = *terms_[condition];
    const auto holds = [this](int part) { return holds_at_end(part); };
    if (kind == kEnd || kind == kNode) return kind == kEnd;
    if (kind == kNot) return !holds(parts[0]);
    return kind == kAll ? std::ranges::all_of(parts, holds) : std::ranges::any_of(parts, holds);
  }

 private:
  enum Kind { kAny, kAll, kNot, kEnd, kNode };

  struct Term {
    Kind kind;
    std::vector<int> parts;

    auto operator<=>(const Term&) const = default;
  };

  void spend(int depth) {
    constexpr int kMostDepth = 200;
    if (--work_ < 0 || depth > kMostDepth) refuse("it is too intricate");
  }

  int number(Term term) {
    const auto [found, is_new] = numbers_.try_emplace(std::move(term), terms_.size());
    if (is_new) terms_.push_back(&found->first);
    return found->second;
  }

  int negate(int condition) { return condition <= kTrue ? kTrue - condition : number({kNot, {condition}}); }

  int join(Kind kind, const std::vector<int>& parts) {
    const int decisive = kind == kAny ? kTrue : kFalse;
    std::vector<int> flat;
    for (const int part : parts) {
      if (part == decisive) return decisive;
      const Term& term = *terms_[part];
      term.kind == kind ? void(flat.insert(flat.end(), term.parts.begin(), term.parts.end())) : flat.push_back(part);
    }
    work_ -= std::ssize(flat);
    std::ranges::sort(flat);
    flat.erase(std::unique(flat.begin(), flat.end()), flat.end());
    return flat.size() == 1 ? flat[0] : number({kind, std::move(flat)});
  }

  int without_choice(int index, bool is_start, int depth) {
    const auto [kind, next, other] = graph_.nodes[index];
    if (kind == PatternGraph::kMatched) return kTrue;
    if (kind == PatternGraph::kCharacter) return number({kNode, {index}});
    // A loop that comes back here without reading anything adds no text.
    if (!entered_.insert(index).second) return kFalse;
    int needed = is_start ? kTrue : kFalse;
    if (kind == PatternGraph::kAtEnd) needed = number({kEnd});
    if (kind == PatternGraph::kAhead) needed = at(other, is_start, depth);
    if (kind == PatternGraph::kNotAhead) needed = negate(at(other, is_start, depth));
    const int result = needed == kFalse ? kFalse : all_of({needed, at(next, is_start, depth)});
    entered_.erase(index);
    return result;
  }

  int after_node(const PatternGraph::Node& node, char32_t code) {
    const std::vector<CharacterRange>& set = graph_.sets[node.other];
    work_ -= std::ssize(set) / 16;
    if (std::ranges::none_of(set, [&](CharacterRange range) { return code >= range.first && code <= range.last; })) {
      return kFalse;
    }
    if (!inside_.contains(node.next)) inside_[node.next] = at(node.next, false);
    return inside_[node.next];
  }

  const PatternGraph& graph_;
  std::int64_t& work_;
  std::map<Term, int> numbers_;
  std::vector<const Term*> terms_;
  std::map<int, int> inside_;  ///< What `at` gives for nodes after the start.
  std::set<int> entered_;
};

std::vector<char32_t> starts_of_classes(const PatternGraph& graph) {
  std::set<char32_t> starts = {0, kFirstSurrogate, kLastSurrogate + 1};
  for (const auto& set : graph.sets) {
    for (const auto [first, last] : set) starts.insert({first, last + 1});
  }
  starts.erase(kLastCharacter + 1);
  return {starts.begin(), starts.end()};
}

}  // namespace

Automaton::Automaton(std::span<const std::string> patterns, std::int64_t& work) {
  PatternGraph graph;
  Conditions conditions(graph, work);
  std::vector<int> starts;
  for (const std::string& pattern : patterns) starts.push_back(conditions.at(graph.add(pattern), true));
  work -= std::ssize(graph.nodes);
  class_starts_ = starts_of_classes(graph);

  std::vector<int> states = {conditions.all_of(starts)};
  std::map<int, int> numbers = {{states[0], 0}};
  for (std::size_t i = 0; i < states.size(); ++i) {
    const int condition = states[i];
    distances_.push_back(conditions.holds_at_end(condition) ? 0 : kUnbounded);
    for (const char32_t code : class_starts_) {
      const bool is_surrogate = code >= kFirstSurrogate && code <= kLastSurrogate;
      const int next = is_surrogate ? Conditions::kFalse : conditions.after(condition, code);
      const auto [found, is_new] = numbers.try_emplace(next, states.size());
      if (is_new) states.push_back(next);
      next_.push_back(found->second);
    }
  }
  measure_distances();
}

Automaton::Automaton(const Automaton& base, const Tally& tally, std::int64_t& work) {
  std::set<char32_t> starts(base.class_starts_.begin(), base.class_starts_.end());
  for (const char32_t code : tally.characters) starts.insert({code, code + 1});
  class_starts_.assign(starts.begin(), starts.end());
  std::vector<int> base_classes;
  base_classes.reserve(class_starts_.size());
  for (const char32_t code : class_starts_) base_classes.push_back(base.class_of(code));

  // A state is a count and a state of the base, in one number.
  const std::int64_t base_states = std::ssize(base.distances_);
  std::vector<std::int64_t> states = {tally.start * base_states};
  std::unordered_map<std::int64_t, int> numbers = {{states[0], 0}};
  for (std::size_t i = 0; i < states.size(); ++i) {
    work -= std::ssize(class_starts_);
    if (work < 0) refuse("it is too intricate");
    const bool is_dead = states[i] == Tally::kNever;
    const std::int64_t count = states[i] / base_states;
    const auto from = static_cast<int>(states[i] % base_states);
    distances_.push_back(!is_dead && base.distance(from) == 0 && tally.is_final(count) ? 0 : kUnbounded);
    for (std::size_t kind = 0; kind < class_starts_.size(); ++kind) {
      const int to = is_dead ? 0 : base.next(from, base_classes[kind]);
      const bool goes_on = !is_dead && base.distance(to) != kUnbounded;
      const std::int64_t next_count = goes_on ? tally.next(count, class_starts_[kind]) : Tally::kNever;
      const std::int64_t state = next_count == Tally::kNever ? Tally::kNever : next_count * base_states + to;
      const auto [found, is_new] = numbers.try_emplace(state, states.size());
      if (is_new) states.push_back(state);
      next_.push_back(found->second);
    }
  }
  measure_distances();
}

int Automaton::class_of(char32_t code) const {
  return static_cast<int>(std::ranges::upper_bound(class_starts_, code) - class_starts_.begin()) - 1;
}

void Automaton::measure_distances() {
  std::vector<std::vector<int>> sources(distances_.size());
  for (std::size_t i = 0; i < next_.size(); ++i)
    sources[next_[i]].push_back(static_cast<int>(i / class_starts_.size()));
  std::deque<int> open;
  for (int state = 0; state < std::ssize(distances_); ++state) {
    if (distances_[state] == 0) open.push_back(state);
  }
  for (; !open.empty(); open.pop_front()) {
    for (const int source : sources[open.front()]) {
      if (distances_[source] != kUnbounded) continue;
      distances_[source] = distances_[open.front()] + 1;
      open.push_back(source);
    }
  }
}

}  // namespace foveal::schema
