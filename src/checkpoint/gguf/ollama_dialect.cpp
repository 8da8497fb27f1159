#include "checkpoint/gguf/ollama_dialect.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"

namespace foveal::gguf {
namespace {

using Renames = std::vector<std::pair<std::string, std::string>>;

/// Such as "qwen3vl.".
std::string prefix_of_keys(const Header& model) {
  return model.metadata.get<std::string>("general.architecture", "") + ".";
}

std::string renamed(std::string name, const Renames& renames) {
  for (const auto& [from, to] : renames) {
    if (const std::size_t place = name.find(from); place != std::string::npos) name.replace(place, from.size(), to);
  }
  return name;
}

/// Ollama numbers DeepStack's mergers from 0, and llama.cpp by their blocks.
Renames tower_renames(const std::vector<int>& taps) {
  Renames renames = {{"v.pos_embed", "v.position_embd"},
                     {"v.patch_embed", "v.patch_embd"},
                     {"v.merger.norm", "v.post_ln"},
                     {"v.merger.linear_fc1", "mm.0"},
                     {"v.merger.linear_fc2", "mm.2"},
                     {".mlp.linear_fc1", ".ffn_up"},
                     {".mlp.linear_fc2", ".ffn_down"},
                     {".linear_fc", ".fc"},
                     {".norm1", ".ln1"},
                     {".norm2", ".ln2"}};
  for (int index = 0; const int block : taps) {
    renames.emplace_back(fmt::format("v.deepstack_merger.{}.", index++), fmt::format("v.deepstack.{}.", block));
  }
  return renames;
}

Json tower_metadata(const Settings& model, const std::string& prefix) {
  Json tower = {{"general.architecture", "clip"}};
  const std::string vision = prefix + "vision.";
  for (const auto& [key, value] : model.json().items()) {
    // A setting that the release lacks is written as 0.
    if (!key.starts_with(vision) || value == 0 || value.empty()) continue;
    const Renames renames = {
        {prefix, "clip."}, {"shortest_edge", "image_min_pixels"}, {"longest_edge", "image_max_pixels"}};
    tower[renamed(key, renames)] = value;
  }
  return tower;
}

}  // namespace

void respell_ollama_model(Header& model) {
  const std::string prefix = prefix_of_keys(model);
  Json metadata = model.metadata.json();
  // There may be a number for each layer, which is 0 in a delta net.
  const auto kv_heads = model.metadata.get<std::vector<int>>(prefix + "attention.head_count_kv", {});
  if (!kv_heads.empty()) metadata[prefix + "attention.head_count_kv"] = std::ranges::max(kv_heads);
  if (const auto sections = model.metadata.find<std::vector<int>>(prefix + "rope.mrope_section")) {
    if (!sections->empty()) metadata.emplace(prefix + "rope.dimension_sections", *sections);
  }
  if (const auto experts = model.tensors.find("blk.0.ffn_down_exps.weight"); experts != model.tensors.end()) {
    metadata.emplace(prefix + "expert_feed_forward_length", experts->second.shape.back());
  }
  model.metadata = Settings::parse(metadata.dump(), model.metadata.file());

  std::map<std::string, StoredTensor> tensors;
  for (auto& [name, tensor] : model.tensors) {
    // Nothing tells whether the norms of this draft head have had their 1 added, so it is left out.
    if (!name.starts_with("mtp.")) tensors[name.ends_with(".ssm_dt") ? name + ".bias" : name] = std::move(tensor);
  }
  model.tensors = std::move(tensors);
}

std::optional<Header> take_ollama_tower(Header& model) {
  const std::string prefix = prefix_of_keys(model);
  if (!model.tensors.contains("v.patch_embed.weight")) return {};
  constexpr int kMostBlocks = 1024;
  const int blocks = model.metadata.count(prefix + "vision.block_count", kMostBlocks);
  const auto taps = model.metadata.get<std::vector<int>>(prefix + "vision.deepstack_visual_indexes", {});
  if (std::ssize(taps) > blocks) refuse_damaged_file(model.file->path(), "its tower has more mergers than blocks");

  const Renames renames = tower_renames(taps);
  const auto is_in_tower = [](const auto& entry) { return entry.first.starts_with("v."); };
  std::map<std::string, StoredTensor> tensors;
  for (const auto& entry : model.tensors) {
    if (is_in_tower(entry)) tensors[renamed(entry.first, renames)] = entry.second;
  }
  std::erase_if(model.tensors, is_in_tower);
  // GGUF has only four axes, so the convolution's outputs and its three colours share one.
  if (Shape& shape = tensors.at("v.patch_embd.weight").shape; shape.size() == 4 && shape[0] % 3 == 0) {
    shape = {shape[0] / 3, 3, shape[1], shape[2], shape[3]};
  }

  Json metadata = tower_metadata(model.metadata, prefix);
  for (int block = 0; block < blocks; ++block) {
    metadata["clip.vision.is_deepstack_layers"].push_back(std::ranges::count(taps, block));
  }
  if (const auto up = tensors.find("v.blk.0.ffn_up.weight"); up != tensors.end()) {
    metadata.emplace("clip.vision.feed_forward_length", up->second.shape.front());
  }
  return Header{model.file, Settings::parse(metadata.dump(), model.metadata.file()), {}, std::move(tensors)};
}

}  // namespace foveal::gguf
