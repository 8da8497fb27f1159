// Reads each TENSOR of an Orbax checkpoint as a model would: all are asked for, and then read in the checkpoint's
// order. Their values go to OUT/N as float32, and a line of JSON gives their shapes and the chunks that were opened.
//
//   checkpoint_probe FOLDER OUT TENSOR...

#include <algorithm>
#include <deque>
#include <fstream>
#include <iostream>

#include "base/json.h"
#include "checkpoint/orbax/orbax.h"
#include "families/registry.h"

namespace foveal {
namespace {

void run(const std::vector<std::string>& arguments) {
  orbax::Names names;
  for (const Family* family : all_families()) {
    std::ranges::copy(family->tensor_names.orbax, std::back_inserter(names));
  }
  const orbax::Orbax checkpoint(arguments.at(0), names);
  Json shapes = Json::array();
  std::deque<std::pair<std::size_t, LazyTensor>> tensors;
  for (std::size_t i = 2; i < arguments.size(); ++i) {
    const std::optional<Shape> shape = checkpoint.shape(arguments[i]);
    if (!shape) refuse("there is no {}", checkpoint.stored_as(arguments[i]));
    shapes.push_back(*shape);
    tensors.emplace_back(i - 2, checkpoint.read(arguments[i], Slice::whole(*shape)));
  }
  std::ranges::stable_sort(tensors, {}, [](const auto& numbered) { return numbered.second.order; });
  for (; !tensors.empty(); tensors.pop_front()) {
    const std::vector<float> values = tensors.front().second.to_floats();
    std::ofstream(arguments[1] + "/" + std::to_string(tensors.front().first), std::ios::binary)
        .write(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
  }
  std::cout << Json{{"shapes", shapes}, {"chunks_opened", checkpoint.chunks_opened()}} << '\n';
}

}  // namespace
}  // namespace foveal

int main(int argc, char** argv) try { foveal::run({argv + 1, argv + argc}); } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
