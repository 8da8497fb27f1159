#pragma once

#include <map>
#include <vector>

#include "checkpoint/orbax/store.h"

namespace foveal::orbax {

/// The newest version of an OCDBT database, TensorStore's B+tree of keys. The manifest always names that version's
/// root itself, so the tree of older versions is never followed.
class Ocdbt final : public Store {
 public:
  /// Reads and checks every node. `files` must outlive this.
  explicit Ocdbt(const Store& files);

  std::optional<Bytes> find(const std::string& key) const override;

 private:
  class TreeReader;

  struct DataFile {
    std::string path;
    std::string base;  ///< What the paths in its nodes start with.
  };

  /// In a data file, or else in the tree itself.
  struct Place {
    std::shared_ptr<const DataFile> file;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
    Bytes inlined;
  };

  Bytes read(const Place& place) const;

  const Store& files_;
  std::map<std::string, Place> values_;
};

}  // namespace foveal::orbax
