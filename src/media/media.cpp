#include "base/file.h"
#include "foveal/request.h"

namespace foveal {

Media Media::from_file(const std::filesystem::path& path) {
  constexpr std::int64_t kMaxMediaBytes = 2'000'000'000;
  return {path.string(), std::make_shared<const std::string>(read_file(path, kMaxMediaBytes))};
}

}  // namespace foveal
