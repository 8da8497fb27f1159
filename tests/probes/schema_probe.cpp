// Reads a JSON list of cases from stdin, each a `schema` with `texts`. Prints a line for each: whether the grammar
// takes each text, and some texts that it writes when every byte is drawn at random. With `xml`, the texts
// are the parameters of a call in that form, and what it writes is given as the arguments that are read from them.

#include <iostream>
#include <optional>
#include <random>

#include "base/error.h"
#include "base/json.h"
#include "text/schema/compile.h"
#include "text/schema/matcher.h"
#include "text/xml_call.h"
#include "text/xml_call_grammar.h"

namespace {

using foveal::Json;
using foveal::schema::Matcher;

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
    for (int byte = 0; byte < 256; ++byte)
      ways[matcher.next(state, static_cast<unsigned char>(byte))] += static_cast<char>(byte);
    ways.erase(Matcher::kStuck);
    if (ways.empty()) return "stuck after " + text;
    const auto& [next, bytes] = *std::next(ways.begin(), static_cast<int>(random() % ways.size()));
    text += bytes[random() % bytes.size()];
    state = next;
  }
  return text;
}

std::string arguments_of(const std::string& parameters, const Json& schema) {
  const std::vector<foveal::Tool> tools = {{.name = "f", .parameters = schema.dump()}};
  const auto call = foveal::xml_call::parse("\n<function=f>" + parameters + "\n</function>\n", tools);
  return call ? call->arguments : "malformed: " + parameters;
}

Json examine(const Json& test) {
  foveal::schema::Grammar grammar;
  const bool is_xml = test.value("xml", false);
  const foveal::schema::RuleId rule = is_xml ? foveal::xml_call::parameters_of(test["schema"], "</tool_call>", grammar)
                                             : foveal::schema::compile(test["schema"], grammar);
  Matcher matcher(grammar);
  Json report = {{"takes", Json::array()}};
  for (const Json& text : test["texts"]) {
    report["takes"].push_back(matcher.may_end(matcher.next(matcher.start(rule), text.get<std::string>())));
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
