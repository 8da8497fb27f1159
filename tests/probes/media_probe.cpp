// Decodes each FILE, resizes it if told to, and writes its RGB bytes to OUT/N. Prints a line of JSON for each.
//
//   media_probe OUT [--resize WIDTH HEIGHT FILTER] FILE [[--resize ...] FILE]...

#include <fstream>
#include <iostream>
#include <optional>

#include "base/json.h"
#include "foveal/error.h"
#include "media/decode.h"
#include "media/resize.h"

namespace foveal {
namespace {

Filter filter_named(const std::string& name) {
  return name == "bilinear" ? Filter::kBilinear : name == "bicubic" ? Filter::kBicubic : Filter::kLanczos;
}

Json probe(const std::string& path, std::optional<Size> size, Filter filter, const std::string& out) {
  try {
    const Media file = Media::from_file(path);
    const Size measured = measure_image(file);
    std::vector<std::string> notices;
    Image image = decode_image(file, {notices});
    if (size) image = resize(image, *size, filter);
    std::ofstream(out, std::ios::binary).write(reinterpret_cast<const char*>(image.row(0)), image.bytes());
    return {{"measured", {measured.width, measured.height}},
            {"size", {image.size().width, image.size().height}},
            {"notices", notices}};
  } catch (const InputError& error) {
    return {{"refusal", error.what()}};
  }
}

void run(const std::vector<std::string>& arguments) {
  std::optional<Size> size;
  Filter filter = Filter::kBicubic;
  int count = 0;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    if (arguments[i] == "--resize") {
      size = {std::stoi(arguments.at(i + 1)), std::stoi(arguments.at(i + 2))};
      filter = filter_named(arguments.at(i + 3));
      i += 3;
    } else {
      std::cout << probe(arguments[i], size, filter, arguments[0] + "/" + std::to_string(count++)) << '\n';
    }
  }
}

}  // namespace
}  // namespace foveal

int main(int argc, char** argv) try { foveal::run({argv + 1, argv + argc}); } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
