// Any bytes, taken as a GGUF model and its mmproj, must be read or refused.

#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "families/open_source.h"
#include "families/registry.h"
#include "text/tokenizer.h"

namespace foveal {
namespace {

std::filesystem::path written_to(int descriptor, std::string_view content) {
  invariant(ftruncate(descriptor, 0) == 0);
  invariant(pwrite(descriptor, content.data(), content.size(), 0) == std::ssize(content));
  return fmt::format("/proc/self/fd/{}", descriptor);
}

void read_all(const ModelSource& source) {
  source.quantization();
  std::vector<std::string> notices;
  const AliasedCheckpoint checkpoint = source.open_tensors({}, notices);
  for (const std::string& tensor : checkpoint.tensors()) {
    if (const std::optional<Shape> shape = checkpoint.shape(tensor))
      checkpoint.read(tensor, Slice::whole(*shape)).to_floats();
  }
  family_of(source.config()).read_config(source.config());
  source.files().settings("generation_config.json");
  Tokenizer(source.files()).encode("ab 12");
}

/// The mmproj, if there is one, follows the model and `\n--\n`.
void open(std::string_view input) {
  static const int files[] = {memfd_create("model", 0), memfd_create("mmproj", 0)};
  const std::size_t end = input.find("\n--\n");
  EngineOptions options{.load_vision_encoder = false, .load_audio_encoder = false};
  if (end != std::string_view::npos) options.mmproj = written_to(files[1], input.substr(end + 4));
  read_all(*open_source(written_to(files[0], input.substr(0, end)), options));
}

}  // namespace
}  // namespace foveal

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    foveal::open({reinterpret_cast<const char*>(data), size});
  } catch (const foveal::InputError&) {
    return 0;
  }
  return 0;
}
