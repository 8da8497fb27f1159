#include <cstdint>

#include "api/openai/transcriptions.h"
#include "foveal/error.h"

// The first line is the boundary's part of the Content-Type, and the rest is the last part of a form.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string input(reinterpret_cast<const char*>(data), size);
  const std::size_t line_end = std::min(input.find('\n'), input.size());
  const std::string head = "--x\r\nContent-Disposition: form-data; name=";
  const std::string body = head + "file\r\n\r\n\r\n" + head + input.substr(std::min(line_end + 1, size)) + "\r\n--x--";
  try {
    const auto form = foveal::api::read_form("multipart/form-data; boundary=x" + input.substr(0, line_end), body);
    const foveal::api::openai::TranscriptionCall call(form, {});
  } catch (const foveal::InputError&) {
    return 0;
  }
  return 0;
}
