#include "checkpoint/aliased_checkpoint.h"

#include <algorithm>
#include <utility>

namespace foveal {

AliasedCheckpoint::AliasedCheckpoint(std::unique_ptr<Checkpoint> stored, std::vector<PrefixAlias> aliases)
    : stored_(std::move(stored)), aliases_(std::move(aliases)) {}

std::vector<std::string> AliasedCheckpoint::spellings(const std::string& name) const {
  std::vector<std::string> all = {name};
  for (const auto& [usual, stored] : aliases_) {
    if (name.starts_with(usual)) all.push_back(stored + name.substr(usual.size()));
  }
  return all;
}

std::string AliasedCheckpoint::find(const std::string& tensor) const {
  if (stored_->shape(tensor)) return tensor;
  for (const std::string& spelling : spellings(tensor)) {
    if (stored_->shape(spelling)) return spelling;
  }
  return tensor;
}

LazyTensor AliasedCheckpoint::read(const std::string& tensor, const Slice& slice) const {
  return stored_->read(*read_.insert(find(tensor)).first, slice);
}

std::vector<std::string> AliasedCheckpoint::unread(const std::vector<std::string>& skipped) const {
  std::vector<std::string> left = tensors();
  // Older versions of transformers saved RoPE's frequencies, which follow from the config.
  std::erase_if(left,
                [&](const std::string& tensor) { return read_.contains(tensor) || tensor.ends_with(".inv_freq"); });
  for (const std::string& module : skipped) {
    for (const std::string& prefix : spellings(module + ".")) {
      std::erase_if(left, [&](const std::string& tensor) { return tensor.starts_with(prefix); });
    }
  }
  return left;
}

}  // namespace foveal
