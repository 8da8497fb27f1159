#pragma once

#include <filesystem>
#include <string>

namespace foveal {

/// A library that is loaded at run time, so that the program starts without it. It is never unloaded.
class SharedLibrary {
 public:
  /// Whether libraries that are loaded later can use its symbols.
  enum class Symbols { kPrivate, kGlobal };

  /// Looks for `name` where the program's own libraries are, and then where the system's are.
  explicit SharedLibrary(const char* name, Symbols symbols = Symbols::kPrivate);

  bool is_loaded() const { return handle_ != nullptr; }
  /// Why it could not be loaded.
  const std::string& error() const { return error_; }

  /// Null if it has no such symbol.
  void* find(const char* symbol) const;

 private:
  void* handle_;
  std::string error_;
};

/// Of the program or library that foveal is a part of.
std::filesystem::path folder_of_own_code();

}  // namespace foveal
