#pragma once

#include <functional>
#include <span>

#include "jobs/record.h"

namespace foveal::jobs {

/// The last result of each item in some files, in the natural order of their sources and ids. A job may still be
/// writing them.
class FinishedItems {
 public:
  struct Entry {
    std::string id;
    std::string document;  ///< The id without its page.
    std::string text;
    std::string finish_reason;
    std::string error;
    Json json;
    int pages = 0;         ///< Of the document.
    std::string markdown;  ///< If the text is in a markup of the model's.
    Json line;             ///< All of it.
  };

  static Entry entry_of(Json line);

  explicit FinishedItems(std::span<const std::string> paths);

  /// Holds only one in memory at a time.
  void for_each(const std::function<void(const Entry&)>& take);

 private:
  struct Place {
    std::size_t file;
    std::int64_t offset;
    std::string source;
  };

  std::vector<LineReader> files_;
  std::vector<std::pair<std::string, Place>> places_;
};

}  // namespace foveal::jobs
