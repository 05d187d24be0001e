#include "viewer/raster.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "media/recode.h"

namespace robospool::viewer {
namespace {

constexpr int kJpegQuality = 90;

/// ASCII from the space to the underscore, so that labels need no font file.
constexpr int kGlyphsAcross = 16;
constexpr int kGlyphWidth = 6;
constexpr int kGlyphHeight = 7;
constexpr auto kGlyphs = std::to_array<std::string_view>({
    "        #    # #   # #    #   ##     ##     #      #   #                                      # ",
    "        #    # #   # #   #### ##  # #  #    #     #     #   # # #   #                         # ",
    "        #         ##### # #      #  # #          #       #   ###    #                        #  ",
    "        #          # #   ###    #    #           #       #  ##### #####        ###          #   ",
    "        #         #####   # #  #    # # #        #       #   ###    #     #                #    ",
    "                   # #  ####  #  ## #  #          #     #   # # #   #     #               #     ",
    "        #          # #    #      ##  ## #          #   #                 #            #   #     ",
    " ###    #    ###   ###     #  #####  ###  #####  ###   ###                 #         #     ###  ",
    "#   #  ##   #   # #   #   ##  #     #         # #   # #   #               #           #   #   # ",
    "#  ##   #       #     #  # #  ####  #        #  #   # #   #   #     #    #    #####    #      # ",
    "# # #   #     ##    ##  #  #      # ####     #   ###   ####             #               #    #  ",
    "##  #   #    #        # #####     # #   #   #   #   #     #              #    #####    #    #   ",
    "#   #   #   #     #   #    #  #   # #   #   #   #   #     #   #     #     #           #         ",
    " ###   ###  #####  ###     #   ###   ###    #    ###   ###         #       #         #      #   ",
    " ###   ###  ####   ###  ####  ##### #####  ###  #   #  ###      # #   # #     #   # #   #  ###  ",
    "#   # #   # #   # #   # #   # #     #     #   # #   #   #       # #  #  #     ## ## #   # #   # ",
    "# ### #   # #   # #     #   # #     #     #     #   #   #       # # #   #     # # # ##  # #   # ",
    "# # # ##### ####  #     #   # ####  ####  #  ## #####   #       # ##    #     # # # # # # #   # ",
    "# ### #   # #   # #     #   # #     #     #   # #   #   #       # # #   #     #   # #  ## #   # ",
    "#     #   # #   # #   # #   # #     #     #   # #   #   #   #   # #  #  #     #   # #   # #   # ",
    " ###  #   # ####   ###  ####  ##### #      ###  #   #  ###   ###  #   # ##### #   # #   #  ###  ",
    "####   ###  ####   ###  ##### #   # #   # #   # #   # #   # #####  ###  #      ###    #         ",
    "#   # #   # #   # #   #   #   #   # #   # #   # #   # #   #     #  #    #        #   # #        ",
    "#   # #   # #   # #       #   #   # #   # #   #  # #   # #     #   #     #       #  #   #       ",
    "####  #   # ####   ###    #   #   # #   # # # #   #     #     #    #      #      #              ",
    "#     # # # #  #      #   #   #   #  # #  # # #  # #    #    #     #       #     #              ",
    "#     #  #  #   # #   #   #   #   #  # #  ## ## #   #   #   #      #        #    #              ",
    "#      ## # #   #  ###    #    ###    #   #   # #   #   #   #####  ###      #  ###        ##### ",
});
constexpr int kDot = Raster::kLetterHeight / kGlyphHeight;

int glyph_of(char letter) {
  if (letter >= 'a' && letter <= 'z') return letter - 'a' + 'A' - ' ';
  if (letter == '|') return glyph_of('/');
  if (letter == '\n') return glyph_of(' ');
  return (letter >= ' ' && letter <= '_' ? letter : '?') - ' ';
}

}  // namespace

Raster::Raster(int height, int width, Colour background)
    : height_(height), width_(width), pixels_(static_cast<size_t>(height) * width, background) {}

void Raster::fill(int top, int left, int height, int width, Colour colour) {
  for (int y = std::max(top, 0); y < std::min(top + height, height_); ++y) {
    for (int x = std::max(left, 0); x < std::min(left + width, width_); ++x) pixels_[y * width_ + x] = colour;
  }
}

void Raster::paste(int top, int left, const Raster& picture) {
  for (int y = 0; y < picture.height_; ++y) {
    for (int x = 0; x < picture.width_; ++x) fill(top + y, left + x, 1, 1, picture.pixels_[y * picture.width_ + x]);
  }
}

void Raster::write(int top, int left, std::string_view text, Colour colour) {
  for (const char letter : text) {
    if (left >= width_) return;
    if (continues_character(letter)) continue;
    const int glyph = glyph_of(letter);
    for (int y = 0; y < kGlyphHeight; ++y) {
      const std::string_view row = kGlyphs[glyph / kGlyphsAcross * kGlyphHeight + y];
      for (int x = 0; x < kGlyphWidth; ++x) {
        if (row[glyph % kGlyphsAcross * kGlyphWidth + x] == '#')
          fill(top + y * kDot, left + x * kDot, kDot, kDot, colour);
      }
    }
    left += kLetterWidth;
  }
}

Bytes Raster::encode(Coding coding) const {
  const Clip raw = Clip::of_stills(Coding::Raw, {height_, width_}, {arrow::Buffer::Wrap(pixels_)});
  return recode(raw, {.coding = coding, .jpeg_quality = kJpegQuality}).still(0);
}

}  // namespace robospool::viewer
