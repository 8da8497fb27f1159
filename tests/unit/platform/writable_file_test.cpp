#include "platform/writable_file.h"

#include <gtest/gtest.h>

#include "platform/file.h"
#include "support/temp_folder.h"

namespace foveal {
namespace {

constexpr auto kFollow = WritableFile::Symlink::kFollow;

TEST(WritableFile, HasNoNameUntilItIsGivenOne) {
  const TempFolder folder;
  WritableFile file;
  ASSERT_FALSE(file.open_unnamed(folder.path()));
  ASSERT_FALSE(file.append("whole"));
  EXPECT_TRUE(is_empty(folder.path()));
  ASSERT_FALSE(file.give_name(folder.path() / "a"));
  EXPECT_EQ(read_file(folder.path() / "a"), "whole");
  EXPECT_EQ(file.give_name(folder.path() / "a"), std::errc::file_exists);
}

TEST(WritableFile, HoldsItsLockUntilItIsClosed) {
  const TempFolder folder;
  const std::filesystem::path path = folder.path() / "a";
  WritableFile second;
  ASSERT_FALSE(second.open(path, kFollow));
  {
    WritableFile first;
    ASSERT_FALSE(first.open(path, kFollow));
    ASSERT_FALSE(first.try_lock());
    EXPECT_EQ(second.try_lock(), std::errc::operation_would_block);
  }
  EXPECT_FALSE(second.try_lock());
  EXPECT_FALSE(second.is_deleted());
  remove(path);
  EXPECT_TRUE(second.is_deleted());
}

TEST(WritableFile, FollowsALinkOnlyIfAskedTo) {
  const TempFolder folder;
  const std::filesystem::path link = folder.path() / "link";
  create_symlink(folder.write("a", "abc"), link);
  WritableFile file;
  EXPECT_EQ(file.open(link, WritableFile::Symlink::kRefuse), std::errc::too_many_symbolic_link_levels);
  ASSERT_FALSE(file.open(link, kFollow));
  EXPECT_EQ(file.size(), 3);
}

}  // namespace
}  // namespace foveal
