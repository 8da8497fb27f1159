#pragma once

#include <ctime>

#include "api/protocol.h"
#include "api/reply.h"
#include "foveal/engine.h"
#include "server/allowance.h"
#include "server/http/connection.h"
#include "server/media_sources.h"
#include "server/metrics.h"
#include "server/request_memory.h"

namespace foveal::server {

/// What all requests share. Safe from several threads.
struct Service {
  /// The model under the name that was asked for, or under its first. Any other name is not found.
  api::ServedModel model_named(const std::optional<std::string>& asked) const;

  Engine& engine;
  const Request& defaults;
  const Options& options;
  const MediaSources& media;
  std::time_t started = std::time(nullptr);
  Metrics metrics;
  Allowance queue{options.max_queue};
  ServerMemory memory{options.memory_bytes(engine.request_memory())};
  std::atomic<std::uint64_t> calls = 0;
};

/// One request and its response.
struct Exchange {
  Service& service;
  Connection& connection;
  const api::Protocol& protocol;
  Speller speller;
  std::string_view wildcard;  ///< What the path has in place of its route's star.
  api::Usage usage;
};

using Handler = std::function<void(Exchange&)>;

}  // namespace foveal::server
