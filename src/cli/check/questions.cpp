#include "cli/check/questions.h"

#include <cmath>

#include "api/media_url.h"
#include "base/error.h"
#include "cli/inputs.h"
#include "media/decode.h"
#include "media/draw.h"
#include "media/format.h"
#include "media/recording/pieces.h"

namespace foveal {
namespace {

constexpr const char* kAboutText = "Why is the sky blue? Answer in one sentence, then in Chinese: 天空为什么是蓝色的？";
constexpr const char* kAboutPicture = "Describe this picture.";
constexpr const char* kAboutSound = "What do you hear?";

/// A red disc and a green square under a blue sky. Its sides are not multiples of any model's patches.
Media own_picture() {
  Image image({421, 307});
  for (int y = 0; y < image.size().height; ++y) {
    for (int x = 0; x < image.size().width; ++x) {
      std::array<int, Image::kChannels> colour = {90 + y / 3, 150 + y / 4, 250};
      if (std::hypot(x - 130, y - 120) < 70) colour = {210, 40, 30};
      if (std::abs(x - 300) < 60 && std::abs(y - 210) < 60) colour = {30, 140, 60};
      std::ranges::copy(colour, image.row(y) + x * Image::kChannels);
    }
  }
  return {"the picture", std::make_shared<const std::string>(png_of(image))};
}

/// Three seconds of a rising tone.
Media own_sound() {
  std::vector<float> samples(3 * Media::kSampleRate);
  for (int i = 0; i < std::ssize(samples); ++i) {
    const double time = static_cast<double>(i) / Media::kSampleRate;
    samples[i] = static_cast<float>(0.3 * std::sin(1400 * time + 900 * time * time));
  }
  return {.name = "the sound", .samples = std::make_shared<const std::vector<float>>(std::move(samples))};
}

/// A recording comes as its samples, so that both sides hear the same.
Media given_file(const std::string& path) {
  Media file = Media::from_file(path);
  if (count_pages(file) > 0) refuse("transformers reads no documents such as {}; save a page of it as a PNG", path);
  if (detect_format(*file.bytes) != Format::kRecording) return file;
  PieceCutter cutter(file, {.piece_seconds = Cutting::kLongestSeconds}, [] {});
  if (cutter.has_frames()) refuse("`check` compares no video such as {}; give a frame of it, or its sound", path);
  std::optional<PieceCutter::Piece> whole = cutter.next();
  if (!whole || cutter.next()) refuse("{} is longer than 20 minutes; give a part of it", path);
  return std::move(whole->sound);
}

}  // namespace

CheckQuestions::CheckQuestions(const Arguments& arguments, const Abilities& abilities) : defaults_(arguments.request) {
  constexpr int kLikeliest = 5;
  defaults_.logprobs = kLikeliest;
  defaults_.max_image_tokens = 0;
  defaults_.sampling.temperature = 0;
  defaults_.sampling.ignore_eos = true;

  const std::optional<std::string> prompt = arguments.prompt ? std::optional(read_prompt(arguments)) : std::nullopt;
  for (const std::string& path : arguments.files) {
    if (defaults_.raw) refuse("--raw compares only text; leave out the files");
    const Media file = given_file(path);
    add(path, prompt.value_or(file.samples ? kAboutSound : kAboutPicture), file);
  }
  if (!all_.empty()) return;
  add("text", prompt.value_or(kAboutText));
  if (prompt || defaults_.raw) return;
  if (abilities.images) add("picture", kAboutPicture, own_picture());
  if (abilities.audio) add("sound", kAboutSound, own_sound());
}

void CheckQuestions::add(std::string name, const std::string& text, std::optional<Media> file) {
  CheckQuestion question{std::move(name), defaults_, {{"text", text}, {"raw", defaults_.raw}}};
  Message& message = question.request.messages.emplace_back(Message{.role = "user"});
  if (file) {
    const std::vector<float>* samples = file->samples.get();
    question.for_reference[samples != nullptr ? "audio" : "image"] =
        api::base64_of(samples != nullptr ? std::string_view(reinterpret_cast<const char*>(samples->data()),
                                                             sizeof(float) * samples->size())
                                          : *file->bytes);
    message.content.emplace_back(*std::move(file));
  }
  message.content.emplace_back(text);
  all_.push_back(std::move(question));
}

}  // namespace foveal
