#pragma once

#include <vector>

#include "foveal/hub.h"
#include "hub/cache.h"
#include "hub/client.h"

namespace foveal {

/// Brings the files into the cache, verified, after checking that the disk has room for them. A file grows as
/// HASH.incomplete, which the next run resumes, so the process may be killed at any moment.
void download(HubClient& client, const RepoCache& cache, const std::vector<RemoteFile>& files,
              const FetchOptions& options);

}  // namespace foveal
