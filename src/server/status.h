#pragma once

#include <span>

#include "server/service.h"

// The handlers that describe the server and its models.

namespace foveal::server {

void respond_with_health(Exchange& exchange);
void respond_with_metrics(Exchange& exchange);

/// Lists each model under each of its names, as `write` lays them out.
Handler model_list_handler(Json (*write)(std::span<const api::ServedModel>));

/// Describes the model whose name stands for the route's star.
Handler model_handler(Json (*write)(const api::ServedModel&));
/// Describes the one that the body names.
Handler model_handler(std::optional<std::string> (*name_in)(const Json&), Json (*write)(const api::ServedModel&));

Handler constant_handler(Json body);

}  // namespace foveal::server
