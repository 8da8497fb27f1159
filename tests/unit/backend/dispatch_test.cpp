#include "backend/cpu/dispatch.h"

#include <gtest/gtest.h>

#include "foveal/error.h"

namespace foveal {
namespace {

class Dispatch : public testing::Test {
 protected:
  void TearDown() override { unsetenv("FOVEAL_ISA"); }

  static std::string_view chosen_with(std::string_view cap) {
    setenv("FOVEAL_ISA", std::string(cap).c_str(), 1);
    return cpu::choose_instruction_set().name;
  }
};

TEST_F(Dispatch, TakesTheFastestUpToTheCap) {
  const auto sets = cpu::supported_instruction_sets();
  EXPECT_EQ(chosen_with(""), sets.back().name);
  EXPECT_EQ(chosen_with("Portable"), "portable");
  for (const auto& set : sets) EXPECT_EQ(chosen_with(set.name), set.name);
}

TEST_F(Dispatch, RefusesAnUnknownName) { EXPECT_THROW(chosen_with("mmx"), InputError); }

}  // namespace
}  // namespace foveal
