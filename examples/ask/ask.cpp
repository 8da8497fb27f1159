// Asks a model one question about some images, and prints the answer as it comes.

#include <foveal/engine.h>
#include <foveal/hub.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc < 3) {
    std::cerr << "usage: ask MODEL QUESTION [IMAGE...]\n";
    return 2;
  }
  foveal::Message question{.role = "user"};
  for (int i = 3; i < argc; ++i) question.content.emplace_back(foveal::Media::from_file(argv[i]));
  question.content.emplace_back(argv[2]);

  foveal::Engine engine(foveal::fetch_model(argv[1]));
  foveal::Stream stream = engine.submit({.messages = {question}, .sampling = {.max_tokens = 64, .temperature = 0}});
  while (const auto event = stream.next()) {
    if (const auto* piece = std::get_if<foveal::Text>(&*event)) std::cout << piece->text << std::flush;
    if (const auto* notice = std::get_if<foveal::Notice>(&*event)) std::cerr << notice->text << '\n';
  }
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
