#pragma once

#include "api/call.h"
#include "api/unused_fields.h"
#include "base/speller.h"

// The fields of vLLM and of foveal, which every API takes beside its own.

namespace foveal::api {

/// `own`, and the fields that `read_media_options` reads.
std::vector<std::string_view> with_media_fields(std::vector<std::string_view> own);
void read_media_options(const Field& body, Request& request, UnusedFields& unused);

/// `own`, the sampling options, and the fields that `read_structured_outputs` reads.
std::vector<std::string_view> with_answer_fields(std::vector<std::string_view> own);
/// Reads vLLM's `structured_outputs` and its older `guided_*`. It comes after all else that could conflict with them.
/// `is_bound` says whether the API's own field has bound the answer.
void read_structured_outputs(const Field& body, bool is_bound, Request& request, UnusedFields& unused);

/// `own`, all of the above, and the fields that `read_chat_extensions` reads.
std::vector<std::string_view> with_chat_fields(std::vector<std::string_view> own);
/// Reads those for the template, the reasoning and the media.
void read_chat_extensions(const Field& body, Request& request, UnusedFields& unused);

/// Holds the answer to the schema. A description is for the model to read, if it is shown the schema.
void set_schema(const Field& schema, const Field& description, Request& request);
/// Holds the answer to any JSON object, which there is no need to show.
void set_any_object(Request& request);

/// How the fields above give a setting, if they can.
std::optional<std::string> extension_for(const NamedSetting& setting);

}  // namespace foveal::api
