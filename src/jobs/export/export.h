#pragma once

#include "jobs/export/finished.h"
#include "jobs/export/pictures.h"

namespace foveal::jobs {

/// A row for each item or, if `rows` names a list in their JSON, for each of its elements.
void write_csv(FinishedItems& items, const std::filesystem::path& path, const std::string& rows);

struct MarkdownOptions {
  bool only_missing = false;  ///< Files that exist are left alone, and documents have the names that `ocr` gave them.
  std::string password;       ///< The documents are opened again for their pictures.
  std::function<void(const std::string&)> on_notice;
};

/// A file for each document, in folders as the documents are. Gives how many.
int write_markdown(FinishedItems& items, const std::filesystem::path& folder, const MarkdownOptions& options);

/// Makes the folder that the file will be in.
std::filesystem::path with_its_folder(std::filesystem::path path);

std::filesystem::path markdown_path(const std::filesystem::path& folder, const std::string& name);

/// One item's part of such a file. `pictures` may be null.
std::string markdown_of(const FinishedItems::Entry& item, PictureCropper* pictures);

/// Nothing in the text can end it.
std::string markdown_comment(std::string text);

}  // namespace foveal::jobs
