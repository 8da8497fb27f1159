// Writes a slice of each tensor of a GGUF file to OUT/NAME as float32. It has all but the first row, and the columns
// from FIRST on.
//
//   gguf_probe FILE OUT FIRST

#include <fstream>
#include <iostream>

#include "checkpoint/gguf/model_file.h"
#include "checkpoint/gguf/read_view.h"

namespace foveal {
namespace {

void run(const std::vector<std::string>& arguments) {
  const gguf::ModelFile file(arguments.at(0));
  const int first = std::stoi(arguments.at(2));
  for (const auto& [name, stored] : file.tensors()) {
    const Slice whole = Slice::whole(stored.shape);
    const std::vector<float> values =
        gguf::read_view({}, stored, {}, {1, whole.rows - 1, first, whole.columns - first}).to_floats();
    std::ofstream(arguments[1] + "/" + name, std::ios::binary)
        .write(reinterpret_cast<const char*>(values.data()), std::ssize(values) * std::streamsize{sizeof(float)});
  }
}

}  // namespace
}  // namespace foveal

int main(int argc, char** argv) try { foveal::run({argv + 1, argv + argc}); } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
