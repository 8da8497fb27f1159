#pragma once

#include "api/protocol.h"

namespace foveal::api::openai {

class Protocol : public api::Protocol {
 public:
  std::string_view stream_type() const override;
  std::string progress_frame(double fraction) const override;
  Json error_body(const Failure& failure) const override;
  std::string error_frame(const Failure& failure) const override;
  std::optional<std::string> field_for(const NamedSetting& setting) const override;
};

const api::Protocol& protocol();

}  // namespace foveal::api::openai
