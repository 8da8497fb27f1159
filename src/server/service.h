#pragma once

#include "api/protocol.h"
#include "api/reply.h"
#include "api/responses/store.h"
#include "server/allowance.h"
#include "server/http/connection.h"
#include "server/media_sources.h"
#include "server/metrics.h"
#include "server/models/model_pool.h"
#include "server/request_memory.h"

namespace foveal::server {

/// What a server answers with.
struct Models {
  Catalog& catalog;
  ModelPool& pool;
  std::int64_t request_bytes;  ///< The memory that they leave for all requests together.
};

/// What all requests share. Safe from several threads.
struct Service {
  /// The model as it is now, under this one of its names.
  api::ServedModel describe(const Catalog::Found& found) const;

  Models models;
  const Request& defaults;
  const Options& options;
  const MediaSources& media;
  Metrics metrics;
  Allowance queue{options.max_queue};
  ServerMemory memory{models.request_bytes};
  api::responses::Store responses{Options::store_bytes(models.request_bytes)};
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
  std::string remark;  ///< For the log.
  /// Once a stream has opened, this may end it better than the protocol can.
  std::function<std::string(const api::Failure&)> failure_frames;
};

using Handler = std::function<void(Exchange&)>;

}  // namespace foveal::server
