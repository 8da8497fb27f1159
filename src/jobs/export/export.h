#pragma once

#include "jobs/export/finished.h"

namespace foveal::jobs {

/// A row for each item or, if `rows` names a list in their JSON, for each of its elements.
void write_csv(FinishedItems& items, const std::filesystem::path& path, const std::string& rows);

/// A file for each document, in folders as the documents are. Gives how many.
int write_markdown(FinishedItems& items, const std::filesystem::path& folder);

}  // namespace foveal::jobs
