#include "checkpoint/gguf/file_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <regex>

#include "base/ascii.h"
#include "foveal/error.h"
#include "platform/file.h"

namespace foveal::gguf {

bool is_gguf(const std::filesystem::path& path) {
  if (std::error_code unreadable; !is_regular_file(path, unreadable)) return false;
  try {
    return File(path).peek(4) == "GGUF";
  } catch (const InputError&) {
    return false;
  }
}

bool has_gguf_extension(std::string_view name) { return lowercase(name).ends_with(".gguf"); }

std::vector<std::string> part_names(std::string_view name) {
  static const std::regex kNumbers(R"(-(\d{5})-of-(\d{5})(\.\w+)?$)");
  const std::string whole(name);
  std::smatch found;
  if (!std::regex_search(whole, found, kNumbers)) return {whole};
  const int count = std::stoi(found[2]);
  if (const int part = std::stoi(found[1]); part < 1 || part > count) return {whole};
  std::vector<std::string> names;
  for (int part = 1; part <= count; ++part) {
    names.push_back(fmt::format("{}-{:05}-of-{:05}{}", found.prefix().str(), part, count, found[3].str()));
  }
  return names;
}

bool is_mmproj_name(std::string_view name) {
  return lowercase(std::filesystem::path(name).filename().string()).find("mmproj") != std::string::npos;
}

std::string quantization_in_name(std::string_view name) {
  static const std::regex kQuantization(R"((?:^|[-._/ ])((?:UD-)?(?:[IT]?Q\d(?:_(?:\d|K|NL|X{0,2}[SML]))*|BF16|FP?16)"
                                        R"(|FP?32|MXFP4(?:_MOE)?|NVFP4))(?=$|[-._/ ]))");
  std::string capitals(name);
  for (char& letter : capitals) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  // The last one counts, since a name may also tell what the file was made from.
  std::string last;
  for (std::sregex_iterator next(capitals.begin(), capitals.end(), kQuantization), end; next != end; ++next) {
    last = (*next)[1];
  }
  return last;
}

std::string model_in_name(std::string_view name) {
  const std::filesystem::path file = std::filesystem::path(part_names(name).front()).filename();
  std::string model = lowercase(file.stem().string());
  model = model.substr(0, model.rfind("-00001-of-"));
  for (const std::string& word : {lowercase(quantization_in_name(file.native())), std::string("mmproj")}) {
    if (const std::size_t place = model.rfind(word); place != std::string::npos) model.erase(place, word.size());
  }
  std::erase_if(model, [](unsigned char letter) { return letter < 128 && std::isalnum(letter) == 0; });
  return model;
}

bool may_be_readable(std::string_view quantization) {
  std::string name = lowercase(quantization);
  if (name.starts_with("ud-")) name.erase(0, 3);
  // llama.cpp's mixes of K-quants, IQ4_NL and IQ4_XS hold only those and the types of 32 weights. The last two were
  // Q4_0 in the order of certain CPUs.
  constexpr std::string_view kLacking[] = {"iq1",  "iq2",   "iq3",  "tq",      "q1_",    "q2_0",
                                           "mxfp", "nvfp4", "q8_1", "q4_0_4_", "q4_0_8_"};
  return std::ranges::none_of(kLacking, [&](std::string_view start) { return name.starts_with(start); });
}

}  // namespace foveal::gguf
