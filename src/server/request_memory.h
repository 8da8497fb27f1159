#pragma once

#include "foveal/result.h"
#include "platform/memory_budget.h"

namespace foveal::server {

/// The memory of all requests, in two halves, so that work which waits does not crowd out bytes which cannot.
struct ServerMemory {
  explicit ServerMemory(std::int64_t bytes) : arriving(bytes / 2), working(bytes / 2) {}

  MemoryBudget arriving;  ///< Bodies, fetched files and answers.
  MemoryBudget working;   ///< Parsed fields, prompts, resized pictures and grammars.
};

/// What one request holds of that. Where memory cannot be had, a call throws what the client is told.
class RequestMemory {
 public:
  explicit RequestMemory(ServerMemory& all) : all_(all), arriving_(all.arriving), working_(all.working) {}

  /// For a piece of the body, or of a file that it names.
  void take_arrived(std::int64_t bytes);
  /// `is_streamed` spares the JSON of a whole reply.
  void take_for(const Text& news, bool is_streamed);
  void take_for_embeddings(std::int64_t values);

  /// Waits for the bytes. Negative ones are given back.
  void take(std::int64_t bytes, const std::function<void()>& on_waiting);
  /// Waits for the memory that parsing the body and reading its fields will take. That stands for the body from then
  /// on.
  void take_for_parsing(std::string_view body, const std::function<void()>& on_waiting);
  /// Waits for more that the call keeps.
  void take_for_fields(std::int64_t bytes, const std::function<void()>& on_waiting);
  /// Once the body and its JSON are gone.
  void keep_only_fields();
  /// Before it waits for a model. The requests that keep that from loading must not wait for this one's memory in turn.
  void step_aside();

 private:
  void take_for_answers(std::int64_t bytes, std::string_view remedy);

  ServerMemory& all_;
  MemoryBudget::Share arriving_;
  MemoryBudget::Share working_;
  std::int64_t wanted_ = 0;  ///< More than `working_` holds, if the request is so large that it runs alone.
  std::int64_t field_bytes_ = 0;
};

}  // namespace foveal::server
