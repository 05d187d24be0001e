#pragma once

// Pictures that say which frame they are, and the ffmpeg command as an independent maker and reader of video.

#include <array>
#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/text.h"
#include "media/frame_reader.h"
#include "media/video.h"
#include "support/scratch.h"

namespace robospool::footage {

inline constexpr int kBits = 8;
inline constexpr std::array<std::array<int, 3>, 4> kPatches{
    {{220, 30, 30}, {30, 200, 60}, {40, 60, 230}, {245, 245, 245}}};

/// The frame's number as black and white bars, above a row of colour patches.
inline Bytes picture(int frame, int height, int width) {
  std::string pixels;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const int bar = (frame >> (x * kBits / width) & 1) * 255;
      for (const int level : kPatches[x * 4 / width]) pixels += static_cast<char>(y < height / 2 ? bar : level);
    }
  }
  return bytes_of(pixels);
}

inline Clip raw_clip(int count, int height = 64, int width = 96, int first = 0) {
  std::vector<Bytes> frames;
  frames.reserve(count);
  for (int frame = 0; frame < count; ++frame) frames.push_back(picture(first + frame, height, width));
  return Clip::of_stills(Coding::Raw, {height, width}, frames);
}

inline int number_in(const Bytes& pixels, const PictureShape& shape) {
  int number = 0;
  for (int bit = 0; bit < kBits; ++bit) {
    const int x = (2 * bit + 1) * shape.width / (2 * kBits);
    number |= (pixels->data()[(shape.height / 4 * shape.width + x) * shape.channels] >> 7) << bit;
  }
  return number;
}

inline std::vector<int> numbers_in(const Clip& clip) {
  FrameReader reader;
  std::vector<int> numbers(clip.size());
  for (int i = 0; i < clip.size(); ++i) numbers[i] = number_in(reader.read(clip, i), shape_of_frame(clip, i));
  return numbers;
}

inline std::vector<int> counting(int first, int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

/// The largest error, in levels, at the patches' centres in a clip's first frame.
inline int colour_error(const Clip& clip) {
  const PictureShape shape = shape_of_frame(clip, 0);
  const Bytes pixels = FrameReader().read(clip, 0);
  int error = 0;
  for (int patch = 0; patch < 4; ++patch) {
    const uint8_t* pixel =
        pixels->data() + (shape.height * 3 / 4 * shape.width + (2 * patch + 1) * shape.width / 8) * 3;
    for (int c = 0; c < 3; ++c) error = std::max(error, std::abs(pixel[c] - kPatches[patch][c]));
  }
  return error;
}

inline int largest_difference(std::string_view left, std::string_view right) {
  if (left.size() != right.size()) return 256;
  int largest = 0;
  for (size_t i = 0; i < left.size(); ++i) largest = std::max(largest, std::abs(uint8_t(left[i]) - uint8_t(right[i])));
  return largest;
}

inline std::string pixels_of(const Clip& clip) {
  FrameReader reader;
  std::string all;
  for (int i = 0; i < clip.size(); ++i) all += view_of(reader.read(clip, i));
  return all;
}

inline Clip whole(const Path& path) {
  const auto video = Video::open(path);
  std::vector<int64_t> frames(video->frame_count());
  std::iota(frames.begin(), frames.end(), 0);
  return Clip::of_video(video, {video->height(), video->width()}, frames);
}

class MediaTest : public ::testing::Test {
 protected:
  void ffmpeg(const std::string& arguments) const {
    const std::string command =
        fmt::format("cd {} && SVT_LOG=0 ffmpeg -nostdin -y -v error {}", shell_quoted(folder_.path().str()), arguments);
    ASSERT_EQ(std::system(command.c_str()), 0) << command;  // NOLINT(bugprone-command-processor)
  }

  /// Has ffmpeg code a raw clip at 30 frames a second.
  Path film(const std::string& name, const Clip& raw, const std::string& options) const {
    write_file(folder_ / "input.rgb", pixels_of(raw));
    ffmpeg(fmt::format("-f rawvideo -pix_fmt rgb24 -s {}x{} -r 30 -i input.rgb {} {}", raw.shape().width,
                       raw.shape().height, options, name));
    return folder_.path(name);
  }

  std::string decoded_by_ffmpeg(const std::string& name, const std::string& format = "rgb24") const {
    ffmpeg(fmt::format("-xerror -i {} -sws_flags bilinear -f rawvideo -pix_fmt {} output.raw", name, format));
    return content("output.raw");
  }

  std::string content(const std::string& name) const {
    const File file(folder_.path(name));
    return file.read(0, file.size())->ToString();
  }

  ScratchFolder folder_;
};

}  // namespace robospool::footage
