#include "api/extensions.h"

#include <algorithm>

#include "base/error.h"
#include "base/messages.h"
#include "base/sampling_options.h"
#include "media/pages.h"
#include "text/schema/answer_rule.h"

namespace foveal::api {
namespace {

constexpr std::size_t kMostChoiceTexts = 100'000;

std::vector<std::string_view> joined(std::vector<std::string_view> own, std::initializer_list<std::string_view> more) {
  own.insert(own.end(), more);
  return own;
}

/// A request that has nothing but this constraint. Refuses one that cannot be enforced.
Request read_constraint(std::string_view kind, const Field& field) {
  Request bound;
  if (kind == "json") bound.schema = field.value.is_string() ? field.text() : field.object();
  if (kind == "json_object") set_any_object(bound);
  if (kind == "regex") bound.pattern = field.text();
  if (kind == "choice") {
    if (field.value.size() > kMostChoiceTexts) refuse("it has more than the limit of {}", kMostChoiceTexts);
    for (const Field& choice : field.items()) bound.choices.push_back(choice.text());
  }
  if (!binds_answer(bound)) refuse("it is empty");
  schema::Grammar trial;
  schema::answer_rule(bound, trial);
  return bound;
}

}  // namespace

std::vector<std::string_view> with_media_fields(std::vector<std::string_view> own) {
  return joined(std::move(own),
                {"min_pixels", "max_pixels", "mm_processor_kwargs", "pages", "password", "trim_margins"});
}

void read_media_options(const Field& body, Request& request, UnusedFields& unused) {
  const Field processor = body["mm_processor_kwargs"];
  if (processor) unused.allow_only(processor, {"min_pixels", "max_pixels", "fps", "use_audio_in_video"});
  for (const Field& place : {processor, body}) {
    set_if_given(request.min_pixels, place["min_pixels"].whole(1));
    set_if_given(request.max_pixels, place["max_pixels"].whole(1));
  }
  if (const Field pages = body["pages"]) request.pages = parse_pages(pages.text(), "pages");
  if (const Field password = body["password"]) request.password = password.text();
  set_if_given(request.trim_margins, body["trim_margins"].flag());
  set_if_given(request.clips.fps, processor["fps"].number(1e-6, 1e6));
  set_if_given(request.clips.audio, processor["use_audio_in_video"].flag());
}

std::vector<std::string_view> with_answer_fields(std::vector<std::string_view> own) {
  for (const SamplingOption& option : sampling_options()) own.emplace_back(option.name);
  return joined(std::move(own), {"structured_outputs", "guided_json", "guided_regex", "guided_choice"});
}

void read_structured_outputs(const Field& body, bool is_bound, Request& request, UnusedFields& unused) {
  const Field outputs = body["structured_outputs"];
  if (outputs.value.is_object()) {
    unused.allow_only(outputs, {"json", "regex", "choice", "json_object"});
  } else if (outputs) {
    unused.cannot_honour(outputs, "it is no object");
  }
  const std::pair<std::string_view, Field> fields[] = {{"json", outputs["json"]},
                                                       {"regex", outputs["regex"]},
                                                       {"choice", outputs["choice"]},
                                                       {"json", body["guided_json"]},
                                                       {"regex", body["guided_regex"]},
                                                       {"choice", body["guided_choice"]},
                                                       {"json_object", outputs["json_object"]}};
  for (const auto& [kind, field] : fields) {
    if (!field || field.value == false) continue;
    try {
      if (is_bound) refuse("another field binds the answer already");
      if (request.continue_final_message) refuse("it holds for a whole answer, and this one continues a message");
      Request bound = read_constraint(kind, field);
      request.schema = std::move(bound.schema);
      request.pattern = std::move(bound.pattern);
      request.choices = std::move(bound.choices);
      request.show_schema = request.show_schema && kind == "json";
      is_bound = true;
    } catch (const InputError& error) {
      unused.cannot_honour(field, error.what());
    }
  }
}

std::vector<std::string_view> with_chat_fields(std::vector<std::string_view> own) {
  return with_media_fields(
      with_answer_fields(joined(std::move(own), {"chat_template_kwargs", "thinking_token_budget"})));
}

void read_chat_extensions(const Field& body, Request& request, UnusedFields& unused) {
  request.split_reasoning = true;
  if (const Field variables = body["chat_template_kwargs"]) request.template_variables = variables.object();
  if (const auto budget = body["thinking_token_budget"].whole(-1); budget >= 0) request.max_reasoning_tokens = budget;
  read_media_options(body, request, unused);
}

void set_schema(const Field& schema, const Field& description, Request& request) {
  request.schema = schema.object();
  if (!request.show_schema || !description.value.is_string() || description.text().empty()) return;
  Json described = schema.value;
  const Json own = described.value("description", Json());
  described["description"] = own.is_string() && own != description.value
                                 ? description.text() + "\n" + own.get<std::string>()
                                 : description.text();
  request.schema = described.dump();
}

void set_any_object(Request& request) {
  request.schema = R"({"type": "object"})";
  request.show_schema = false;
}

std::optional<std::string> extension_for(const NamedSetting& setting) {
  std::string_view field = setting.name;
  if (setting.name == "fps") field = "mm_processor_kwargs.fps";
  if (setting.name == "audio") field = "mm_processor_kwargs.use_audio_in_video";
  const auto known = with_chat_fields({"dimensions", "instruction", "truncate"});
  if (field == setting.name && std::ranges::count(known, field) == 0) return {};
  return setting.value.empty() ? fmt::format("`{}`", field) : fmt::format("`{}={}`", field, setting.value);
}

}  // namespace foveal::api
