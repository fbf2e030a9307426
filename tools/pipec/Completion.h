// Answers a shell's Tab from the option parser, so that it knows each command and option.

#ifndef PIPEC_TOOLS_COMPLETION_H
#define PIPEC_TOOLS_COMPLETION_H

#include <CLI/App.hpp>

namespace pipec::cli {

/// What may stand for the last of `words`, which follow the program's name. The first line is
/// `none`, `folders`, or `files` and any extensions: the paths that the shell should add. The
/// second has the start of the word that stays, such as `--param=root=`. Each further line has a
/// choice for the rest of the word, and may have a tab and a description.
std::string listCompletions(const CLI::App &app, std::vector<std::string> words);

} // namespace pipec::cli

#endif // PIPEC_TOOLS_COMPLETION_H
