#include "jobs/lines.h"

#include <cstring>

#include "base/ascii.h"
#include "base/error.h"
#include "text/text_file.h"

namespace foveal::jobs {

LineReader::LineReader(std::filesystem::path path) : path_(std::move(path)), file_(path_, std::ios::binary) {
  if (!file_) refuse("cannot read {}: {}", path_.string(), std::strerror(errno));
}

bool LineReader::next(Line& line) {
  while (std::getline(file_, line.text)) {
    line.number = ++number_;
    line.offset = offset_;
    line.is_ended = !file_.eof();
    offset_ += std::ssize(line.text) + 1;
    // Files that were joined with `cat` have a BOM on any line.
    line.text = trim(without_bom(line.text));
    if (!line.text.empty()) return true;
  }
  if (file_.bad()) fail("cannot read {}: {}", path_.string(), std::strerror(errno));
  return false;
}

std::string LineReader::at(std::int64_t offset) {
  file_.clear();
  file_.seekg(offset_ = offset);
  Line line;
  if (!next(line)) fail("{} has changed while it was read; run the command again", path_.string());
  return std::move(line.text);
}

}  // namespace foveal::jobs
