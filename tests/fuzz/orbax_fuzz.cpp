// Any bytes, taken as the files of a checkpoint, must be read or refused.

#include <cstring>
#include <map>

#include "base/crc32c.h"
#include "checkpoint/orbax/orbax.h"
#include "families/qwen3_vl/orbax_names.h"

namespace foveal::orbax {
namespace {

constexpr std::string_view kMagic = "\x0C\xDB";

std::string little_endian(std::uint64_t value, int bytes) {
  return {reinterpret_cast<const char*>(&value), static_cast<std::size_t>(bytes)};
}

/// The input is pairs of a name and a content, each ended by `\n--\n`. No mutation would get past a checksum, so that
/// of each OCDBT record, and its length, are made right.
class InputFiles final : public Store {
 public:
  explicit InputFiles(std::string_view input) {
    while (!input.empty()) {
      const std::string name = take_field(input);
      std::string& content = files_[name] = take_field(input);
      for (auto at = content.find(kMagic); at != std::string::npos && at + 16 <= content.size();
           at = content.find(kMagic, at + 1)) {
        std::uint64_t length = 0;
        std::memcpy(&length, &content[at + 4], sizeof length);
        if (name.ends_with(".ocdbt") || length < 16 || length > content.size() - at) length = content.size() - at;
        content.replace(at + 4, 8, little_endian(length, 8));
        content.replace(at + length - 4, 4, little_endian(crc32c(content.substr(at, length - 4)), 4));
      }
    }
  }

  std::optional<Bytes> find(const std::string& key) const override {
    const auto found = files_.find(key);
    return found == files_.end() ? std::nullopt : std::optional(Bytes::of(found->second));
  }

 private:
  static std::string take_field(std::string_view& input) {
    constexpr std::string_view kEnd = "\n--\n";
    std::string field(input.substr(0, input.find(kEnd)));
    input.remove_prefix(std::min(input.size(), field.size() + kEnd.size()));
    return field;
  }

  std::map<std::string, std::string> files_;
};

void read_some(const Orbax& checkpoint) {
  checkpoint.unnamed_arrays();
  for (const char* tensor :
       {"model.language_model.norm.weight", "model.language_model.layers.1.mlp.experts.1.up_proj.weight",
        "model.visual.blocks.0.attn.qkv.weight", "model.visual.patch_embed.proj.weight"}) {
    const std::optional<Shape> shape = checkpoint.shape(tensor);
    if (!shape || shape->empty()) continue;
    // A model reads only the shapes that its config means.
    double values = 1;
    for (const std::int64_t size : *shape) values *= static_cast<double>(size);
    if (values <= 4096 && values > 0) checkpoint.read(tensor, Slice::whole(*shape)).to_floats();
  }
}

}  // namespace
}  // namespace foveal::orbax

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace foveal::orbax;
  try {
    read_some(Orbax("input", foveal::qwen3_vl::orbax_names(),
                    std::make_unique<InputFiles>(std::string_view(reinterpret_cast<const char*>(data), size))));
  } catch (const foveal::InputError&) {
    return 0;
  }
  return 0;
}
