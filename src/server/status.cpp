#include "server/status.h"

#include "api/media_url.h"
#include "server/request_body.h"
#include "server/responses.h"

namespace foveal::server {

void respond_with_health(Exchange& exchange) {
  try {
    exchange.service.models.pool.check_health();
  } catch (const std::exception&) {
    // This route needs no key, so it does not show the cause, which may hold a path.
    throw HttpError(503, "engine_failed",
                    "the weights have changed on the disk, or a rank or a GPU has failed; restart the server");
  }
  respond_json(exchange.connection, {{"status", "ok"}});
}

void respond_with_metrics(Exchange& exchange) {
  const Service& service = exchange.service;
  exchange.connection.respond(200, "text/plain; version=0.0.4", service.metrics.text(service.models.pool.totals()));
}

Handler model_list_handler(Json (*write)(std::span<const api::ServedModel>)) {
  return [write](Exchange& exchange) {
    const Service& service = exchange.service;
    std::vector<api::ServedModel> models;
    for (const CatalogEntry& model : service.models.catalog.list()) {
      for (const std::string& name : model->names) models.push_back(service.describe({model, name}));
    }
    respond_json(exchange.connection, write(models));
  };
}

Handler model_handler(Json (*write)(const api::ServedModel&)) {
  return [write](Exchange& exchange) {
    const Service& service = exchange.service;
    respond_json(exchange.connection,
                 write(service.describe(service.models.catalog.find(api::unescape(exchange.wildcard)))));
  };
}

Handler model_handler(std::optional<std::string> (*name_in)(const Json&), Json (*write)(const api::ServedModel&)) {
  return [name_in, write](Exchange& exchange) {
    Service& service = exchange.service;
    RequestMemory memory(service.memory);
    const std::optional<std::string> name = name_in(read_json_body(exchange, memory));
    respond_json(exchange.connection, write(service.describe(service.models.catalog.find(name))));
  };
}

Handler constant_handler(Json body) {
  return [body = std::move(body)](Exchange& exchange) { respond_json(exchange.connection, body); };
}

}  // namespace foveal::server
