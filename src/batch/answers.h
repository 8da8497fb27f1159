#pragma once

#include <atomic>

#include "base/json.h"
#include "batch/item.h"
#include "foveal/engine.h"

namespace foveal::batch {

/// What is asked of every item.
struct Question {
  Request of_files;     ///< A file goes before the text of its last message.
  Request of_requests;  ///< Holds for what a line leaves open.
  std::string model;
};

/// The fields of an item's line, with an `error` if it failed. They are the same whenever it is done.
/// Gives up soon, and gives null, once `stopping` is set.
Json answer(const Item& item, const Question& question, Engine& engine, const std::atomic<bool>& stopping);

}  // namespace foveal::batch
