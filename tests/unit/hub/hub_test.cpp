#include <gmock/gmock.h>

#include "hub/cache.h"
#include "hub/checksum.h"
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

TEST(ModelId, IsNeverAPath) {
  for (const char* text : {"", "qwen", "/a", "a/", "./a", "../a", "~/a", "a/b/c", "a/b--c", "a/b c", "a/é", "a/b@",
                           "a/b@..", "a/b@x/../y", "a/b@/x", "a/b@x\n"}) {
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
