// Reads a JSON list of cases from stdin, each a `schema` with `texts`. Prints a line for each: whether the grammar
// takes each text, and some texts that it writes when every byte is drawn at random. With `xml`, the texts
// are the parameters of a call in that form, and what it writes is given as the arguments that are read from them.
// A case may have a `pattern` of plain text in place of its schema. With the folder of a `tokenizer`, the texts are
// written token by token, as the engine does it.

#include <iostream>
#include <optional>
#include <random>

#include "base/error.h"
#include "base/json.h"
#include "platform/folder_files.h"
#include "text/schema/compile.h"
#include "text/schema/matcher.h"
#include "text/schema/text_pattern.h"
#include "text/schema/token_index.h"
#include "text/xml_call.h"
#include "text/xml_call_grammar.h"

namespace {

using foveal::Json;
using foveal::schema::Grammar;
using foveal::schema::Matcher;
using foveal::schema::RuleId;

constexpr int kWalks = 20;
constexpr std::size_t kLongestWalk = 600;

/// Draws among the states that can come next, and then among the bytes that lead there. A recursive schema can grow
/// for ever, so a long text is given up.
std::optional<std::string> walk(Matcher& matcher, Matcher::State state, std::mt19937& random) {
  std::string text;
  while (!matcher.must_end(state) && !(matcher.may_end(state) && random() % 6 == 0)) {
    if (text.size() > kLongestWalk) return {};
    matcher.renew_work();
    std::map<Matcher::State, std::string> ways;
    const Matcher::State preview = matcher.preview(state);
    for (int byte = 0; byte < 256; ++byte) {
      const Matcher::State next = matcher.next(preview, byte);
      ways[next == Matcher::kUnsure ? matcher.next(state, byte) : next] += static_cast<char>(byte);
    }
    ways.erase(Matcher::kStuck);
    if (ways.empty()) return "stuck after " + text;
    const std::string& bytes = std::next(ways.begin(), static_cast<int>(random() % ways.size()))->second;
    text += bytes[random() % bytes.size()];
    state = matcher.next(state, text.back());
  }
  return text;
}

/// One matcher forgets its states at every token and gives the mask. Another forgets nothing, and reads each token
/// alone.
Json write_tokens(const Grammar& grammar, RuleId rule, const std::string& folder) {
  const foveal::Tokenizer tokenizer((foveal::FolderFiles(folder)));
  const foveal::schema::TokenIndex index(tokenizer, tokenizer.size());
  Matcher masking(grammar);
  Matcher exact(grammar);
  std::mt19937 random(1);
  Json report;
  int most_states = 0;
  for (int i = 0; i < kWalks; ++i) {
    std::string text;
    for (Matcher::State state = masking.start(rule); !masking.may_end(state) && text.size() <= kLongestWalk;) {
      state = masking.forget_all_but(state);
      const std::vector<bool> mask = index.allowed(masking, state);
      most_states = std::max(most_states, masking.states());
      exact.renew_work();
      const Matcher::State so_far = exact.next(exact.start(rule), text);
      std::vector<std::string_view> allowed;
      for (foveal::TokenId id = 0; id < tokenizer.size(); ++id) {
        if (mask[id] != (exact.next(so_far, tokenizer.bytes(id)) != Matcher::kStuck))
          foveal::fail("the mask is wrong about {} after {}", tokenizer.bytes(id), text);
        if (mask[id]) allowed.push_back(tokenizer.bytes(id));
      }
      if (allowed.empty()) foveal::fail("stuck after {}", text);
      const std::string_view token = allowed[random() % allowed.size()];
      text += token;
      state = masking.next(state, token);
      if (masking.may_end(state)) report["writes"].push_back(text);
    }
  }
  report["most_states"] = most_states;
  return report;
}

std::string arguments_of(const std::string& parameters, const Json& schema) {
  const std::vector<foveal::Tool> tools = {{.name = "f", .parameters = schema.dump()}};
  const auto call = foveal::xml_call::parse("\n<function=f>" + parameters + "\n</function>\n", tools);
  return call ? call->arguments : "malformed: " + parameters;
}

RuleId rule_of(const Json& test, Grammar& grammar) {
  if (test.contains("pattern")) return foveal::schema::compile_pattern(test["pattern"].get<std::string>(), grammar);
  return test.value("xml", false) ? foveal::xml_call::parameters_of(test["schema"], "</tool_call>", grammar)
                                  : foveal::schema::compile(test["schema"], grammar);
}

Json examine(const Json& test) {
  Grammar grammar;
  const bool is_xml = test.value("xml", false);
  const RuleId rule = rule_of(test, grammar);
  if (test.contains("tokenizer")) return write_tokens(grammar, rule, test["tokenizer"]);
  Matcher matcher(grammar);
  Json report = {{"takes", Json::array()}};
  for (const Json& text : test["texts"]) {
    matcher.renew_work();
    report["takes"].push_back(matcher.may_end(matcher.next(matcher.start(rule), text.get<std::string>())));
    if (is_xml) report["reads"].push_back(arguments_of(text, test["schema"]));
  }
  std::mt19937 random(1);
  for (int i = 0; i < kWalks; ++i) {
    if (const auto text = walk(matcher, matcher.start(rule), random)) {
      report["writes"].push_back(is_xml ? arguments_of(*text, test["schema"]) : *text);
    }
  }
  return report;
}

}  // namespace

int main() try {
  for (const Json& test : Json::parse(std::cin)) {
    try {
      std::cout << examine(test).dump() << '\n';
    } catch (const foveal::InputError& error) {
      std::cout << Json{{"refusal", error.what()}}.dump() << '\n';
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
