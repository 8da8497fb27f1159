#pragma once

#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "checkpoint/checkpoint.h"

// llama.cpp's converter renames every tensor and rearranges some. A family declares how to undo that.
namespace foveal::gguf {

/// Where the file keeps each index of an axis. Null if it keeps them in order.
using Order = std::shared_ptr<const std::vector<int>>;

template <class PlaceOf>
Order order_of(int size, const PlaceOf& place_of) {
  std::vector<int> places(size);
  for (int index = 0; index < size; ++index) places[index] = place_of(index);
  return std::make_shared<const std::vector<int>>(std::move(places));
}

/// One of transformers' tensors, as a view of a stored one.
struct View {
  std::string stored;
  Order rows;               ///< Or the values of a vector.
  bool skips_rows = false;  ///< The other rows belong to another view.
  Order columns;
  Shape shape;                        ///< If the converter added or dropped axes of size one.
  float (*restore)(float) = nullptr;  ///< Of each value, in a tensor of plain numbers.
  std::vector<std::string> others;    ///< Of the same shape. Their rows follow those of `stored`.
  bool are_frames = false;            ///< Instead, each is a convolution's kernel for one frame.
};

/// By their Hugging Face names. A view of a tensor that the file lacks counts as missing.
struct Views {
  /// Stands for an expert's number in the name of a view of a stack of experts.
  static constexpr std::string_view kAnyExpert = "#";

  /// The weight and the bias of a module, which `view.stored` names.
  void add_module(const std::string& module, const View& view) {
    for (const char* leaf : {".weight", ".bias"}) {
      View& added = by_name[module + leaf] = view;
      added.stored += leaf;
      for (std::string& other : added.others) other += leaf;
    }
  }

  /// Modules that were only renamed. Each side of a pair follows its prefix.
  void add_modules(const std::string& prefix, const std::string& stored_prefix,
                   std::initializer_list<std::pair<const char*, const char*>> modules) {
    for (const auto& [module, stored] : modules) add_module(prefix + module, {stored_prefix + stored});
  }

  std::map<std::string, View> by_name;
  std::vector<std::string> unneeded;  ///< Stored tensors that follow from the config, or that went into it.
};

}  // namespace foveal::gguf
