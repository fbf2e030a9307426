// Lays out UTF-8 in the columns of a terminal.

#ifndef PIPEC_CLI_VIEWS_TEXT_H
#define PIPEC_CLI_VIEWS_TEXT_H

#include <string>
#include <string_view>
#include <vector>

namespace pipec::cli {

size_t widthOf(std::string_view text);

/// With blanks after it, or before it, up to the width.
std::string alignLeft(std::string_view text, size_t width);
std::string alignRight(std::string_view text, size_t width);

/// With "..." in place of the end, or the start, that exceeds the width.
std::string keepStart(std::string_view text, size_t width);
std::string keepEnd(std::string_view text, size_t width);

/// Breaks at blanks, but not inside `[ ]` or after a colon. The last line tells of any cut.
std::vector<std::string> wrap(std::string_view text, size_t width, size_t mostLines);

/// Appends the line without its last blanks, and a line break.
void appendLine(std::string &out, std::string_view line);

} // namespace pipec::cli

#endif // PIPEC_CLI_VIEWS_TEXT_H
