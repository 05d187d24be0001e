#include "media/still.h"

#include <cmath>
#include <limits>

#include "media/recode.h"
#include "media/test_clips.h"

namespace robospool::footage {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;
using Stills = MediaTest;

Clip one(const std::string& file, const PictureShape& shape, Coding coding = Coding::Png) {
  return Clip::of_stills(coding, shape, {bytes_of(file)});
}

template <typename T>
Clip row_of_values(const std::vector<T>& values, DType dtype) {
  const std::string bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
  return one(bytes, {1, static_cast<int>(values.size()), 1, dtype}, Coding::Raw);
}

std::string jpeg_file() { return recode(raw_clip(1), {.coding = Coding::Jpeg}).still(0)->ToString(); }

TEST_F(Stills, LosslessFilesReadAsFfmpegReadsThem) {
  struct Case {
    std::string name, options, format;
    int channels;
    DType dtype = DType::UInt8;
  };
  for (const auto& [name, options, format, channels, dtype] :
       std::vector<Case>{{"a.png", "-flags +ildct", "rgb24", 3},
                         {"a.png", "-pix_fmt rgba", "rgba", 4},
                         {"a.png", "-pix_fmt ya8", "ya8", 2},
                         {"a.png", "-pix_fmt pal8", "rgb24", 3},
                         {"a.png", "-pix_fmt monob", "gray", 1},
                         {"a.png", "-pix_fmt gray", "rgb24", 3},
                         {"a.png", "-pix_fmt gray16be", "gray16le", 1, DType::UInt16},
                         {"a.png", "-pix_fmt rgb48be", "rgb48le", 3, DType::UInt16},
                         {"a.tiff", "-pix_fmt rgb24 -compression_algo lzw", "rgb24", 3},
                         {"a.tiff", "-pix_fmt gray16le", "gray16le", 1, DType::UInt16}}) {
    SCOPED_TRACE(options);
    film(name, raw_clip(1, 31, 45, 77), options);
    const Clip clip = one(content(name), {-1, -1, channels, dtype});
    const std::string expected = decoded_by_ffmpeg(name, format);
    EXPECT_EQ(largest_difference(pixels_of(clip), expected), 0);
    write_file(folder_ / name, view_of(recode(clip, {.coding = *parse_coding(name.substr(2))}).still(0)));
    EXPECT_EQ(largest_difference(decoded_by_ffmpeg(name, format), expected), 0);
  }
}

TEST_F(Stills, FloatsKeepEveryBit) {
  const Clip raw =
      row_of_values<float>({0.25F, -0.0F, std::numeric_limits<float>::quiet_NaN(), 1e-40F}, DType::Float32);
  const Clip png = recode(raw, {.coding = Coding::Png});
  EXPECT_EQ(read_still_header(view_of(png.still(0))).shape, (PictureShape{1, 4, 4}));
  const Clip tiff = recode(png, {.coding = Coding::Tiff});
  EXPECT_EQ(read_still_header(view_of(tiff.still(0))).shape, raw.shape());
  EXPECT_EQ(view_of(recode(tiff, {.coding = Coding::Raw}).still(0)), view_of(raw.still(0)));
  EXPECT_ERROR(recode(raw, {}), Unsupported, "h264 cannot hold pictures of 1x4x1 float32");
}

TEST_F(Stills, EightBitsWidenToTheDeclaredSixteen) {
  const Clip png = recode(row_of_values<uint8_t>({200}, DType::UInt8), {.coding = Coding::Png});
  EXPECT_EQ(*FrameReader().read(png.declared_as({1, 1, 1, DType::UInt16}), 0)->data_as<uint16_t>(), 51400);
}

TEST_F(Stills, DepthIsResizedWithoutBlending) {
  const Clip depth = row_of_values<uint16_t>({0, 1000}, DType::UInt16);
  EXPECT_EQ(pixels_of(depth.resized(1, 4)), pixels_of(row_of_values<uint16_t>({0, 0, 1000, 1000}, DType::UInt16)));
}

TEST_F(Stills, JpegKeepsItsColoursOnEveryPath) {
  for (const std::string format : {"yuvj420p", "yuvj422p", "yuvj444p"}) {
    for (const int odd : {0, 1}) {
      SCOPED_TRACE(format + std::to_string(odd));
      film("a.jpg", raw_clip(1, 128 + odd, 200 + odd, 77), "-q:v 2 -pix_fmt " + format);
      const Clip clip = one(content("a.jpg"), {});
      for (const Clip& seen : {clip, clip.resized(100, 160), clip.resized(30, 45), recode(clip, {.crf = 5}),
                               recode(clip.resized(64, 96), {.crf = 5}), recode(clip, {.coding = Coding::Jpeg})}) {
        EXPECT_LE(colour_error(seen), 5);
        EXPECT_THAT(numbers_in(seen), ElementsAre(77));
      }
    }
  }
}

TEST_F(Stills, JpegQuirksPassAndDamageDoesNot) {
  const std::string file = jpeg_file();
  const std::string padded = std::string(file).insert(file.find("\xFF\xDB"), "junk") + std::string(100, '\0');
  EXPECT_TRUE(pixels_of(one(padded, {})) == pixels_of(one(file, {})));
  FrameReader reader;
  for (const std::string& whole : {file, padded}) {
    for (const size_t size : {size_t{3}, size_t{100}, file.size() - 200}) {
      EXPECT_ERROR(reader.read(one(whole.substr(0, size), {64, 96}), 0), Corrupt, "jpeg picture cannot be decoded");
      EXPECT_EQ(reader.read(one(file, {64, 96}), 0)->size(), 64 * 96 * 3);
    }
  }
}

TEST_F(Stills, BadFilesAreNamed) {
  EXPECT_ERROR(read_still_header("GIF89a"), Unsupported, "GIF");
  EXPECT_ERROR(read_still_header("RIFF....WEBPVP8"), Unsupported, "WebP");
  EXPECT_ERROR(read_still_header(""), Corrupt, "empty");
  EXPECT_ERROR(pixels_of(one(jpeg_file(), {32, 32})), Corrupt, "is 64x96, but is declared as 32x32");
  EXPECT_ERROR(recode(one(jpeg_file(), {32, 32}), {}), Corrupt, "is 64x96, but is declared as 32x32");
  EXPECT_ERROR(pixels_of(one("abc", {2, 2}, Coding::Raw)), Corrupt, "has 3 bytes");
  for (const Coding coding : {Coding::Png, Coding::Tiff}) {
    const std::string file = recode(raw_clip(1), {.coding = coding}).still(0)->ToString();
    EXPECT_ERROR(pixels_of(one(file.substr(0, file.size() / 2), {})), Corrupt, "cannot be decoded");
  }
  std::string huge = jpeg_file();
  huge.replace(huge.find("\xFF\xC0") + 5, 4, 4, '\x70');
  EXPECT_THROW(read_still_header(huge), Error);
}

TEST(Canvases, AreFilledAndNeverOverrun) {
  const Clip raw = raw_clip(1, 66, 90, 255);
  FrameReader reader;
  for (const Coding coding : {Coding::Raw, Coding::Jpeg, Coding::Png, Coding::H264}) {
    const Clip clip = recode(raw, {.coding = coding});
    for (const auto& [height, width] : {std::pair{66, 90}, {33, 47}, {20, 16}, {70, 104}, {2, 3}}) {
      for (const int gap : {0, 7}) {
        const int row = width * 3 + gap;
        std::string memory(1 + height * row + 64, '\1');
        reader.read(clip, 0, {memory.data() + 1, height, width, row});
        const std::string packed = pixels_of(clip.resized(height, width));
        std::string expected(memory.size(), '\1');
        for (int y = 0; y < height; ++y) expected.replace(1 + y * row, width * 3, packed, y * width * 3, width * 3);
        EXPECT_TRUE(memory == expected) << to_string(coding) << " " << width;
        EXPECT_GT(static_cast<uint8_t>(packed[width * 3 - 1]), 200);
      }
    }
  }
}

TEST(Clips, SelectionsCompose) {
  const Clip clip = raw_clip(10).slice(2, 6).take(std::vector<int64_t>{5, 0, 0, 3}).slice(1, 3);
  EXPECT_THAT(numbers_in(clip), ElementsAre(2, 2, 5));
  EXPECT_ERROR(clip.slice(2, 2), Usage, "has 3");
  EXPECT_FALSE(clip.resized(64, 96).is_edited());
  EXPECT_FALSE(clip.transformed(SwapChannels()).transformed(SwapChannels()).is_edited());
}

TEST(Recoding, MakesEdits) {
  const Clip swapped = recode(raw_clip(3), {.coding = Coding::Jpeg}).transformed(SwapChannels()).resized(48, 80);
  const Clip video = recode(swapped, {.crf = 5});
  EXPECT_EQ(video.stored_shape(), (PictureShape{48, 80}));
  EXPECT_GT(colour_error(video), 100);
  EXPECT_LE(colour_error(video.transformed(SwapChannels())), 7);
}

TEST(Recoding, GreyStaysGrey) {
  const Clip grey = one(std::string(64 * 64, '\x20'), {64, 64, 1}, Coding::Raw);
  EXPECT_LE(largest_difference(pixels_of(recode(grey, {})), pixels_of(grey)), 1);
  EXPECT_LE(largest_difference(pixels_of(recode(grey, {.coding = Coding::Jpeg})), pixels_of(grey)), 1);
}

TEST(Recoding, TakesEmptyClipsAndRefusesWhatItCannotDo) {
  EXPECT_EQ(recode(raw_clip(0), {}).coding(), Coding::H264);
  const Clip uneven = Clip::of_stills(
      Coding::Png, {}, {bytes_of(jpeg_file()), recode(raw_clip(1, 32, 32), {.coding = Coding::Png}).still(0)});
  EXPECT_ERROR(recode(uneven, {}), Unsupported, "--resize");
  EXPECT_THAT(numbers_in(recode(uneven.resized(64, 64), {})), ElementsAre(0, 0));
  EXPECT_ERROR(recode(raw_clip(1), {.crf = 99}), Usage, "0..51");
  EXPECT_ERROR(recode(raw_clip(1, 2, 2), {.coding = Coding::Av1}), Unsupported, "--codec h264");
}

double mean_of(const std::map<double, int64_t>& counts) {
  double sum = 0, total = 0;
  for (const auto& [value, count] : counts) sum += value * count, total += count;
  return sum / total;
}

TEST(Histograms, AgreeBetweenPlanesAndPixels) {
  const Clip jpeg = recode(raw_clip(1, 128, 256, 0b1111), {.coding = Coding::Jpeg});
  PixelHistogram seen;
  recode(jpeg, {}, &seen);
  EXPECT_EQ(seen.frames, 1);
  for (int channel = 0; channel < 3; ++channel) {
    double expected = 255.0 / 4;
    for (const auto& patch : kPatches) expected += patch[channel] / 8.0;
    EXPECT_NEAR(mean_of(seen.channels.at(channel)), expected, 1);
    EXPECT_NEAR(mean_of(sample_pixels(jpeg, 5).channels.at(channel)), expected, 1);
  }
}

TEST(Histograms, RoundFloatsAndLeaveOutTheInfinite) {
  const Clip depth = row_of_values<float>({1, 1.0001F, 2.5F, INFINITY, NAN}, DType::Float32);
  EXPECT_THAT(sample_pixels(depth, 1).channels, ElementsAre(ElementsAre(Pair(1, 2), Pair(2.5, 1))));
}

}  // namespace
}  // namespace robospool::footage
