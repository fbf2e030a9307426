// Runs a target on files, with no fuzzer, and says what it made of each.
// Usage: replay TARGET FILE...    With no argument, it lists the targets.

#include "Fuzz.h"

#include <iostream>
#include <vector>

using namespace pipec::fuzz;

int main(int argc, char **argv) try {
  if (argc < 2) {
    for (const auto &[name, target] : targets())
      std::cout << name << '\n';
    return 0;
  }
  require(targets().contains(argv[1]), "the first argument names a target");
  for (const char *path : std::span(argv + 2, argv + argc)) {
    std::cout << path << ": " << std::flush;
    std::string contents = readFile(path);
    // With nothing behind them, so that a sanitizer sees an overrun.
    std::vector<char> bytes(contents.begin(), contents.end());
    std::cout << (targets().at(argv[1])({bytes.data(), bytes.size()}) ? "read\n" : "refused\n");
  }
} catch (const std::exception &error) {
  std::cerr << "an exception escaped: " << error.what() << '\n';
  return 1;
}
