#include "media/coding.h"

#include <algorithm>
#include <array>
#include <utility>

namespace robospool {
namespace {

using Spelling = std::pair<std::string_view, Coding>;

/// A coding's own name comes before its other spellings.
constexpr auto kSpellings = std::to_array<Spelling>({
    {"raw", Coding::Raw},
    {"jpeg", Coding::Jpeg},
    {"jpg", Coding::Jpeg},
    {"png", Coding::Png},
    {"tiff", Coding::Tiff},
    {"h264", Coding::H264},
    {"avc1", Coding::H264},
    {"hevc", Coding::Hevc},
    {"hev1", Coding::Hevc},
    {"hvc1", Coding::Hevc},
    {"av1", Coding::Av1},
    {"av01", Coding::Av1},
    {"mpeg4", Coding::Mpeg4},
    {"mp4v", Coding::Mpeg4},
    {"vp9", Coding::Vp9},
    {"vp09", Coding::Vp9},
    {"video", Coding::OtherVideo},
});

}  // namespace

std::string_view to_string(Coding coding) { return std::ranges::find(kSpellings, coding, &Spelling::second)->first; }

std::optional<Coding> parse_coding(std::string_view name) {
  const auto found = std::ranges::find(kSpellings, name, &Spelling::first);
  if (found == kSpellings.end()) return std::nullopt;
  return found->second;
}

}  // namespace robospool
