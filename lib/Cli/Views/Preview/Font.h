// A font of dots for ASCII, so that a sheet needs no font on the machine and is the same on all.

#ifndef PIPEC_CLI_VIEWS_PREVIEW_FONT_H
#define PIPEC_CLI_VIEWS_PREVIEW_FONT_H

#include <string>
#include <string_view>

namespace pipec::cli {

constexpr int kGlyphWidth = 5, kGlyphHeight = 9;
/// From one glyph to the next, and from one line to the next.
constexpr int kAdvance = kGlyphWidth + 1, kLineHeight = kGlyphHeight + 2;

/// A byte for each character of some UTF-8. A letter loses its accents, and any other character
/// that the font lacks becomes a box.
std::string toGlyphs(std::string_view text);

bool hasDot(char glyph, int x, int y);

} // namespace pipec::cli

#endif // PIPEC_CLI_VIEWS_PREVIEW_FONT_H
