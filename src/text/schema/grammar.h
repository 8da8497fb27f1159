#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "text/schema/automaton.h"

namespace foveal::schema {

using RuleId = int;

/// A text, and what follows it.
struct Word {
  std::string bytes;
  RuleId then = 0;
  int place = 0;  ///< In the list that it came from.
};

/// Sorts them by their bytes, and drops those that come twice.
void sort_words(std::vector<Word>& words);

struct Rule {
  enum Kind {
    kLiteral,
    kSequence,
    kChoice,
    kRepeat,    ///< Of its first part, with the second between.
    kBare,      ///< The automaton's text as it is, which must be ASCII.
    kQuoted,    ///< The automaton's text, as the inside of a JSON string.
    kVerbatim,  ///< The automaton's text as it is, in UTF-8.
    kWords,     ///< One of the words from place `least` on. It is possible if one of its parts is.
    kSet,       ///< JSON values of its only part, which all differ, with commas between.
  };

  Kind kind;
  std::string bytes;
  std::vector<RuleId> parts;
  int least = 0;
  int most = kUnbounded;  ///< Repeats, or characters.
  std::shared_ptr<const Automaton> automaton;
  std::shared_ptr<const std::vector<Word>> words;  ///< Sorted, so that those with the same start are neighbours.
};

/// The texts that an answer may be. No rule may reach itself without reading a byte, or repeat what can be empty.
class Grammar {
 public:
  RuleId literal(std::string bytes);
  RuleId sequence(std::vector<RuleId> parts) { return add({.kind = Rule::kSequence, .parts = std::move(parts)}); }
  RuleId choice(std::vector<RuleId> parts) { return add({.kind = Rule::kChoice, .parts = std::move(parts)}); }
  RuleId optional(RuleId rule) { return choice({rule, sequence({})}); }
  RuleId repeat(RuleId item, RuleId separator, int least, int most);
  /// `least` is from 1 up, and `item` must have as many values. Equal ones must have the same `CanonicalText`.
  RuleId set(RuleId item, int least, int most) {
    return add({.kind = Rule::kSet, .parts = {item}, .least = least, .most = most});
  }
  RuleId text(Rule::Kind kind, const std::vector<std::string>& patterns, int least, int most);
  /// Those texts of the rule `numbers` that `multiples_of` takes.
  RuleId multiples(RuleId numbers, const std::string& step);

  /// As a choice among the words, but a matcher follows it as one way, however many they are. `words` may be filled
  /// later.
  RuleId words(std::shared_ptr<const std::vector<Word>> words, int first_place, std::vector<RuleId> parts) {
    return add({.kind = Rule::kWords, .parts = std::move(parts), .least = first_place, .words = std::move(words)});
  }

  /// So that a rule can be used before its parts exist.
  void add_way(RuleId choice, RuleId way) { rules_[choice].parts.push_back(way); }

  const Rule& operator[](RuleId rule) const { return rules_[rule]; }

  /// Whether any text follows the rule. A matcher that takes only such rules is never stuck.
  bool is_possible(RuleId rule) const { return possible_[rule]; }
  /// Makes `is_possible` true to the rules as they are now.
  void find_possible();

  /// Refuses the grammar once building it has taken too many steps.
  void spend(std::int64_t steps);

 private:
  RuleId add(Rule rule);
  int parts_needed(const Rule& rule) const;

  std::vector<Rule> rules_;
  std::vector<bool> possible_;
  std::map<std::string, RuleId> literals_;
  std::map<std::pair<std::vector<std::string>, int>, std::shared_ptr<const Automaton>> automata_;
  std::map<std::pair<const Automaton*, std::string>, std::shared_ptr<const Automaton>> multiples_;
  std::int64_t work_ = 20'000'000;
};

}  // namespace foveal::schema
