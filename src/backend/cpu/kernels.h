#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/delta_net_sizes.h"
#include "base/grouped_weights.h"

// What the CPU backend asks of an instruction set. The files in isa/ compile this header with their own target flags,
// so it holds plain data only: the linker may keep any one copy of an inline function, even one that a CPU cannot run.

namespace foveal::cpu {

/// The inputs of a matrix are padded to a multiple of this.
inline constexpr int kInputUnit = 64;

/// What turns a group's integers back into values. `offset` is where its sums start.
struct GroupScale {
  float step;
  std::int32_t offset;
};

/// Quantised rows of a matmul's input. Both arrays are indexed [group][row], so that a tile's rows are neighbours.
struct QuantizedRows {
  std::byte* values;
  GroupScale* scales;
  int rows;
  int padded_inputs;
};

/// One row of a matmul's input.
struct InputRow {
  const float* values;
  int size;
  const float* scales;  ///< What each value is multiplied by, since its weights were divided by it.
  /// Or, for grouped weights, the value that goes to each place, with `size` for none. Null if they are in order.
  const std::int32_t* columns;
};

/// The steps of `kSuperBlock` grouped weights in each of a panel's columns, as `GroupedRow` has them. Each number is
/// followed by those of the other columns. The offsets come after all the steps, and multiples after their float16.
struct StepLayout {
  GroupFormat::Steps kind;
  bool has_offsets;
  int group;
  int step_bytes;
  int bytes;
};

enum class Epilogue { kNone, kGeluTanh, kGeluErf, kSilu, kSiluGate };

/// Some rows times one panel of weights.
struct PanelProduct {
  QuantizedRows input;
  const std::byte* panel;
  const float* bias;  ///< One for each column of the panel, or null.
  Epilogue epilogue;
  float* sums;  ///< Scratch for the rows times the panel's columns.
  float* out;   ///< Where the first row's first column goes.
  std::ptrdiff_t out_stride;
  int out_columns;
  StepLayout steps;
};

/// A core reads this many runs of memory side by side faster than it reads one.
inline constexpr int kStreams = 4;

/// One format of weights. A panel holds, for each group of inputs, its columns' steps and then their weights.
struct MatmulKernels {
  int panel_columns;
  int tile_rows;
  int group;  ///< Inputs that share a step.
  int weight_bits;
  int input_group_bytes;  ///< Of one row.
  /// `weights` has a row of `padded_inputs` for each column.
  void (*pack_panel)(const float* weights, const float* input_scales, int padded_inputs, std::byte* panel);
  /// Takes the groups from input `first` on, until they reach `end`.
  void (*quantize_row)(const InputRow& input, int first, int end, const QuantizedRows& out, int row);
  void (*multiply)(const PanelProduct& product);
  /// As `multiply` on each, for one row. The panels lie evenly apart, and their sums follow each other.
  void (*multiply_row)(const PanelProduct (&products)[kStreams]);
  /// `multiply` on one row, in two stages, so that threads can share a panel. The first stores the terms of some
  /// groups, each as a panel's width of products and then of steps. The second adds all the terms in order.
  void (*find_terms)(const PanelProduct& product, int first_group, int end_group, float* terms);
  void (*add_terms)(const PanelProduct& product, const float* terms);
  /// Runs the product's instructions at their peak rate, and says how many operations that was.
  double (*spin)(int rounds);
};

/// One kind of codes that another tool has given its weights.
struct GroupedKernels {
  MatmulKernels matmul;  ///< Without `pack_panel`, and without `multiply_row`, which was slower for them.
  int run;               ///< Inputs that share a step. A group of weights is one run, or several.
  bool is_non_linear;
  /// Takes `size` codes from each column's row, for one block.
  void (*pack_codes)(const std::uint8_t* codes, std::ptrdiff_t stride, int size, std::byte* stored);
};

struct AllGroupedKernels {
  GroupedKernels kinds[8];
};

/// The KV cache is made of tiles, each one head's keys and values for this many tokens.
inline constexpr int kTileTokens = 16;
/// Attention is computed afresh for each run of this many tokens, counted from a sequence's start.
inline constexpr int kSegmentTokens = 256;
/// Heads are padded to a multiple of this.
inline constexpr int kHeadUnit = 16;
inline constexpr int kMaxPaddedHead = 256;

/// A tile starts with this. Its int16 keys follow, then its int16 values.
struct TileScales {
  float key_step[kTileTokens];
  float value_log_step[kTileTokens];
  float value_inverse_step[kTileTokens];
};

/// A query in the form that the dot products read.
struct alignas(64) Query {
  std::byte values[kMaxPaddedHead * sizeof(float)];
  float step;
  int visible;  ///< How many of the sequence's tokens it attends to.
};

/// One query's attention over some segments. Its output so far is `sums / total`, both relative to 2^peak.
struct alignas(64) Attended {
  float sums[kMaxPaddedHead];
  float peak;
  float total;
};

struct Segment {
  const std::byte* tiles[kSegmentTokens / kTileTokens];  ///< Past the last token, any valid tile.
  /// Those of the next task, which this thread will probably do too.
  const std::byte* next_tiles[kSegmentTokens / kTileTokens];
  int first_token;
  int head_size;
  bool streams;  ///< Its queries are few, and wait for memory.
};

/// A gain or a rotation that is null is skipped.
struct HeadTransform {
  const float* gain;
  float epsilon;
  const float* rotation;
  int head_size;
  int turning;  ///< So many of the head's first channels turn.
};

struct AttentionKernels {
  int tile_rows;
  void (*norm_rope)(const float* head, const HeadTransform& transform, float* out);
  void (*store)(const float* key, const float* value, int head_size, std::byte* tile, int token);
  void (*quantize_query)(const float* values, int head_size, Query& out);
  /// Merges the segment's share into each query's state.
  void (*attend)(const Segment& segment, const Query* queries, int count, Attended* states);
  void (*merge)(const Attended& later, int head_size, Attended& state);
};

/// One head's keys and values for a segment of a tower's patches start with this. Their bytes follow.
struct alignas(64) TowerScales {
  float key_mean[kMaxPaddedHead];
  float key_step[kSegmentTokens];
  float value_mean[kMaxPaddedHead];
  float value_step[kMaxPaddedHead];
};

struct alignas(64) TowerQuery {
  float exact[kMaxPaddedHead];  ///< Scaled so that a score is a power of two.
  std::byte values[kMaxPaddedHead * sizeof(float)];
  GroupScale scale;
};

struct TowerSegment {
  std::byte* start;
  int tokens;
  int head_size;
};

struct TowerAttentionKernels {
  int tile_rows;
  /// These two take `kSegmentTokens` rows of the padded head, with zeros as padding, and overwrite them.
  void (*pack_keys)(float* keys, const TowerSegment& segment);
  void (*pack_values)(float* values, const TowerSegment& segment);
  void (*quantize_query)(const float* values, int head_size, TowerQuery& out);
  /// Merges the segment's share into the states of `tile_rows` queries.
  void (*attend)(const TowerSegment& segment, const TowerQuery* queries, Attended* states);
};

/// `addend` may be null. RMSNorm has no bias.
struct NormRow {
  float* x;
  const float* addend;
  const float* gain;
  const float* bias;
  float epsilon;
  int size;
  float* out;
};

/// One head of one token, on its way through a delta net's convolution.
struct HeadConvolution {
  const float* inputs[kMostWindow];  ///< The oldest token first. Null before the start of the sequence.
  const float* ahead;                ///< A later token's input. Rows lie too far apart for the CPU to foresee.
  const float* taps;
  std::ptrdiff_t tap_stride;
  int window;
  int size;
  float length;  ///< What the head is scaled to, or 0 to leave it.
  float epsilon;
  float* out;
};

/// Some tokens' way through 32 value columns of one head's state, which has a row of them for each channel of the key.
struct StripRecurrence {
  const float* from;  ///< Null for zeros. It may be `to`.
  float* to;
  int key_size;
  int columns;  ///< Of the 32, so many are in use.
  int tokens;
  // These are the first token's. The next token's lie `stride` further on.
  const float* query;
  const float* key;
  const float* value;
  const float* decay_and_strength;
  std::ptrdiff_t stride;
  float* out;
  std::ptrdiff_t out_stride;
};

struct DeltaNetKernels {
  void (*convolve)(const HeadConvolution& head);
  void (*recur)(const StripRecurrence& strip);
  /// x = RMSNorm(x) * gain * SiLU(gates)
  void (*gated_norm)(float* x, const float* gain, const float* gates, float epsilon, int size);
};

/// One output row of a depthwise convolution. `x` is the first row of its window.
struct DepthwiseRow {
  const float* x;
  std::ptrdiff_t x_stride;
  const float* taps;
  std::ptrdiff_t tap_stride;
  int window;
  const float* bias;
  int size;
  float* out;
};

struct Kernels {
  MatmulKernels int16;
  MatmulKernels fast16;  ///< The fastest 16-bit format, which may be less exact.
  MatmulKernels int8;
  MatmulKernels int5;
  MatmulKernels int4;
  AllGroupedKernels grouped;
  AttentionKernels attention;
  TowerAttentionKernels tower_attention;
  DeltaNetKernels delta_net;
  /// With `is_shared`, one gate serves all of x.
  void (*gate_by_sigmoid)(const float* gates, bool is_shared, float* x, int size);
  void (*convolve_depthwise)(const DepthwiseRow& row);
  void (*snake)(const float* x, const float* frequencies, const float* amplitudes, int size, float* out);
  void (*add_rms_norm)(const NormRow& row);
  void (*add_layer_norm)(const NormRow& row);
  /// Adds the squares of `row`, scaled to a sum of one, to `energies`.
  void (*add_energies)(const float* row, int size, float* energies);
  void (*read_streams)(const std::byte* start, std::size_t bytes, int streams);
};

extern const Kernels kPortableKernels;
extern const Kernels kAvx2Kernels;
extern const Kernels kAvxVnniKernels;
extern const Kernels kAvx512BwKernels;
extern const Kernels kAvx512Kernels;
extern const Kernels kAmxKernels;
extern const Kernels kNeonKernels;
extern const Kernels kI8mmKernels;

}  // namespace foveal::cpu
