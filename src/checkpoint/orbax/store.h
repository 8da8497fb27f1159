#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace foveal::orbax {

/// What is wrong with some bytes. Whoever knows which array they belong to turns it into a refusal.
class Damage : public InputError {
 public:
  using InputError::InputError;
};

template <class... Args>
[[noreturn]] void damaged(fmt::format_string<Args...> format, Args&&... args) {
  throw Damage(fmt::format(format, std::forward<Args>(args)...));
}

/// Bytes, and what keeps them alive.
struct Bytes {
  static Bytes of(std::string text);

  /// Throws `Damage` if they end sooner.
  Bytes part(std::uint64_t offset, std::uint64_t length, std::string_view what) const;

  std::string_view view;
  std::shared_ptr<const void> owner;
};

/// Values by their keys.
class Store {
 public:
  virtual ~Store() = default;

  virtual std::optional<Bytes> find(const std::string& key) const = 0;
};

/// A key is a file's path in a folder. Its pages are read as they are touched, and leave memory with the bytes.
class FolderStore final : public Store {
 public:
  explicit FolderStore(std::filesystem::path folder) : folder_(std::move(folder)) {}

  std::optional<Bytes> find(const std::string& key) const override;

 private:
  std::filesystem::path folder_;
};

}  // namespace foveal::orbax
