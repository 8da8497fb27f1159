#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "jobs/folders.h"
#include "jobs/results.h"
#include "platform/file.h"
#include "support/refusal.h"
#include "support/temp_folder.h"

namespace foveal::jobs {
namespace {

TEST(Folders, SortAsPeopleCount) {
  const std::vector<std::string> expected = {"1",  "02",  "2",   "10", "99999999999999999999999", "A", "a",
                                             "a2", "a2b", "A10", "b"};
  std::vector<std::string> names = expected;
  std::ranges::shuffle(names, std::mt19937(1));
  std::ranges::sort(names, is_naturally_before);
  EXPECT_EQ(names, expected);
}

TEST(Results, AreMendedWhereverTheLastLineIsTorn) {
  const TempFolder folder;
  const std::string first = line_of({"a", "a"}, {{"text", "é\n"}});
  const std::string second = line_of({"b", "b"}, {{"text", "}"}});
  for (std::size_t length = 0; length <= second.size(); ++length) {
    folder.write("out", first + second.substr(0, length));
    const bool is_whole = length + 1 >= second.size();
    EXPECT_EQ(Results(folder.path() / "out").find("b") != nullptr, is_whole) << length;
    EXPECT_EQ(read_file(folder.path() / "out"), is_whole ? first + second : first);
  }
}

TEST(Results, LeaveAFileOfOtherLinesAsItIs) {
  const TempFolder folder;
  for (const std::string text : {"My notes", R"({"id":"a"})", "{\"id\":\"a\n"}) {
    folder.write("out", text);
    EXPECT_THAT([&] { Results(folder.path() / "out").jobs(); }, Refuses("is not a result"));
    EXPECT_EQ(read_file(folder.path() / "out"), text);
  }
}

}  // namespace
}  // namespace foveal::jobs
