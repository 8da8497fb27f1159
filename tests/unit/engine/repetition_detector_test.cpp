#include "engine/output/repetition_detector.h"

#include <gtest/gtest.h>

#include <functional>

#include "families/small_model.h"

namespace foveal {
namespace {

/// How many times the unit was written before it was stopped, if that is at most `most`.
std::optional<int> stopped_after(const std::function<std::string(int)>& unit, int most) {
  static const SmallModel model("qwen3_vl", kVisionTemplate);
  static const Tokenizer tokenizer(model.folder.files());
  RepetitionDetector detector;
  std::vector<TokenId> tokens = tokenizer.encode("The page says:\n");
  for (int count = 1; count <= most; ++count) {
    for (const TokenId token : tokenizer.encode(unit(count))) {
      tokens.push_back(token);
      if (detector.is_looping(tokens, tokenizer)) return count;
    }
  }
  return {};
}

TEST(RepetitionDetector, StopsAPhraseSoonAndARowOnlyPastAnyPage) {
  EXPECT_LE(stopped_after([](int) { return "The sign says that the house is for sale. "; }, 99).value_or(99), 13);
  for (const char* row :
       {"| Water | 1 | 2.50 |\n", "<tr><td></td><td></td></tr>", "Water 2.50\n", "yes,no,no\n", R"({"tea": 1}, )"}) {
    EXPECT_GE(stopped_after([&](int) { return row; }, 101).value_or(0), 99) << row;
  }
}

TEST(RepetitionDetector, LeavesRowsThatDifferAndLeadersOfDots) {
  EXPECT_FALSE(stopped_after([](int row) { return "| " + std::to_string(row) + " | Water | 2.50 |\n"; }, 500));
  EXPECT_FALSE(
      stopped_after([](int row) { return "Chapter" + std::string(120, '.') + std::to_string(row) + "\n"; }, 50));
}

}  // namespace
}  // namespace foveal
