#include "text/schema/pattern.h"

#include <algorithm>
#include <charconv>
#include <functional>
#include <optional>

#include "base/error.h"
#include "text/utf8.h"

namespace foveal::schema {
namespace {

constexpr int kMostPatternBytes = 4096;
constexpr int kMostPatternSteps = 50'000;
constexpr int kMostGroupDepth = 50;
constexpr int kNoUpperCount = -1;

using CharacterSet = std::vector<CharacterRange>;

/// Adds a part of a pattern in front of the node `next`, and gives its first node. A repeat calls it many times.
using Part = std::function<int(int next)>;

CharacterSet complement(CharacterSet set) {
  std::ranges::sort(set, {}, &CharacterRange::first);
  CharacterSet rest;
  char32_t from = 0;
  for (const auto [first, last] : set) {
    if (first > from) rest.push_back({from, first - 1});
    from = std::max<char32_t>(from, last + 1);
  }
  if (from <= kLastCharacter) rest.push_back({from, kLastCharacter});
  return rest;
}

std::optional<CharacterSet> named_set(char letter) {
  if (letter == 'd') return {{{'0', '9'}}};
  if (letter == 'w') return {{{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}}};
  if (letter == 's') {  // Without U+FEFF, which Python's validators do not take for white space.
    return {{{'\t', '\r'},
             {' ', ' '},
             {0xA0, 0xA0},
             {0x1680, 0x1680},
             {0x2000, 0x200A},
             {0x2028, 0x2029},
             {0x202F, 0x202F},
             {0x205F, 0x205F},
             {0x3000, 0x3000}}};
  }
  if (letter != 'D' && letter != 'W' && letter != 'S') return {};
  return complement(named_set(static_cast<char>(letter - 'A' + 'a')).value_or(CharacterSet()));
}

class PatternReader {
 public:
  PatternReader(std::string_view pattern, PatternGraph& graph) : rest_(pattern), graph_(graph) {}

  int read() {
    if (std::ssize(rest_) > kMostPatternBytes) refuse("it is longer than the limit of {} bytes", kMostPatternBytes);
    const Part whole = alternatives(0);
    if (!rest_.empty()) refuse("it has a ')' that closes nothing");
    const Part anything = repeat(one_of(complement({})), 0, kNoUpperCount);
    return anything(whole(has_end_ ? node(PatternGraph::kAtEnd, 0) : 0));
  }

 private:
  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  char32_t take_character() {
    if (rest_.empty()) refuse("it ends inside a class or an escape");
    const Utf8Character character = first_character(rest_);
    rest_.remove_prefix(character.size);
    return character.code;
  }

  void count_step() {
    if (++steps_ > kMostPatternSteps) refuse("its repeats make it too large");
  }

  int node(PatternGraph::Kind kind, int next, int other = 0) {
    count_step();
    graph_.nodes.push_back({kind, next, other});
    return static_cast<int>(graph_.nodes.size()) - 1;
  }

  Part one_of(CharacterSet set) {
    graph_.sets.push_back(std::move(set));
    return [this, set = static_cast<int>(graph_.sets.size()) - 1](int next) {
      return node(PatternGraph::kCharacter, next, set);
    };
  }

  Part alternatives(int depth) {
    if (depth > kMostGroupDepth) refuse("its groups nest deeper than the limit of {}", kMostGroupDepth);
    std::vector<std::vector<Part>> ways(1);
    while (!rest_.empty() && !rest_.starts_with(')')) {
      take("|") ? void(ways.emplace_back()) : ways.back().push_back(quantified(atom(depth)));
    }
    return [this, ways = std::move(ways)](int next) {
      std::optional<int> any;
      for (const std::vector<Part>& way : ways) {
        int first = next;
        for (auto part = way.rbegin(); part != way.rend(); ++part) first = (*part)(first);
        any = any ? node(PatternGraph::kEither, first, *any) : first;
      }
      return any.value_or(next);
    };
  }

  Part atom(int depth) {
    if (take("^") || take("\\A")) return [this](int next) { return node(PatternGraph::kAtStart, next); };
    if (take("$") || take("\\Z") || take("\\z")) {
      has_end_ = true;
      return [this](int next) { return node(PatternGraph::kAtEnd, next); };
    }
    if (take("(")) return group(depth);
    if (take("[")) return one_of(character_class());
    if (take(".")) return one_of(complement({{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}}));
    if (take("*") || take("+") || take("?")) refuse("it has a repeat of nothing");
    return one_of(member());
  }

  Part group(int depth) {
    if (take("?<=") || take("?<!")) refuse("it looks behind");
    const bool is_positive = take("?=");
    const bool looks_ahead = is_positive || take("?!");
    if (!looks_ahead && (take("?<") || take("?P<"))) {
      while (take_character() != '>') continue;
    } else if (!looks_ahead && !take("?:") && take("?")) {
      refuse("it has flags, or a kind of group that is not supported");
    }
    const bool had_end = has_end_;
    Part inner = alternatives(depth + 1);
    if (!take(")")) refuse("it has a '(' that is not closed");
    if (!looks_ahead) return inner;
    has_end_ = had_end;
    return [this, inner = std::move(inner), is_positive](int next) {
      return node(is_positive ? PatternGraph::kAhead : PatternGraph::kNotAhead, next, inner(0));
    };
  }

  CharacterSet character_class() {
    const bool is_negated = take("^");
    CharacterSet set;
    while (!take("]")) {
      // ECMA-262 and Pydantic read these differently.
      if (rest_.starts_with("[:") && rest_.substr(2, rest_.find(']') - 2).ends_with(':'))
        refuse("it has a class such as [:alpha:], which is not supported");
      CharacterSet more = member();
      if (is_single(more) && !rest_.starts_with("-]") && take("-")) {
        const CharacterSet last = member();
        if (!is_single(last) || last[0].first < more[0].first) refuse("it has a range whose ends are out of order");
        more[0].last = last[0].first;
      }
      set.insert(set.end(), more.begin(), more.end());
    }
    return is_negated ? complement(set) : set;
  }

  static bool is_single(const CharacterSet& set) { return set.size() == 1 && set[0].first == set[0].last; }

  /// A character or an escape.
  CharacterSet member() {
    char32_t code = take_character();
    if (code != '\\') return {{code, code}};
    code = take_character();
    if (code >= 0x80 || std::isalnum(static_cast<int>(code)) == 0) return {{code, code}};
    const auto letter = static_cast<char>(code);
    if (std::optional<CharacterSet> set = named_set(letter)) return *std::move(set);
    if (const std::size_t control = std::string_view("tnvfr").find(letter); control != std::string_view::npos) {
      code = '\t' + control;
    } else if (letter == 'x' || letter == 'u') {
      code = hexadecimal(letter == 'x' ? 2 : 4);
    } else {
      refuse("it has \\{}, which is not supported", letter);
    }
    return {{code, code}};
  }

  char32_t hexadecimal(std::size_t digits) {
    const std::string_view text = rest_.substr(0, digits);
    unsigned code = 0;
    const char* end = std::from_chars(text.begin(), text.end(), code, 16).ptr;
    if (text.size() < digits || end != text.end()) refuse("it has an escape without its {} digits", digits);
    rest_.remove_prefix(digits);
    return code;
  }

  std::optional<int> count() {
    unsigned value = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error == std::errc::invalid_argument) return {};
    if (error != std::errc() || value > kMostPatternSteps) refuse("its repeats make it too large");
    rest_ = {end, rest_.end()};
    return static_cast<int>(value);
  }

  /// A brace that starts no count is a character.
  std::optional<std::pair<int, int>> quantifier() {
    if (take("*")) return {{0, kNoUpperCount}};
    if (take("+")) return {{1, kNoUpperCount}};
    if (take("?")) return {{0, 1}};
    const std::string_view before = rest_;
    // Python reads this as a repeat, and ECMA-262 as text.
    if (take("{,") && count() && take("}")) refuse("it has a repeat such as {{,3}}; write {{0,3}}");
    rest_ = before;
    if (const std::optional<int> least = take("{") ? count() : std::nullopt) {
      const int most = take(",") ? count().value_or(kNoUpperCount) : *least;
      if (most != kNoUpperCount && most < *least) refuse("it has a repeat whose counts are out of order");
      if (take("}")) return {{*least, most}};
    }
    rest_ = before;
    return {};
  }

  Part quantified(Part part) {
    const auto counts = quantifier();
    if (!counts) return part;
    take("?");  // A lazy repeat matches the same texts.
    return repeat(std::move(part), counts->first, counts->second);
  }

  Part repeat(Part part, int least, int most) {
    return [this, part = std::move(part), least, most](int next) {
      int first = next;
      if (most == kNoUpperCount) {
        first = node(PatternGraph::kEither, next);
        const int body = part(first);
        graph_.nodes[first].other = body;
      }
      for (int i = least; i < most; ++i) first = node(PatternGraph::kEither, next, part(first));
      for (int i = 0; i < least; ++i, count_step()) first = part(first);
      return first;
    };
  }

  std::string_view rest_;
  PatternGraph& graph_;
  bool has_end_ = false;
  int steps_ = 0;
};

}  // namespace

int PatternGraph::add(std::string_view pattern) { return PatternReader(pattern, *this).read(); }

}  // namespace foveal::schema
