#include "foveal/request.h"
#include "media/format.h"
#include "platform/file.h"

namespace foveal {

Media Media::from_file(const std::filesystem::path& path) {
  constexpr std::int64_t kMaxMediaBytes = 2'000'000'000;
  File file(path);
  std::string start = file.peek(kSignatureBytes);
  if (const Format format = detect_format(start); format == Format::kRecording || format == Format::kPdf) {
    return {path.string(), std::make_shared<const std::string>(std::move(start)), absolute(path)};
  }
  return {path.string(), std::make_shared<const std::string>(file.read_all(kMaxMediaBytes))};
}

}  // namespace foveal
