// Any bytes, taken as tokenizer.json or as a part of its model, must give a working tokenizer or be refused.

#include <cstddef>
#include <cstdint>
#include <string>

#include "../unit/support/temp_folder.h"
#include "foveal/error.h"
#include "text/tokenizer.h"

namespace {

void load_and_encode(const std::string& content) {
  static const foveal::TempFolder folder;
  folder.write("tokenizer.json", content);
  try {
    foveal::Tokenizer(folder.files()).encode("aab <a> é\n");
  } catch (const foveal::InputError&) {
    return;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  const std::string start = R"({"pre_tokenizer": {"type": "ByteLevel"}, "model": {"vocab": {"a": 0, "b": 1, "ab": 2)";
  load_and_encode(bytes);
  load_and_encode(start + bytes + "}}}");
  load_and_encode(start + R"(}, "merges": [)" + bytes + "]}}");
  return 0;
}
