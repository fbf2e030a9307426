// The glyphs, and the characters that they stand for.

#include "Views/Preview/Font.h"

#include "pipec/Support/Printable.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

namespace pipec::cli {
namespace {

constexpr char kFirst = ' ', kBox = '\x7f';
constexpr int kGlyphsInBand = 16;

// clang-format off
constexpr std::string_view kDots[] = {
"        #    # #   # #    #   ##  #  ##     #      #   #                                      #",
"        #    # #   # #   #### ##  # #  #    #     #     #   # # #   #                        # ",
"        #    # #  ##### # #      #  #  #    #    #       #   ###    #                        # ",
"        #          # #   ###    #    ##          #       #  ##### #####       #####         #  ",
"        #         #####   # #  #    # # #        #       #   ###    #                      #   ",
"                   # #  ####  #  ## #  #          #     #   # # #   #     #                #   ",
"        #          # #    #   #  ##  ## #          #   #                  #           #   #    ",
"                                                                         #                     ",
"                                                                                               ",

" ###    #    ###   ###     #  #####  ###  #####  ###   ###                  #       #      ### ",
"#   #  ##   #   # #   #   ##  #     #         # #   # #   #                #         #    #   #",
"#  ## # #       #     #  # #  ####  #        #  #   # #   #   #     #     #   #####   #       #",
"# # #   #     ##    ##  #  #      # ####     #   ###   ####              #             #     # ",
"##  #   #    #        # #####     # #   #   #   #   #     #               #   #####   #     #  ",
"#   #   #   #     #   #    #  #   # #   #   #   #   #     #         #      #         #         ",
" ###  ##### #####  ###     #   ###   ###    #    ###   ###    #     #       #       #       #  ",
"                                                                   #                           ",
"                                                                                               ",

" ###    #   ####   ###  ####  ##### #####  ###  #   # #####     # #   # #     #   # #   #  ### ",
"#   #  # #  #   # #   # #   # #     #     #   # #   #   #       # #  #  #     ## ## ##  # #   #",
"# ### #   # #   # #     #   # #     #     #     #   #   #       # # #   #     # # # ##  # #   #",
"# # # #   # ####  #     #   # ####  ####  #  ## #####   #       # ##    #     # # # # # # #   #",
"# ### ##### #   # #     #   # #     #     #   # #   #   #   #   # # #   #     #   # #  ## #   #",
"#     #   # #   # #   # #   # #     #     #   # #   #   #   #   # #  #  #     #   # #  ## #   #",
" #### #   # ####   ###  ####  ##### #      #### #   # #####  ###  #   # ##### #   # #   #  ### ",
"                                                                                               ",
"                                                                                               ",

"####   ###  ####   ###  ##### #   # #   # #   # #   # #   # #####  ###  #      ###    #        ",
"#   # #   # #   # #   #   #   #   # #   # #   # #   # #   #     #  #     #       #   # #       ",
"#   # #   # #   # #       #   #   # #   # #   #  # #   # #     #   #     #       #  #   #      ",
"####  #   # ####   ###    #   #   #  # #  # # #   #     #     #    #      #      #             ",
"#     #   # #  #      #   #   #   #  # #  # # #  # #    #    #     #       #     #             ",
"#     # # # #   # #   #   #   #   #   #   ## ## #   #   #   #      #       #     #             ",
"#      ###  #   #  ###    #    ###    #   #   # #   #   #   #####  #        #    #             ",
"          #                                                        ###         ###        #####",
"                                                                                               ",

" #          #               #         ###       #       #      #  #      ##                    ",
"  #         #               #        #          #                 #       #                    ",
"       ###  ####   ####  ####  ###  ####   #### ####   ##     ##  #   #   #   ####  ####   ### ",
"          # #   # #     #   # #   #  #    #   # #   #   #      #  #  #    #   # # # #   # #   #",
"       #### #   # #     #   # #####  #    #   # #   #   #      #  ###     #   # # # #   # #   #",
"      #   # #   # #     #   # #      #    #   # #   #   #      #  #  #    #   # # # #   # #   #",
"       #### ####   ####  ####  ####  #     #### #   #  ###     #  #   #    ## # # # #   #  ### ",
"                                              #                #                               ",
"                                           ###               ##                                ",

"                         #                                           ##   #   ##          #####",
"                         #                                          #     #     #         #   #",
"####   #### # ###  #### ####  #   # #   # #   # #   # #   # #####   #     #     #    #    #   #",
"#   # #   # ##    #      #    #   # #   # # # #  # #  #   #    #  ##      #      ## # # # #   #",
"#   # #   # #      ###   #    #   #  # #  # # #   #   #   #   #     #     #     #      #  #   #",
"#   # #   # #         #  #    #   #  # #  # # #  # #  #   #  #      #     #     #         #   #",
"####   #### #     ####    ###  ####   #    # #  #   #  #### #####    ##   #   ##          #####",
"#         #                                               #               #                    ",
"#         #                                            ###                                     ",
};
// clang-format on
static_assert(std::ranges::all_of(kDots, [](std::string_view row) {
  return row.size() == kGlyphsInBand * kAdvance - 1;
}));

} // namespace

std::string toGlyphs(std::string_view text) {
  std::string glyphs;
  while (!text.empty()) {
    auto [value, length] = decodeUtf8(text);
    text.remove_prefix(length);
    std::array<utf8proc_int32_t, 8> parts{};
    int boundary = 0;
    auto options = static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_STRIPMARK);
    // An accent by itself has no parts left.
    if (utf8proc_decompose_char(static_cast<utf8proc_int32_t>(value), parts.data(), parts.size(),
                                options, &boundary) != 0)
      glyphs += parts[0] >= kFirst && parts[0] < kBox ? static_cast<char>(parts[0]) : kBox;
  }
  return glyphs;
}

bool hasDot(char glyph, int x, int y) {
  int index = glyph - kFirst;
  return kDots[index / kGlyphsInBand * kGlyphHeight + y][index % kGlyphsInBand * kAdvance + x] ==
         '#';
}

} // namespace pipec::cli
