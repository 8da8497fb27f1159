#include "jobs/export/pictures.h"

#include <algorithm>
#include <cmath>

#include "api/field.h"
#include "base/error.h"
#include "jobs/plan.h"
#include "media/decode.h"
#include "media/draw.h"
#include "media/pdf/pdf.h"

namespace foveal::jobs {
namespace {

/// A model that loops can name thousands.
constexpr int kMostPicturesOnAPage = 100;

std::optional<Image> crop(const Image& page, const Region& region) {
  const auto [width, height] = page.size();
  const auto at = [](double share, int side) {
    return static_cast<int>(std::lround(std::clamp(share, 0.0, 1.0) * side));
  };
  const int left = at(region.left, width);
  const int top = at(region.top, height);
  const Size size{at(region.right, width) - left, at(region.bottom, height) - top};
  if (size.width <= 0 || size.height <= 0) return {};
  Image part(size);
  for (int y = 0; y < size.height; ++y) {
    std::copy_n(page.row(top + y) + left * Image::kChannels, part.row_bytes(), part.row(y));
  }
  return part;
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
  const std::optional<Image> picture = page_ && on_page_ < kMostPicturesOnAPage ? crop(*page_, region) : std::nullopt;
  if (!picture) return {};
  const std::string name = fmt::format("page-{}-{}.png", std::max(1, page), ++on_page_);
  std::error_code shown_by_saving;
  create_directory(folder_, shown_by_saving);
  save_png(*picture, folder_ / name);
  return (folder_.filename() / name).string();
}

}  // namespace foveal::jobs
