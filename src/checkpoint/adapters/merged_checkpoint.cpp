#include "checkpoint/adapters/merged_checkpoint.h"

#include <algorithm>

#include "base/error.h"
#include "checkpoint/adapters/factors.h"

namespace foveal {
namespace {

/// Calls `take` with each expert's matrix and its name. Says whether the tensor is one of fused experts.
bool for_each_expert_matrix(const Checkpoint& checkpoint, const std::string& tensor, const std::string& parameter,
                            const std::function<void(const std::string&, const StoredTensor&)>& take) {
  if (matrices_of_expert(parameter, 0).empty()) return false;
  const std::vector<StoredTensor> matrices = split_experts(checkpoint, tensor);
  for (auto matrix = matrices.begin(); matrix != matrices.end();) {
    for (const std::string& name : matrices_of_expert(parameter, matrix->expert.value_or(0))) take(name, *matrix++);
  }
  return !matrices.empty();
}

/// Empty if the change only replaces its parameter.
std::string first_update_of(const ParameterChange& change) {
  for (const std::string* tensor : {&change.a, &change.embedding_a, &change.added_bias, &change.token_rows}) {
    if (!tensor->empty()) return *tensor;
  }
  return {};
}

}  // namespace

MergedCheckpoint::MergedCheckpoint(std::unique_ptr<Checkpoint> base, std::shared_ptr<const Adapter> adapter,
                                   const TensorNames& names)
    : base_(std::move(base)), adapter_(std::move(adapter)), key_of_(names.aliases) {
  for (const auto& [parameter, change] : adapter_->changes()) {
    if (changes_.emplace(key_of_(parameter), &change).second) continue;
    refuse("{} changes {} under two names; save one adapter with PEFT's save_pretrained", adapter_->folder().string(),
           parameter);
  }
  list_base();

  const bool changes_tied_pair =
      names.is_head_tied && (changes_.contains(kEmbeddingKey) || changes_.contains(kHeadKey));
  if (changes_tied_pair && merged_.contains(kEmbeddingKey) != merged_.contains(kHeadKey)) {
    const bool has_head = merged_.contains(kHeadKey);
    added_twin_ = has_head ? kEmbeddingKey : kHeadKey;
    merged_.emplace(added_twin_, merged_.at(has_head ? kHeadKey : kEmbeddingKey));
  }
  for (const auto& [key, change] : changes_) replace_whole(key, *change);
  if (changes_tied_pair) {
    share_whole(kEmbeddingKey, kHeadKey);
    share_whole(kHeadKey, kEmbeddingKey);
  }
  check_vocabulary();
  for (const auto& [key, change] : changes_) attach_updates(key, *change);
  if (changes_tied_pair) share_token_rows();
}

void MergedCheckpoint::list_base() {
  const auto add = [&](const std::string& name, const StoredTensor& stored) {
    names_.insert(name);
    merged_.emplace(key_of_(name), MergedTensor{stored});
  };
  for (const std::string& tensor : base_->tensors()) {
    if (!for_each_expert_matrix(*base_, tensor, tensor, add)) add(tensor, StoredTensor::whole(*base_, tensor));
  }
}

MergedTensor& MergedCheckpoint::match(const std::string& key, const std::string& wanted_by) {
  const auto found = merged_.find(key);
  if (found == merged_.end() || found->second.stored.shape.empty()) {
    refuse("{} has {}, which matches nothing in {}; name the model that the adapter was trained on",
           adapter_->folder().string(), wanted_by, name());
  }
  return found->second;
}

void MergedCheckpoint::replace_whole(const std::string& key, const ParameterChange& change) {
  const std::string& tensor = change.whole();
  if (tensor.empty()) return;
  const auto replace = [&](const std::string& matrix, const StoredTensor& replacement) {
    StoredTensor& stored = match(matrix, tensor).stored;
    Shape expected = stored.shape;
    if (has_row_for_each_token(matrix)) expected[0] = adapter_->vocabulary().value_or(0);
    if (replacement.shape != expected) adapter_->expect(tensor, expected);
    stored = replacement;
  };
  if (!for_each_expert_matrix(adapter_->tensors(), tensor, key, replace)) {
    replace(key, StoredTensor::whole(adapter_->tensors(), tensor));
  }
}

// A tied pair is one parameter, until PEFT makes a copy of one of the two.
void MergedCheckpoint::share_whole(const std::string& from, const std::string& to) {
  if (!changes_.contains(from) || (changes_.contains(to) && !changes_.at(to)->whole().empty())) return;
  const std::string& shared = adapter_->config().keeps_tying() ? changes_.at(from)->whole() : changes_.at(from)->frozen;
  if (!shared.empty()) merged_.at(to).stored = StoredTensor::whole(adapter_->tensors(), shared);
}

// PEFT ties trainable tokens. It does not tie factors, so those change only the layer that they were trained on.
void MergedCheckpoint::share_token_rows() {
  MergedTensor& head = merged_.at(kHeadKey);
  if (!head.token_rows) head.token_rows = merged_.at(kEmbeddingKey).token_rows;
}

void MergedCheckpoint::check_vocabulary() const {
  const std::optional<int> vocabulary = adapter_->vocabulary();
  for (const char* key : {kEmbeddingKey, kHeadKey}) {
    if (!vocabulary || !merged_.contains(key)) continue;
    if (const int rows = Slice::whole(merged_.at(key).stored.shape).rows; rows != *vocabulary) {
      refuse("{} has {} tokens but no {}, and the model's has {}; save the adapter with save_embedding_layers=True",
             adapter_->folder().string(), *vocabulary, key, rows);
    }
  }
}

void MergedCheckpoint::attach_updates(const std::string& key, const ParameterChange& change) {
  const std::string tensor = first_update_of(change);
  if (tensor.empty()) return;
  if (!change.added_bias.empty() && !merged_.contains(key)) {
    refuse("{} sets lora_bias, and the model's {} has no bias to merge that into; train the adapter without it",
           adapter_->folder().string(), change.target);
  }
  const auto unchanged = [&](const std::string& matrix) -> MergedTensor& {
    MergedTensor& merged = match(matrix, tensor);
    if (merged.update) {
      refuse("{} changes {} twice; save one adapter with PEFT's save_pretrained", adapter_->folder().string(), matrix);
    }
    return merged;
  };
  if (matrices_of_expert(key, 0).empty() || tensor != change.a || !change.magnitudes.empty()) {
    MergedTensor& merged = unchanged(key);
    merged.update = read_update(*adapter_, change, merged.stored.shape);
    merged.token_rows = read_token_rows(*adapter_, change, merged.stored.shape);
    return;
  }
  const std::vector<std::string> first = matrices_of_expert(key, 0);
  const Shape shape = match(first.front(), tensor).stored.shape;
  // The model refuses such a checkpoint when it asks for the tensor.
  if (shape.size() != 2 || shape[0] < 1) return;
  int experts = 1;
  while (merged_.contains(matrices_of_expert(key, experts).front())) ++experts;
  std::vector<LowRankUpdate> updates =
      read_expert_updates(*adapter_, change, shape, experts, static_cast<int>(first.size()));
  auto update = updates.begin();
  for (int expert = 0; expert < experts; ++expert) {
    for (const std::string& matrix : matrices_of_expert(key, expert)) unchanged(matrix).update = std::move(*update++);
  }
}

const MergedTensor* MergedCheckpoint::find(const std::string& tensor) const {
  const std::string key = key_of_(tensor);
  const auto found = merged_.find(key);
  return found != merged_.end() && (key == added_twin_ || names_.contains(tensor)) ? &found->second : nullptr;
}

std::string MergedCheckpoint::fingerprint() const {
  return base_->fingerprint() + adapter_->tensors().fingerprint() + adapter_->config().fields().json().dump();
}

OpenFiles MergedCheckpoint::mapped_files() const {
  OpenFiles files = base_->mapped_files();
  std::ranges::copy(adapter_->tensors().mapped_files(), std::back_inserter(files));
  return files;
}

std::vector<std::string> MergedCheckpoint::tensors() const { return {names_.begin(), names_.end()}; }

std::optional<Shape> MergedCheckpoint::shape(const std::string& tensor) const {
  const MergedTensor* merged = find(tensor);
  return merged == nullptr ? std::nullopt : std::optional(merged->stored.shape);
}

std::string MergedCheckpoint::stored_as(const std::string& tensor) const {
  const MergedTensor* merged = find(tensor);
  return merged == nullptr ? base_->stored_as(tensor) : merged->stored.checkpoint->stored_as(merged->stored.name);
}

LazyTensor MergedCheckpoint::read(const std::string& tensor, const Slice& slice) const {
  return merged_.at(key_of_(tensor)).read(slice);
}

}  // namespace foveal
