#include "server/status.h"

#include "api/media_url.h"
#include "server/responses.h"

namespace foveal::server {

void respond_with_health(Exchange& exchange) {
  try {
    exchange.service.engine.check_health();
  } catch (const std::exception&) {
    // This route needs no key, so it does not show the cause, which may hold a path.
    throw HttpError(503, "engine_failed",
                    "the weights have changed on the disk, or a rank has failed; restart the server");
  }
  respond_json(exchange.connection, {{"status", "ok"}});
}

void respond_with_metrics(Exchange& exchange) {
  const Service& service = exchange.service;
  exchange.connection.respond(200, "text/plain; version=0.0.4", service.metrics.text(service.engine.statistics()));
}

Handler model_list_handler(Json (*write)(std::span<const api::ServedModel>)) {
  return [write](Exchange& exchange) {
    const Service& service = exchange.service;
    std::vector<api::ServedModel> models;
    models.reserve(service.options.model_names.size());
    for (const std::string& name : service.options.model_names) models.push_back(service.model_named(name));
    respond_json(exchange.connection, write(models));
  };
}

Handler model_handler(Json (*write)(const api::ServedModel&)) {
  return [write](Exchange& exchange) {
    respond_json(exchange.connection, write(exchange.service.model_named(api::unescape(exchange.wildcard))));
  };
}

}  // namespace foveal::server
