#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace foveal::jobs {

/// The form of a result's `foveal` field.
inline constexpr int kFormatVersion = 1;

/// What the answers of a job depend on, as hashes.
struct JobIdentity {
  std::string model;
  std::string prompt;
  std::string schema;

  auto operator<=>(const JobIdentity&) const = default;
};

/// Tells whether an input is the one that a result was made from.
struct Stamp {
  std::uint64_t content = 0;
  std::int64_t changed_ns = 0;  ///< While this is the file's, its content need not be read.
  int pages = 0;                ///< If it is a document.
};

/// A file that items come from.
struct Source {
  std::string path;  ///< As given or found.
  bool holds_requests = false;
  Stamp stamp;  ///< A file's content is hashed only when it is needed, and is 0 until then.
};

/// What gets one line of the results.
struct Item {
  std::string id;
  std::shared_ptr<const Source> source;
  int page = 0;
  int line = 0;             ///< Of a request.
  std::int64_t offset = 0;  ///< Of that line.
  std::uint64_t content = 0;
  std::string error;  ///< If it is known to fail.
};

/// A path as JSON can hold it. A byte that is not UTF-8 becomes %XX.
std::string id_of_path(std::string_view path);

}  // namespace foveal::jobs
