#pragma once

#include "api/responses/store.h"
#include "api/transcript.h"
#include "api/unused_fields.h"

namespace foveal::api::responses {

/// The whole conversation: the items of any `previous_response_id`, and then the `input`, with its references resolved.
/// `inherited` is set to the number of the former.
Json gather_items(const Field& body, Store& store, const std::function<void(std::int64_t)>& on_memory,
                  std::size_t& inherited);

struct Input {
  std::vector<Message> messages;   ///< The `instructions` come first.
  std::vector<Field> added_tools;  ///< Those of the `additional_tools` items, which they refer to.
};

Input read_items(const Json& items, std::size_t inherited, const Field& instructions, const MediaOpener& open,
                 UnusedFields& unused);

/// It has the response's id in it, so that a reference to the item finds the response.
std::string item_id(std::string_view kind, std::string_view response_id, std::size_t index);

inline constexpr std::string_view kResponsePrefix = "resp_";

}  // namespace foveal::api::responses
