#pragma once

#include <filesystem>
#include <span>

#include "foveal/result.h"
#include "media/image.h"

namespace foveal {

/// Outlines each box, with its label above it.
void draw_boxes(std::span<const Box> boxes, Image& image);

std::string png_of(const Image& image);
void save_png(const Image& image, const std::filesystem::path& path);

}  // namespace foveal
