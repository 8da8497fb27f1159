#include "jobs/export/pictures.h"

#include <algorithm>
#include <cmath>

#include "api/field.h"
#include "base/error.h"
#include "jobs/plan.h"
#include "media/crop.h"
#include "media/decode.h"
#include "media/draw.h"
#include "media/pdf/pdf.h"

namespace foveal::jobs {
namespace {

/// A model that loops can name thousands.
constexpr int kMostPicturesOnAPage = 100;

std::optional<Image> cut_out(const Image& page, const Region& region) {
  const auto [width, height] = page.size();
  const auto at = [](double share, int side) {
    return static_cast<int>(std::lround(std::clamp(share, 0.0, 1.0) * side));
  };
  const Box box{{}, at(region.left, width), at(region.top, height), at(region.right, width), at(region.bottom, height)};
  if (box.right <= box.left || box.bottom <= box.top) return {};
  return crop(page, box);
}

/// Of a stored result, only what tells where its page was trimmed.
MediaInfo shown_in(const FinishedItems::Entry& item) {
  const api::Field line{item.line, "a result"};
  for (const api::Field& media : line["media"] ? line["media"].items() : std::vector<api::Field>()) {
    if (!media["crop"]) continue;
    const auto side = [&](const char* name) { return media["crop"][name].whole(0).value_or(0); };
    return {.source_width = media["source_width"].whole(1).value_or(1),
            .source_height = media["source_height"].whole(1).value_or(1),
            .crop = Box{{}, side("left"), side("top"), side("right"), side("bottom")}};
  }
  return {};
}

}  // namespace

PictureCropper::PictureCropper(const std::filesystem::path& markdown, std::string password)
    : folder_(std::filesystem::path(markdown).replace_extension(kPicturesExtension)), password_(std::move(password)) {}

void PictureCropper::open(const FinishedItems::Entry& item, int page) {
  if (!document_.bytes) {
    document_ = Media::from_file(item.document);
    document_.pdf_reader = make_pdf_reader(password_);
    const api::Field line{item.line, "a result"};
    if (fmt::format("{:x}", hash_of_file(item.document)) != line["foveal"]["content"].text()) {
      refuse("{} has changed since it was read", item.document);
    }
  }
  document_.page = page;
  std::vector<std::string> said_already;
  page_ = decode_image(document_, {said_already});
  on_page_ = 0;
}

std::string PictureCropper::save(const FinishedItems::Entry& item, int page, const Region& region) {
  if (!obstacle_.empty()) return {};
  try {
    if (!page_ || document_.page != page) open(item, page);
  } catch (const InputError& error) {
    obstacle_ = error.what();
    return {};
  }
  const std::optional<Image> picture =
      page_ && on_page_ < kMostPicturesOnAPage ? cut_out(*page_, region.on_whole_page(shown_in(item))) : std::nullopt;
  if (!picture) return {};
  const std::string name = fmt::format("page-{}-{}.png", std::max(1, page), ++on_page_);
  std::error_code shown_by_saving;
  create_directory(folder_, shown_by_saving);
  save_png(*picture, folder_ / name);
  return (folder_.filename() / name).string();
}

}  // namespace foveal::jobs
