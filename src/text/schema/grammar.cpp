#include "text/schema/grammar.h"

#include <algorithm>

#include "base/error.h"
#include "text/schema/multiples.h"

namespace foveal::schema {

void sort_words(std::vector<Word>& words) {
  std::ranges::sort(words, {}, &Word::bytes);
  words.erase(std::ranges::unique(words, {}, &Word::bytes).begin(), words.end());
}

RuleId Grammar::add(Rule rule) {
  constexpr int kStepsOfARule = 50;
  spend(kStepsOfARule);
  rules_.push_back(std::move(rule));
  possible_.push_back(parts_needed(rules_.back()) <=
                      std::ranges::count_if(rules_.back().parts, [&](RuleId part) { return is_possible(part); }));
  return static_cast<RuleId>(rules_.size()) - 1;
}

void Grammar::spend(std::int64_t steps) {
  work_ -= steps;
  if (work_ < 0) refuse("the schema is too large or intricate; simplify it");
}

RuleId Grammar::literal(std::string bytes) {
  invariant(!bytes.empty());
  if (const auto found = literals_.find(bytes); found != literals_.end()) return found->second;
  const RuleId rule = add({.kind = Rule::kLiteral, .bytes = bytes});
  return literals_[std::move(bytes)] = rule;
}

RuleId Grammar::repeat(RuleId item, RuleId separator, int least, int most) {
  return add({.kind = Rule::kRepeat, .parts = {item, separator}, .least = least, .most = most});
}

RuleId Grammar::text(Rule::Kind kind, const std::vector<std::string>& patterns, int least, int most) {
  constexpr int kLongestMinimum = 100'000;
  if (least > kLongestMinimum) refuse("minLength is past the limit of {}", kLongestMinimum);
  std::shared_ptr<const Automaton>& any_length = automata_[{patterns, 0}];
  if (!any_length) any_length = std::make_shared<const Automaton>(patterns, work_);
  std::shared_ptr<const Automaton>& automaton = automata_[{patterns, least}];
  if (!automaton) {
    const Tally owed = {.start = least,
                        .next = [](std::int64_t count, char32_t) { return std::max<std::int64_t>(0, count - 1); },
                        .is_final = [](std::int64_t count) { return count == 0; }};
    automaton = std::make_shared<const Automaton>(*any_length, owed, work_);
  }
  return add({.kind = kind, .most = most, .automaton = automaton});
}

RuleId Grammar::multiples(RuleId numbers, const std::string& step) {
  const Automaton& base = *rules_[numbers].automaton;
  std::shared_ptr<const Automaton>& automaton = multiples_[{&base, step}];
  if (!automaton) automaton = std::make_shared<const Automaton>(base, multiples_of(step), work_);
  return add({.kind = Rule::kBare, .automaton = automaton});
}

/// How many of its parts must be possible for the rule to be. More than it has, if nothing would do.
int Grammar::parts_needed(const Rule& rule) const {
  switch (rule.kind) {
    case Rule::kLiteral:
    case Rule::kSequence:
      return static_cast<int>(rule.parts.size());
    case Rule::kChoice:
    case Rule::kWords:
      return 1;
    case Rule::kRepeat:
      return rule.least > rule.most ? 3 : rule.least > 0 ? 2 : 0;
    case Rule::kSet:
      return rule.least > rule.most ? 2 : 1;
    default:
      const int shortest = rule.automaton->distance(0);
      return shortest == kUnbounded || shortest > rule.most ? 1 : 0;
  }
}

void Grammar::find_possible() {
  std::vector<std::vector<RuleId>> users(rules_.size());
  std::vector<int> missing;
  std::vector<RuleId> found;
  for (RuleId rule = 0; rule < std::ssize(rules_); ++rule) {
    for (const RuleId part : rules_[rule].parts) users[part].push_back(rule);
    if (missing.emplace_back(parts_needed(rules_[rule])) == 0) found.push_back(rule);
  }
  for (std::size_t i = 0; i < found.size(); ++i) {
    possible_[found[i]] = true;
    for (const RuleId user : users[found[i]]) {
      if (--missing[user] == 0) found.push_back(user);
    }
  }
  spend(std::ssize(rules_));
}

}  // namespace foveal::schema
