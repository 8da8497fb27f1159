#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <span>

#include "base/encoder_input.h"

namespace foveal {

/// A SHA-256, since clients share the caches and none may craft a key that fits another's content.
using ContentKey = std::array<unsigned char, 32>;

ContentKey key_of(std::initializer_list<std::span<const std::byte>> pieces);
ContentKey key_of(const EncoderInput& input);

template <class T>
std::span<const std::byte> bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

}  // namespace foveal
