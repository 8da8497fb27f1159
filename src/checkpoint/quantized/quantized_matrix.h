#pragma once

#include "checkpoint/quantized/column_groups.h"
#include "checkpoint/quantized/module_tensors.h"

namespace foveal::quantized {

/// Gives a module's weights with the file's own codes, scales and zero points.
class QuantizedMatrix {
 public:
  /// Reads and checks what the layout depends on, which is the group of each column and the zero points.
  QuantizedMatrix(const Safetensors& stored, ModuleTensors tensors);

  Shape shape() const { return {tensors_.rows, tensors_.columns}; }
  /// This matrix must outlive the result, though not what that loads.
  LazyTensor read(const Slice& slice) const;

 private:
  std::vector<int> read_group_of_columns() const;
  GroupFormat find_format() const;
  void check_unpacked_zeros() const;
  HostTensor load(const Slice& slice) const;

  const Safetensors& stored_;
  ModuleTensors tensors_;
  std::shared_ptr<const ColumnGroups> groups_;
};

}  // namespace foveal::quantized
