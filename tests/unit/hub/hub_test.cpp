#include <gmock/gmock.h>

#include "hub/cache.h"
#include "hub/checksum.h"
#include "hub/gguf_choices.h"
#include "hub/names.h"
#include "support/refusal.h"
#include "support/temp_folder.h"

namespace foveal {
namespace {

TEST(ModelId, SplitsTheRepositoryFromTheRevision) {
  const ModelId plain = ModelId::parse("Qwen/Qwen3-0.6B").value_or(ModelId());
  EXPECT_EQ(plain.repo, "Qwen/Qwen3-0.6B");
  EXPECT_EQ(plain.revision, "main");
  const ModelId pull_request = ModelId::parse("a/b@refs/pr/7").value_or(ModelId());
  EXPECT_EQ(pull_request.repo, "a/b");
  EXPECT_EQ(pull_request.revision, "refs/pr/7");
}

TEST(ModelId, TakesATagBeforeOrAfterTheRevision) {
  for (const char* text : {"a/b:Q4_K_M@v2", "a/b@v2:Q4_K_M", "hf.co/a/b:Q4_K_M@v2", "huggingface.co/a/b@v2:Q4_K_M"}) {
    EXPECT_EQ(ModelId::parse(text).value_or(ModelId()).text(), "a/b:Q4_K_M@v2");
  }
  EXPECT_EQ(ModelId::parse("hf.co/a/b:latest").value_or(ModelId()).text(), "a/b");
  EXPECT_EQ(ModelId::parse("hf.co/b").value_or(ModelId()).repo, "hf.co/b");
}

TEST(ShortNames, MeanAGgufModelOnlyIfNoOtherFits) {
  const std::vector<std::string> ids = {"a/M-2B", "b/M-2B-GGUF:Q8_0", "b/M-2B-GGUF:F16", "/x/N-00001-of-00002.gguf"};
  const auto meant = [&](const char* name) { return ids_meant_by(name, ids, NameMatch::kStart); };
  EXPECT_EQ(meant("m"), std::vector{ids[0]});
  EXPECT_EQ(meant("m:q8_0"), std::vector{ids[1]});
  EXPECT_EQ(meant("hf.co/b/m-2b-gguf:f16"), std::vector{ids[2]});
  EXPECT_EQ(meant("b/M-2B-GGUF"), (std::vector{ids[1], ids[2]}));
  EXPECT_EQ(meant("n"), std::vector{ids[3]});
  EXPECT_TRUE(meant("m:q8").empty());
}

TEST(GgufChoices, ATagMeansOnlyItsOwnFile) {
  const std::vector<GgufChoice> choices = gguf_choices(
      {"m-Q4_K_M.gguf", "m-UD-Q4_K_M.gguf", "m-UD-Q4_K_XL.gguf", "m-Q4_0_4_4.gguf", "m-BF16.gguf", "mmproj-F16.gguf",
       "Q5_K_M/model.gguf", "m.q6_k.GGUF", "m-mtp-Q6_K.gguf", "m-Compact.gguf", "m-I-Compact.gguf", "imatrix.gguf",
       "../m-Q2_K.gguf", "Q8_0/m-Q8_0-00001-of-00002.gguf", "Q8_0/m-Q8_0-00002-of-00002.gguf"});
  using Files = std::vector<std::string>;
  const auto meant = [&](const std::string& tag) {
    Files files;
    for (const GgufChoice& choice : choices_meant_by(tag, choices)) files.push_back(choice.parts.front());
    return files;
  };
  for (const char* tag : {"Q4_K", "Q4_0", "F16", "K_M", "UD-Q4_K_X", "imatrix", "Q2_K"}) EXPECT_EQ(meant(tag), Files());
  EXPECT_EQ(meant("q4_k_m"), Files{"m-Q4_K_M.gguf"});
  EXPECT_EQ(meant("Q4_K_XL"), Files{"m-UD-Q4_K_XL.gguf"});
  EXPECT_EQ(meant("Q5_K_M"), Files{"Q5_K_M/model.gguf"});
  EXPECT_EQ(meant("Q8_0"), Files{"Q8_0/m-Q8_0-00001-of-00002.gguf"});
  EXPECT_EQ(meant("I-Compact"), Files{"m-I-Compact.gguf"});
  EXPECT_EQ(meant("m.q6_k.gguf"), Files{"m.q6_k.GGUF"});
  EXPECT_EQ(meant("Q6_K").size(), 2);
  EXPECT_EQ(meant("Compact").size(), 2);
  for (const GgufChoice& choice : choices) EXPECT_EQ(meant(choice.tag), Files{choice.parts.front()});
}

TEST(ModelId, IsNeverAPath) {
  for (const char* text : {"", "qwen", "/a", "a/", "./a", "../a", "~/a", "a/b/c", "a/b--c", "a/b c", "a/é", "a/b@",
                           "a/b@..", "a/b@x/../y", "a/b@/x", "a/b@x\n", "a/b:", "a/b:../x"}) {
    EXPECT_FALSE(ModelId::parse(text)) << text;
  }
}

// The hashes are those that `git hash-object` and `sha256sum` give.
TEST(HubChecksum, ChecksBothKindsOfHashHoweverTheBytesArrive) {
  const TempFolder folder;
  for (const char* hash : {"ce013625030ba8dba906f756967f9e9ca394464a",
                           "5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03"}) {
    HubChecksum resumed(hash, 6);
    resumed.add_file(folder.write("start", "hel"));
    resumed.add("lo\n");
    EXPECT_TRUE(resumed.matches()) << hash;

    HubChecksum damaged(hash, 6);
    damaged.add("hellO\n");
    EXPECT_FALSE(damaged.matches()) << hash;
  }
}

TEST(RepoCache, KeepsTheCommitOfEachRevision) {
  const TempFolder root;
  const RepoCache cache(root.path(), "a/b");
  const std::string commit(40, 'c');
  cache.set_commit("refs/pr/7", commit);
  EXPECT_EQ(cache.commit_of("refs/pr/7"), commit);
  EXPECT_EQ(cache.commit_of("main"), std::nullopt);
  root.write("models--a--b/refs/edited", commit + "\r\n");
  EXPECT_EQ(cache.commit_of("edited"), commit);
  root.write("models--a--b/refs/damaged", "../..");
  EXPECT_EQ(cache.commit_of("damaged"), std::nullopt);
}

TEST(Snapshot, IsCompleteOnlyWithEveryShard) {
  const TempFolder snapshot;
  snapshot.write("model.safetensors.index.json", R"({"weight_map": {"x": "1.st", "y": "2.st", "z": "1.st"}})");
  EXPECT_THAT(shards_in(snapshot.path()), testing::ElementsAre("1.st", "2.st"));
  for (const char* file : {"config.json", "tokenizer.json", "1.st", "2.st"}) {
    EXPECT_FALSE(is_complete(snapshot.path())) << "without " << file;
    snapshot.write(file, "");
  }
  EXPECT_TRUE(is_complete(snapshot.path()));

  snapshot.write("model.safetensors.index.json", R"({"weight_map": {}})");
  EXPECT_THAT([&] { shards_in(snapshot.path()); }, Refuses("names no shards"));
  EXPECT_FALSE(is_complete(snapshot.path()));
}

}  // namespace
}  // namespace foveal
