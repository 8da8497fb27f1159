#include <gmock/gmock.h>

#include "support/refusal.h"
#include "support/temp_folder.h"
#include "text/chat_template.h"
#include "text/jinja/render.h"

namespace foveal {
namespace {

auto rendering(std::string source) {
  return [source = std::move(source)] { return jinja::render(source, "t.jinja", Json::object()); };
}

std::string repeated(std::string_view text, int count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

/// Replaces `ns.x` with `next`, `count` times over.
std::string iterated(const std::string& first, const std::string& next, int count) {
  return "{% set ns = namespace(x=" + first + ") %}{% for i in range(" + std::to_string(count) +
         ") %}{% set ns.x = " + next + " %}{% endfor %}";
}

TEST(Jinja, ErrorsNameTheThingAndItsLine) {
  EXPECT_THAT(rendering("a\r\n{{ 1 | wibble }}"), Refuses("t.jinja, line 2: the filter 'wibble'"));
  EXPECT_THAT(rendering("{# \n #}\n{{ 1 is wobbly }}"), Refuses("line 3: the test 'wobbly'"));
  EXPECT_THAT(rendering("\n\n\n{% include 'x' %}"), Refuses("line 4: the tag 'include'"));
  EXPECT_THAT(rendering("{{ 'a' +\n message.role }}"), Refuses("line 2: 'message' is undefined"));
  EXPECT_THAT(rendering("{% if 1 %}"), Refuses("'endif'"));
  EXPECT_THAT(rendering("caf\xE9"), Refuses("t.jinja is not UTF-8"));
}

TEST(Jinja, ARaisedMessageIsOneLine) {
  EXPECT_THAT(rendering("{{ raise_exception('roles\\nmust alternate') }}"), Refuses("roles must alternate"));
}

TEST(Jinja, LimitsNesting) {
  for (const std::string& source : {
           "{{ " + repeated("(", 20'000) + repeated(")", 20'000) + " }}",
           "{{ " + repeated("[", 20'000) + repeated("]", 20'000) + " }}",
           "{{ " + repeated("not ", 20'000) + "1 }}",
           "{{ " + repeated("-", 20'000) + "1 }}",
           "{{ 1" + repeated("+1", 20'000) + " }}",
           "{{ 1" + repeated(" if 1 else 1", 20'000) + " }}",
           repeated("{% if 1 %}", 20'000),
           std::string("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}"),
           std::string("{% macro f(a=f()) %}{% endmacro %}{{ f() }}"),
           iterated("1", "[ns.x]", 20'000),
           iterated("1", "{1: ns.x}.get", 20'000),
       }) {
    EXPECT_THAT(rendering(source), Refuses("nests deeper")) << source.substr(0, 60);
  }
}

TEST(Jinja, LimitsMemory) {
  EXPECT_THAT(rendering("{{ 'a' * 1000 * 10 ** 15 }}"), Refuses("memory"));
  EXPECT_THAT(rendering("{{ [1] * 1000 * 10 ** 15 }}"), Refuses("memory"));
  EXPECT_THAT(rendering(iterated("'a'", "ns.x ~ ns.x", 99)), Refuses("memory"));
  EXPECT_THAT(rendering("{% set s = 'a' * 99999 %}{% for i in range(99999) %}{{ s }}{% endfor %}"), Refuses("memory"));
}

TEST(Jinja, LimitsWork) {
  EXPECT_THAT(rendering("{% set s = 'a' * 99999 %}{% for i in range(99999) %}{{ s == s }}{% endfor %}"),
              Refuses("steps"));
  EXPECT_THAT(rendering(iterated("1", "[ns.x, ns.x]", 99) + "{{ ns.x == ns.x }}"), Refuses("steps"));
}

TEST(Jinja, RefusesIntegersThatOverflow) {
  EXPECT_THAT(rendering("{{ 2 ** 63 }}"), Refuses("64 bits"));
  EXPECT_THAT(rendering("{{ (-9223372036854775807 - 1) // -1 }}"), Refuses("64 bits"));
  EXPECT_THAT(rendering("{{ 1e30 | int }}"), Refuses("64-bit"));
}

TEST(Jinja, LimitsGrowWithTheInput) {
  const std::string text(40 << 20, 'a');
  EXPECT_EQ(jinja::render("{{ '>' + text }}", "t.jinja", {{"text", text}}).size(), text.size() + 1);
}

std::string render_in(const TempFolder& folder, const Json& variables = Json::object()) {
  const std::optional<ChatTemplate> found = ChatTemplate::load(folder.files());
  return found ? found->render(variables) : "no template";
}

TEST(ChatTemplate, ABaseModelHasNone) {
  const TempFolder folder;
  folder.write("tokenizer_config.json", R"({"chat_template": null})");
  EXPECT_FALSE(ChatTemplate::load(folder.files()));
}

TEST(ChatTemplate, ReadsAFileSavedOnWindows) {
  const TempFolder folder;
  folder.write("tokenizer_config.json", R"({"eos_token": {"content": "<end>"}})");
  folder.write("chat_template.jinja", "\xEF\xBB\xBF{% if x %}\r\n{{ x }}\r\n{% endif %}\r\n{{ eos_token }}\r\n");
  EXPECT_EQ(render_in(folder, {{"x", "hi"}}), "hi\n<end>");
}

TEST(ChatTemplate, AFaultyOneStillLoads) {
  const TempFolder folder;
  folder.write("chat_template.jinja", "{% if");
  EXPECT_TRUE(ChatTemplate::load(folder.files()));
  EXPECT_THAT([&] { render_in(folder); }, Refuses("chat_template.jinja, line 1"));
}

TEST(ChatTemplate, RefusesAFieldWithNoUsableTemplate) {
  const TempFolder folder;
  folder.write("tokenizer_config.json", R"({"chat_template": [{"name": "rag", "template": "x"}]})");
  EXPECT_THAT([&] { render_in(folder); }, Refuses("none is named \"default\""));
  folder.write("tokenizer_config.json", R"({"chat_template": 7})");
  EXPECT_THAT([&] { render_in(folder); }, Refuses("\"chat_template\" is 7"));
}

}  // namespace
}  // namespace foveal
