#pragma once

#include <string>

#include "hub/http.h"

namespace foveal {

/// An access token for Cloud Storage: from a variable, from the file that `GOOGLE_APPLICATION_CREDENTIALS` names, or
/// from gcloud. Empty if there is none.
std::string find_google_token(const std::function<void(const std::string&)>& on_notice);

/// What one of Google's servers says in the body of an error, as one line.
std::string reason_of_google(const HttpResponse& response);

}  // namespace foveal
