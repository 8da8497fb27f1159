#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "media/recording/pieces.h"

namespace foveal::jobs {

/// The form of a result's `foveal` field.
inline constexpr int kFormatVersion = 1;

/// What the answers of a job depend on, as hashes.
struct JobIdentity {
  bool has_same_model(const JobIdentity& other) const {
    return content.empty() || other.content.empty() ? model == other.model : content == other.content;
  }
  bool is_same_as(const JobIdentity& other) const {
    return has_same_model(other) && prompt == other.prompt && schema == other.schema;
  }

  std::string model;  ///< By its name, or its folder's place and times. Like `content`, it covers the precision.
  std::string prompt;
  std::string schema;
  /// The model by its commit or its bytes. Results of the first release lack it, and so does a job until its model is
  /// on the disk.
  std::string content;
  std::string files;  ///< The places and times of the model's files. While they stay, `content` need not be read again.

  auto operator<=>(const JobIdentity&) const = default;
};

/// The settings that can cut an answer short or make a page unreadable.
struct Limits {
  bool is_any_above(const Limits& other) const {
    const auto is_above = [](int own, int theirs) { return theirs != 0 && (own == 0 || own > theirs); };
    return is_above(max_tokens, other.max_tokens) || is_above(max_image_tokens, other.max_image_tokens) ||
           (is_default_context ? !other.is_default_context : context > other.context);
  }

  int max_tokens = 0;
  int max_image_tokens = 0;  ///< 0 is the model's own limit.
  int context = 0;           ///< The default is as large as fits, and is known only once the model is loaded.
  bool is_default_context = false;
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
  std::string name;  ///< Of its file in the folder of `ocr` or `transcribe`, without the extension.
  Stamp stamp;       ///< A file's content is hashed only when it is needed, and is 0 until then.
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
  std::optional<PieceSpan> piece;
};

/// A path as JSON can hold it. A byte that is not UTF-8 becomes %XX.
std::string id_of_path(std::string_view path);

/// Its `id_of_path`, unless another file or one of its pages would have that too. Then "./" comes before its name.
std::string id_of_file(const std::string& path);

}  // namespace foveal::jobs
