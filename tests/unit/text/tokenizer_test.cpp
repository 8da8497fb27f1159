#include "text/tokenizer.h"

#include <gmock/gmock.h>

#include "base/json.h"
#include "support/refusal.h"
#include "support/temp_folder.h"
#include "text/detokenizer.h"

namespace foveal {
namespace {

using testing::ElementsAre;

constexpr std::string_view kTokenizerJson = R"({
  "added_tokens": [{"id": 10, "content": "<a>", "special": true}, {"id": 11, "content": "<b>", "special": false}],
  "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "use_regex": false},
  "model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "Ġ": 2, "<": 3, ">": 4, "aa": 5, "ab": 6, "Ġab": 7},
            "merges": ["a b", ["a", "a"], "Ġ ab"]}})";

class TokenizerTest : public testing::Test {
 protected:
  Tokenizer load(std::string_view patch = "{}") {
    Json file = parse_json(kTokenizerJson, "the tokenizer");
    file.merge_patch(parse_json(patch, "the patch"));
    folder.write("tokenizer.json", file.dump());
    return Tokenizer(folder.files());
  }

  TempFolder folder;
};

TEST_F(TokenizerTest, MergesByRankThenFromTheLeft) {
  EXPECT_THAT(load().encode("aab ab"), ElementsAre(0, 6, 7));
  EXPECT_THAT(load().encode("aaa"), ElementsAre(5, 0));
}

TEST_F(TokenizerTest, QuotingDisarmsOnlyControlTokens) {
  const Tokenizer tokenizer = load();
  EXPECT_THAT(tokenizer.encode("<a>" + tokenizer.quote("<a><b>") + "<a>"), ElementsAre(10, 3, 0, 4, 11, 10));
  EXPECT_THAT(tokenizer.encode(tokenizer.quote("<") + tokenizer.quote("a>")), ElementsAre(3, 0, 4));
  EXPECT_THAT(tokenizer.encode("a" + tokenizer.quote("b")), ElementsAre(6));
}

TEST_F(TokenizerTest, AnAnswerLosesItsControlTokensAndAnEchoKeepsThem) {
  const Tokenizer tokenizer = load();
  const std::vector<TokenId> tokens = {10, 7, 11};
  Detokenizer detokenizer(tokenizer);
  std::string answer;
  for (const TokenId token : tokens) answer += detokenizer.push(token);
  EXPECT_EQ(answer, " ab<b>");
  EXPECT_EQ(detokenize(tokens, tokenizer), "<a> ab<b>");
}

TEST_F(TokenizerTest, DescribesItsTokens) {
  const Tokenizer tokenizer = load();
  EXPECT_EQ(tokenizer.size(), 12);
  EXPECT_EQ(tokenizer.bytes(7), " ab");
  EXPECT_EQ(tokenizer.bytes(10), "<a>");
  for (const TokenId id : {-1, 8, 12}) EXPECT_EQ(tokenizer.bytes(id), "");
  EXPECT_TRUE(tokenizer.is_control(10));
  EXPECT_FALSE(tokenizer.is_control(11));
  EXPECT_EQ(tokenizer.find_added("<b>"), 11);
  EXPECT_EQ(tokenizer.find_added("ab"), std::nullopt);
}

TEST_F(TokenizerTest, RefusesTextThatIsNotUtf8) {
  EXPECT_THAT([&] { load().quote("ab\xFF"); }, Refuses("0xFF at offset 2"));
  EXPECT_THAT([&] { load().encode("a\xE6\x97"); }, Refuses("0xE6 at offset 1"));
}

TEST_F(TokenizerTest, RefusesByNameWhatItCannotFollow) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"model": {"type": "Unigram", "vocab": [["a", -1.5]]}})", "Unigram"},
      {R"({"model": {"byte_fallback": true}})", "SentencePiece"},
      {R"({"model": {"dropout": 0.1}})", "dropout"},
      {R"({"normalizer": {"type": "NFKC"}})", "NFKC"},
      {R"({"pre_tokenizer": {"type": "Metaspace"}})", "Metaspace"},
      {R"({"pre_tokenizer": null})", "ByteLevel"},
      {R"({"pre_tokenizer": {"add_prefix_space": true}})", "add_prefix_space"},
      {R"({"pre_tokenizer": {"type": "Split", "behavior": "Removed"}})", "Removed"},
      {R"({"pre_tokenizer": {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": "("}}})", "Split pattern"},
      {R"({"post_processor": {"type": "TemplateProcessing", "single": [{}, {}]}})", "drops or repeats"},
      {R"({"added_tokens": [{"id": 9, "content": "x", "single_word": true}]})", "single_word"},
      {R"({"added_tokens": [{"id": 9}]})", "content"},
      {R"({"added_tokens": [{"id": 4000000000, "content": "x"}]})", "4000000000"},
      {R"({"model": {"vocab": {"a": -1}}})", "id is -1"},
      {R"({"model": {"vocab": {"a": {}}}})", "id is {}"},
      {R"({"model": {"vocab": null}})", "no tokens"},
      {R"({"model": {"merges": ["b b"]}})", "\"bb\""},
      {R"({"model": {"merges": ["ab"]}})", "merge 1 is not a pair"},
      {R"({"model": {"merges": [["a", "b", "a"]]}})", "merge 1 is not a pair"},
      {R"({"model": {"merges": ["a b", ["a"]]}})", "merge 2 is not a pair"},
      {R"({"model": {"merges": [["a", 1]]}})", "merge 1 is not a pair"},
      {R"({"model": {"vocab": {"a": 1.5}}})", "id is 1.5"},
  };
  for (const auto& each : cases) EXPECT_THAT([&] { load(each.first); }, Refuses(each.second)) << each.first;
}

TEST_F(TokenizerTest, RefusesMissingAndDamagedFiles) {
  const auto open = [&] { const Tokenizer tokenizer(folder.files()); };
  EXPECT_THAT(open, Refuses("neither tokenizer.json nor vocab.json"));
  folder.write("tokenizer.model", "");
  EXPECT_THAT(open, Refuses("SentencePiece"));
  for (std::size_t size = 0; size < kTokenizerJson.size(); ++size) {
    folder.write("tokenizer.json", kTokenizerJson.substr(0, size));
    EXPECT_THAT(open, Refuses("tokenizer.json")) << size;
  }
  folder.write("tokenizer.json", std::string(kTokenizerJson) + "}");
  EXPECT_THAT(open, Refuses("not valid JSON"));
  folder.write("tokenizer.json", "{\"a\": " + std::string(100'000, '[') + std::string(100'000, ']') + "}");
  EXPECT_THAT(open, Refuses("nests deeper"));
}

TEST_F(TokenizerTest, ReadsJsonHoweverItIsSpelt) {
  Json file = parse_json(kTokenizerJson, "the tokenizer");
  file["model"]["vocab"].update(Json{{"\"", 12}, {"\\", 13}, {"\"\\", 14}, {"]", 15}});
  file["model"]["merges"].push_back(Json::array({"\"", "\\"}));
  file["model"]["notes"] = {{"vocab", {{"]}\"", 1}}}};
  const std::string escaped = file.dump(1, '\t', true);
  for (const std::string& text : {file.dump(), escaped, "\uFEFF\r\n" + file.dump(2) + "\r\n"}) {
    folder.write("tokenizer.json", text);
    EXPECT_THAT(Tokenizer(folder.files()).encode(" ab\"\\]<a>"), ElementsAre(7, 14, 15, 10)) << text;
  }
}

TEST_F(TokenizerTest, ReadsMergesSavedOnWindows) {
  folder.write("tokenizer_config.json", R"({"tokenizer_class": "Qwen2Tokenizer"})");
  folder.write("vocab.json", R"({"a": 0, "b": 1, "ab": 2})");
  folder.write("merges.txt", "\xEF\xBB\xBF#version: 0.2\r\na b\r\n\r\n");
  EXPECT_THAT(Tokenizer(folder.files()).encode("aab"), ElementsAre(0, 2));
}

}  // namespace
}  // namespace foveal
