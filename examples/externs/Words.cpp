#include <pipec/Runtime.h>

#include <fstream>
#include <iostream>

int main(int argc, char **argv) try {
  if (argc != 3)
    throw std::invalid_argument("usage: encode-words ARTIFACT FILE");
  pipec::LoaderOptions options{.params = {{"path", argv[2]}}};
  options.externs.source("lines", [](const std::string &path) {
    std::ifstream file(path);
    if (!file)
      throw std::runtime_error("cannot open " + path);
    return [file = std::move(file)]() mutable -> std::optional<std::string> {
      std::string line;
      return std::getline(file, line) ? std::optional(line) : std::nullopt;
    };
  });
  options.externs.function("encode", [](std::string_view text) {
    std::vector<int32_t> ids;
    for (char letter : text)
      ids.push_back(letter - 'a');
    return ids;
  });

  for (const pipec::Batch &word : pipec::Loader(pipec::Artifact::load(argv[1]), options)) {
    for (int32_t id : word[0].values<int32_t>())
      std::cout << id << ' ';
    std::cout << '\n';
  }
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
