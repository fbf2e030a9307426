// Writes beside the target, then renames.

#include "Commands/OutputFile.h"

#include "pipec/Cli/WrongCall.h"

namespace fs = std::filesystem;

namespace pipec::cli {

OutputFile::OutputFile(const std::string &name, const std::vector<std::string> &sources)
    : name(name) {
  try {
    target = fs::weakly_canonical(fs::absolute(name));
    if (fs::exists(target) && !fs::is_regular_file(target))
      wrongCall("cannot write '{}': it is not a regular file", name);
    for (const std::string &source : sources)
      if (std::error_code ignored; fs::equivalent(target, source, ignored))
        wrongCall("writing '{}' would overwrite the program", name);
    staging.emplace(target.parent_path());
  } catch (const fs::filesystem_error &error) {
    wrongCall("cannot write '{}': {}", name, error.code().message());
  }
}

void OutputFile::write(const std::string &content) {
  try {
    staging->publish(target, content);
  } catch (const fs::filesystem_error &error) {
    throw Error(ErrorKind::Data,
                fmt::format("cannot write '{}': {}", name, error.code().message()));
  }
}

} // namespace pipec::cli
