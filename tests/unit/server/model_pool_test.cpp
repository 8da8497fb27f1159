#include "server/models/model_pool.h"

#include <gtest/gtest.h>

#include <future>

#include "engine/tiny_model.h"

namespace foveal::server {
namespace {

// The pool goes by the sizes that it is told, so these stand for models of any size.
class ModelPools : public testing::Test {
 protected:
  void SetUp() override { setenv("FOVEAL_CACHE", (model.folder.path() / "packed").c_str(), 1); }

  CatalogEntry of_size(const std::string& name, std::int64_t bytes) const {
    return std::make_shared<const CatalogModel>(std::vector{name}, model.folder.path(),
                                                EngineOptions{.threads = 2, .context = 64, .takes_turns = true}, bytes);
  }

  void use(const CatalogEntry& entry) {
    const ModelPool::Lease lease = pool.lease(entry, {}, [] {});
    const Request request{.messages = {{"user", {"a"}}}, .sampling = {.max_tokens = 3, .ignore_eos = true}};
    EXPECT_EQ(lease.engine().generate(request).token_ids.size(), 3);
    EXPECT_LE(pool.totals().bytes, 10);
  }

  const TinyModel model;
  ModelPool pool{10, 1000, [](const std::string&) {}};
};

TEST_F(ModelPools, UnloadNoMoreThanTheyMust) {
  const CatalogEntry small = of_size("small", 2);
  const CatalogEntry large = of_size("large", 7);
  for (const CatalogEntry& entry : {small, large, of_size("new", 6)}) use(entry);
  EXPECT_TRUE(pool.loaded_until(small));
  EXPECT_FALSE(pool.loaded_until(large));
}

TEST_F(ModelPools, GiveNoMoreRequestsToAModelThatHasFailed) {
  const CatalogEntry entry = of_size("fragile", 2);
  {
    const ModelPool::Lease earlier = pool.lease(entry, {}, [] {});
    const std::filesystem::path weights = model.folder.path() / "model.safetensors";
    last_write_time(weights, last_write_time(weights) + std::chrono::seconds(1));
    EXPECT_THROW(pool.lease(entry, {}, [] {}).engine().check_health(), Error);
    EXPECT_THROW(pool.lease(entry, {}, [] { throw InputError("it has to wait"); }), InputError);
  }
  use(entry);
  EXPECT_EQ(pool.totals().loads, 2);
}

TEST_F(ModelPools, ServeManyWhoComeAndGo) {
  const std::vector<CatalogEntry> entries = {of_size("a", 4), of_size("b", 5), of_size("c", 6)};
  std::vector<std::future<void>> clients(6);
  for (int number = 0; std::future<void> & client : clients) {
    client = std::async(std::launch::async, [&, number = number++] {
      for (int round = 0; round < 6; ++round) {
        use(entries[(number + round) % 3]);
        try {
          const ModelPool::Lease impatient = pool.lease(entries[round % 3], 0, [] { throw InputError("gone"); });
        } catch (const InputError&) {
          pool.unload(entries[number % 3]);
        }
      }
    });
  }
  for (std::future<void>& client : clients) client.get();
  EXPECT_EQ(pool.totals().engines.waiting, 0);
}

}  // namespace
}  // namespace foveal::server
