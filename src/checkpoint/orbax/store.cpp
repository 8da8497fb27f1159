#include "checkpoint/orbax/store.h"

#include "platform/file.h"

namespace foveal::orbax {

Bytes Bytes::of(std::string text) {
  const auto owner = std::make_shared<const std::string>(std::move(text));
  return {*owner, owner};
}

Bytes Bytes::part(std::uint64_t offset, std::uint64_t length, std::string_view what) const {
  if (offset > view.size() || length > view.size() - offset) damaged("{} is cut off", what);
  return {view.substr(offset, length), owner};
}

std::optional<Bytes> FolderStore::find(const std::string& key) const {
  if (!stays_inside(key)) damaged("it names a file outside its folder");
  if (std::error_code missing; !is_regular_file(folder_ / key, missing)) return {};
  const File file(folder_ / key);
  if (file.size() == 0) return Bytes{};
  const std::shared_ptr<const std::byte> mapped = file.map(0, file.size());
  return Bytes{{reinterpret_cast<const char*>(mapped.get()), static_cast<std::size_t>(file.size())}, mapped};
}

}  // namespace foveal::orbax
