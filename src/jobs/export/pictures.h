#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "jobs/export/finished.h"
#include "media/image.h"
#include "text/markdown/page.h"

namespace foveal::jobs {

/// The pictures of NAME.md are in the folder NAME.pictures.
inline constexpr std::string_view kPicturesExtension = ".pictures";

/// Cuts the pictures that a model found out of one document's pages, and saves them beside its Markdown.
class PictureCropper {
 public:
  PictureCropper(const std::filesystem::path& markdown, std::string password);

  /// Gives the picture's path from the Markdown's folder. Gives nothing if the document is not the one that was read.
  std::string save(const FinishedItems::Entry& item, int page, const Region& region);

  /// Why some pictures were not saved. Empty if all were.
  const std::string& obstacle() const { return obstacle_; }

 private:
  void open(const FinishedItems::Entry& item, int page);

  std::filesystem::path folder_;
  std::string password_;
  Media document_;
  std::optional<Image> page_;
  int on_page_ = 0;  ///< How many pictures have been cut from it.
  std::string obstacle_;
};

}  // namespace foveal::jobs
