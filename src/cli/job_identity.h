#pragma once

#include <set>

#include "cli/load.h"
#include "jobs/answers.h"
#include "jobs/item.h"

namespace foveal {

/// Goes by the model that is `loaded`. If that is null, it goes by what is on the disk now, and downloads nothing.
/// One of the `known` jobs may spare it from reading the weights.
jobs::JobIdentity identify_job(const Arguments& arguments, const jobs::Question& question, bool per_page,
                               const LoadedModel* loaded, const std::set<jobs::JobIdentity>& known);

}  // namespace foveal
