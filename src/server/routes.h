#pragma once

#include <ctime>

#include "api/openai/reply.h"
#include "foveal/engine.h"
#include "server/access.h"
#include "server/allowance.h"
#include "server/media_sources.h"
#include "server/metrics.h"

namespace foveal::server {

/// Takes a line for the operator, from any thread. No line holds anything that a client wrote.
using Log = std::function<void(const std::string&)>;

/// Answers requests. Safe from several threads.
class Routes {
 public:
  /// All must outlive this.
  Routes(Engine& engine, const Request& defaults, const Options& options, const Access& access,
         const MediaSources& media, const Log& log);

  /// Reads the request that has begun, and responds.
  void handle(Connection& connection);

 private:
  struct Outcome {
    std::string route = "other";
    int status = 200;
    openai::Usage usage;
  };

  void dispatch(Connection& connection, Outcome& outcome);
  void list_models(Connection& connection) const;
  const std::string& served_name(const std::optional<std::string>& asked) const;
  openai::Usage answer(Connection& connection, bool is_chat);

  Engine& engine_;
  const Request& defaults_;
  const Options& options_;
  const Access& access_;
  const MediaSources& media_;
  const Log& log_;
  std::time_t started_ = std::time(nullptr);
  Metrics metrics_;
  Allowance queue_;
  Allowance body_bytes_;
};

}  // namespace foveal::server
