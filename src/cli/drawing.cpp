#include "cli/drawing.h"

#include <unistd.h>

#include <cstring>

#include "base/ascii.h"
#include "base/error.h"
#include "media/decode.h"
#include "media/draw.h"
#include "media/format.h"
#include "media/pdf/pdf.h"

namespace foveal {

Drawing::Drawing(std::filesystem::path path, const Request& request) : path_(std::move(path)) {
  if (lowercase(path_.extension().string()) != ".png") refuse("--draw writes a PNG; end '{}' in .png", path_.string());
  if (access(absolute(path_).parent_path().c_str(), W_OK) != 0) {
    refuse("--draw cannot write {}: {}", path_.string(), std::strerror(errno));
  }
  for (const Message& message : request.messages) {
    for (const Part& part : message.content) {
      const auto* file = std::get_if<Media>(&part);
      if (file == nullptr || detect_format(*file->bytes) == Format::kRecording) continue;
      if (std::error_code missing; equivalent(path_, file->name, missing)) {
        refuse("--draw would overwrite {}, which is in the prompt; name another file", file->name);
      }
      image_ = *file;
      ++images_;
    }
  }
  if (images_ == 0) refuse("--draw needs an image to draw on; add one");
  image_.pdf_reader = make_pdf_reader(request.password);
}

void Drawing::save(const Result& result, Console& console) const {
  if (result.boxes.empty()) {
    console.notice(fmt::format("the answer has no bbox_2d, so {} has no boxes; ask the model to locate things, in JSON",
                               path_.string()));
  } else if (images_ > 1) {
    console.notice(fmt::format("the boxes are drawn on the last image, {}", image_.name));
  }
  std::vector<std::string> said_already;
  Media last = image_;
  for (const MediaInfo& media : result.media) last.page = media.kind == "image" ? media.page : last.page;
  Image image = decode_image(last, {said_already});
  draw_boxes(result.boxes, image);
  save_png(image, path_);
}

}  // namespace foveal
