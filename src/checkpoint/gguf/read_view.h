#pragma once

#include <optional>

#include "checkpoint/gguf/header.h"
#include "checkpoint/gguf/views.h"

// Each load maps the rows that it needs, so they leave memory as soon as they are packed.
namespace foveal::gguf {

/// The shape of the stored tensor, or of one expert of a stack, with the axes that transformers gives it.
Shape matrix_shape(const View& view, const StoredTensor& stored, bool is_stack);

/// Quantised rows keep their groups. The view must fit the tensor.
LazyTensor read_view(const View& view, const StoredTensor& stored, std::optional<int> expert, const Slice& slice);

/// Joins tensors of one shape into a tensor of the shape `whole`. They take turns, each giving `run` values.
LazyTensor read_joined(const std::vector<StoredTensor>& parts, std::int64_t run, const Shape& whole,
                       const Slice& slice);

}  // namespace foveal::gguf
