#pragma once

#include <exception>

#include "api/protocol.h"
#include "server/http/connection.h"

namespace foveal::server {

void respond_json(Connection& connection, const Json& body, int status = 200);

/// What a client is told of an error. `speller` rewrites the settings that the library names.
api::Failure failure_of(const std::exception& error, const Speller& speller);

/// Says what went wrong, as a response or as a stream's last frame, and gives its status. Any `own_frames`
/// stand in for the protocol's.
int respond_error(Connection& connection, const api::Protocol& protocol, const api::Failure& failure,
                  const std::string& own_frames = {});

HttpError out_of_memory();

/// Why a request failed, in words that hold nothing of the request.
std::string reason_for_log(const std::exception& error, const api::Failure& failure);

}  // namespace foveal::server
