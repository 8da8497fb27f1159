#include "checkpoint/safetensors.h"

#include <gtest/gtest.h>

#include <cmath>

#include "support/refusal.h"
#include "support/safetensors_file.h"
#include "support/temp_folder.h"

namespace foveal {
namespace {

using testing::ElementsAre;

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

class SafetensorsFile : public testing::Test {
 protected:
  Safetensors open(const std::string& fields, const std::string& data) const {
    folder.write("model.safetensors", safetensors_file(R"({"__metadata__": {}, "w": {)" + fields + "}}", data));
    return Safetensors(folder.path());
  }

  TempFolder folder;
};

TEST_F(SafetensorsFile, ReadsASliceOfTheFirstAxisByTheOthers) {
  const Safetensors file = open(R"("dtype": "F32", "shape": [3, 2, 2], "data_offsets": [0, 48])",
                                bytes_of<float>({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}));
  EXPECT_EQ(file.shape("w"), (Shape{3, 2, 2}));
  EXPECT_EQ(file.shape("v"), std::nullopt);
  EXPECT_THAT(file.read("w", {1, 2, 1, 2}).to_floats(), ElementsAre(5, 6, 9, 10));
}

TEST_F(SafetensorsFile, WidensBothSixteenBitTypes) {
  const auto read = [&](const std::string& type, const std::vector<std::uint16_t>& bits) {
    return open(R"("shape": [4], "data_offsets": [0, 8], "dtype": ")" + type + '"', bytes_of(bits))
        .read("w", Slice::whole({4}))
        .to_floats();
  };
  EXPECT_THAT(read("F16", {0xC000, 0x7BFF, 0x0001, 0xFC00}), ElementsAre(-2, 65504, 0x1p-24F, -INFINITY));
  EXPECT_THAT(read("BF16", {0xC000, 0x3F81, 0x0080, 0x7F80}), ElementsAre(-2, 1.0078125F, 0x1p-126F, INFINITY));
}

TEST_F(SafetensorsFile, RefusesAHeaderThatDoesNotDescribeItsData) {
  for (const char* fields : {R"("dtype": "F32", "shape": [3], "data_offsets": [0, 8])",
                             R"("dtype": "F32", "shape": [2], "data_offsets": [4, 12])",
                             R"("dtype": "F32", "shape": [2], "data_offsets": [-8, 0])",
                             R"("dtype": "F32", "shape": [-1, -2], "data_offsets": [0, 8])",
                             R"("dtype": "F32", "shape": [4611686018427387906], "data_offsets": [0, 8])",
                             R"("dtype": "F32", "shape": "2", "data_offsets": [0, 8])", R"("dtype": "F32")", "]"}) {
    EXPECT_THAT([&] { open(fields, "12345678"); }, Refuses("is damaged")) << fields;
  }
}

TEST_F(SafetensorsFile, RefusesEveryCutOffCopy) {
  const std::string whole = safetensors_file(R"({"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}})", "1234");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    folder.write("model.safetensors", whole.substr(0, size));
    EXPECT_THAT([&] { return Safetensors(folder.path()); }, Refuses("is damaged")) << size;
  }
}

TEST_F(SafetensorsFile, RefusesAShardInAnotherFolder) {
  folder.write("model.safetensors.index.json", R"({"weight_map": {"w": "../other.safetensors"}})");
  EXPECT_THAT([&] { return Safetensors(folder.path()); }, Refuses("in the same folder"));
}

}  // namespace
}  // namespace foveal
