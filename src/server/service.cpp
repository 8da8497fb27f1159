#include "server/service.h"

namespace foveal::server {

api::ServedModel Service::describe(const Catalog::Found& found) const {
  api::ServedModel served = found.model->served;
  if (found.name != served.name) served.alias_of = std::exchange(served.name, found.name);
  served.loaded_until = models.pool.loaded_until(found.model);
  return served;
}

}  // namespace foveal::server
