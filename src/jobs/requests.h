#pragma once

#include <filesystem>
#include <vector>

#include "jobs/item.h"

namespace foveal::jobs {

/// Whether a file that is no media is meant as OpenAI's batch JSONL. Refuses one that is JSON in another form.
bool holds_requests(const std::filesystem::path& path, std::string_view start);

/// An item for each line. One that has no `custom_id` is known by its file and line, and fails.
std::vector<Item> list_requests(const std::shared_ptr<const Source>& source);

}  // namespace foveal::jobs
