#pragma once

#include "foveal/request.h"
#include "media/decode_report.h"
#include "media/image.h"

// JP2 files and bare codestreams, through OpenJPEG. libvips 8.14 takes their channels from the header, before a
// palette is applied.

namespace foveal {

Size measure_jpeg2000(const Media& file);

Image decode_jpeg2000(const Media& file, const DecodeReport& report);

}  // namespace foveal
