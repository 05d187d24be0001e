#include "jobs/write/write_options.h"

#include <fmt/ranges.h>

#include "base/text.h"
#include "formats/registry.h"

namespace robospool {
namespace {

Option::Parsed shard_notation(std::optional<Shard>& shard) {
  const auto parse = [&shard](const std::string& text) {
    const auto sides = split(text, '/');
    const auto index = parse_integer(sides.front());
    const auto count = parse_integer(sides.back());
    if (sides.size() != 2 || !index || !count) throw Error(ErrorKind::Usage, "--shard takes I/N, not '{}'", text);
    shard = {*index, *count};
  };
  return {parse, [&shard] { return shard ? Json(fmt::format("{}/{}", shard->index, shard->count)) : Json(); }};
}

}  // namespace

OptionTable output_options(WriteOptions& writing) {
  const OptionTable common = {
      {"--to", "FORMAT", &writing.target, fmt::format("{} (default: the source's)", fmt::join(target_names(), ", "))},
      {"--overwrite", "", &writing.overwrite, "Replace a dataset that is already there", {.shapes_result = false}},
      {"--part-size", "SIZE", byte_size(writing.part_bytes),
       "The size of a unit of work, and of a shard (default: 512MB)"},
      {"--part-episodes", "N", &writing.part_episodes, "The most episodes in one part"},
      {"--file-size", "SIZE", byte_size(writing.file_bytes), "Where a file of rows or of video gives way to the next"},
  };
  return common + format_options(FormatOption::Use::Writing, writing.format);
}

OptionTable options_of(CodingOptions& coding) {
  return {
      {"--codec", "[GLOB=]CODEC", &coding.codecs, "h264, av1, hevc, jpeg, png, tiff or raw (may repeat)"},
      {"--crf", "N", &coding.crf,
       "Video quality; lower is better (default: a constant quantiser of 24, or 30 for AV1)"},
      {"--gop", "N", &coding.gop, "Frames from one key frame to the next (default: 2)"},
      {"--preset", "NAME", &coding.preset, "The video encoder's effort (default: superfast for H.264, 9 for AV1)"},
      {"--jpeg-quality", "N", &coding.jpeg_quality, "From 1 to 100 (default: 95)"},
      {"--lossless", "", &coding.lossless, "Copy pictures where the target can hold their bytes, else use PNG"},
  };
}

OptionTable conversion_options(WriteOptions& writing) {
  return {
      {"--append", "", &writing.append, "Add the episodes to the dataset that is there, without rewriting it"},
      {"--shard",
       "I/N",
       shard_notation(writing.shard),
       "Write share I of N, counted from 0; `finish` joins them",
       {.separator = "/", .shapes_result = false}},
  };
}

OptionTable options_of(WriteOptions& writing) {
  return output_options(writing) + conversion_options(writing) + options_of(writing.coding);
}

}  // namespace robospool
