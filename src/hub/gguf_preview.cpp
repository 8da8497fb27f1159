#include "hub/gguf_preview.h"

#include <cstdlib>
#include <fstream>

#include "base/error.h"
#include "hub/disk.h"
#include "hub/http.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

/// The first part has the tokenizer, which takes some 11 MB for 250,000 tokens. The other files only list tensors.
constexpr std::int64_t kFirstHeaderBytes = 32 << 20;
constexpr std::int64_t kOtherHeaderBytes = 2 << 20;

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(fs::temp_directory_path() / "foveal-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::system_error(errno, std::generic_category());
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code left;
    fs::remove_all(path_, left);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// The rest of the copy is a hole, which takes no space.
void copy_header(HubClient& client, const RemoteFile& file, std::int64_t bytes, const fs::path& copy) {
  struct Enough : std::exception {};
  std::ofstream out;
  out.exceptions(std::ios::failbit | std::ios::badbit);
  out.open(copy, std::ios::binary);
  try {
    client.read(file, 0, [&](std::int64_t offset, std::string_view piece) {
      if (offset >= bytes) throw Enough();
      out << piece;
    });
  } catch (const Enough&) {
    out.flush();
  }
  out.close();
  fs::resize_file(copy, file.bytes);
}

}  // namespace

bool preview_gguf(HubClient& client, const std::vector<RemoteFile>& files, const fs::path& snapshot,
                  const std::string& repo, const std::function<void(const fs::path&)>& inspect) {
  const auto is_cached = [&](const RemoteFile& file) { return size_on_disk(snapshot / file.name) == file.bytes; };
  std::int64_t missing = 0;
  for (const RemoteFile& file : files) missing += is_cached(file) ? 0 : file.bytes;
  if (missing <= kFirstHeaderBytes) return false;

  // The download is better at dealing with a bad connection or a full disk, so those are left to it.
  std::optional<TemporaryFolder> folder;
  try {
    const fs::path root = folder.emplace().path();
    for (const RemoteFile& file : files) {
      const fs::path copy = root / file.name;
      fs::create_directories(copy.parent_path());
      if (is_cached(file)) {
        fs::create_symlink(snapshot / file.name, copy);
      } else {
        copy_header(client, file, &file == files.data() ? kFirstHeaderBytes : kOtherHeaderBytes, copy);
      }
    }
  } catch (const std::system_error&) {
    return false;
  } catch (const TransientError&) {
    return false;
  }

  try {
    inspect(fs::path(folder->path()) / files.front().name);
  } catch (const InputError& error) {
    std::string message = error.what();
    for (std::size_t place = 0; (place = message.find(folder->path(), place)) != std::string::npos;) {
      message.replace(place, folder->path().size(), repo);
    }
    refuse("{}", message);
  }
  return true;
}

}  // namespace foveal
