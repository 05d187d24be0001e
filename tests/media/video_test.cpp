#include <algorithm>
#include <filesystem>
#include <random>

#include "media/recode.h"
#include "media/test_clips.h"
#include "media/video_writer.h"

namespace robospool::footage {
namespace {

constexpr int kFrames = 60;
const std::string kX264 = "-c:v libx264 -pix_fmt yuv420p -crf 12 ";
const std::string kX264WithB = kX264 + "-g 12 -x264-params scenecut=0:b-adapt=0:bframes=3";
const std::string kX265 =
    "-c:v libx265 -pix_fmt yuv420p -crf 12 -g 12 -x265-params log-level=none:scenecut=0:b-adapt=0";

struct Kind {
  std::string name;
  std::string options;
  int height = 64;
  int width = 96;
};

void PrintTo(const Kind& kind, std::ostream* out) { *out << kind.name; }

class EveryVideo : public MediaTest, public ::testing::WithParamInterface<Kind> {};

INSTANTIATE_TEST_SUITE_P(
    Media, EveryVideo,
    ::testing::Values(Kind{"ShortGroups", kX264 + "-g 2"}, Kind{"BFrames", kX264WithB},
                      Kind{"NegativeOffsets", kX264WithB + " -movflags negative_cts_offsets"},
                      Kind{"BFramesAfterAudio", "-f lavfi -i sine=d=2 -map 1:a -map 0:v " + kX264WithB},
                      Kind{"OneGroup", kX264 + "-g 999"}, Kind{"OpenGroups", kX264WithB + ":open-gop=1"},
                      Kind{"EndsInAnOpenGroup", kX264WithB + ":open-gop=1:keyint=28"}, Kind{"Hevc", kX265},
                      Kind{"IntraRefresh", kX264 + "-g 12 -bf 0 -x264-params intra-refresh=1:scenecut=0"},
                      Kind{"Av1", "-c:v libsvtav1 -pix_fmt yuv420p -preset 12 -crf 10 -g 20"},
                      Kind{"Mpeg4", "-c:v mpeg4 -q:v 2 -g 12 -bf 2"},
                      Kind{"Fragmented", kX264WithB + " -movflags frag_keyframe+empty_moov"},
                      Kind{"FragmentedWithIndex", kX264WithB + " -movflags dash+frag_keyframe+global_sidx"},
                      Kind{"WithAudio", "-f lavfi -i sine=d=2 -map 1:a -map 0:v " + kX264},
                      Kind{"OddSize", "-c:v libx264 -pix_fmt yuv444p -crf 12", 51, 83},
                      Kind{"NarrowRows", kX264, 50, 84},
                      Kind{"Bt709", kX264 + "-vf scale=out_color_matrix=bt709 -colorspace bt709"},
                      Kind{"FullRange", "-c:v libx264 -pix_fmt yuvj420p -crf 12"}),
    ::testing::PrintToStringParamName());

TEST_P(EveryVideo, DecodesAsFfmpegDoesInAnyOrder) {
  const Clip clip = whole(film("a.mp4", raw_clip(kFrames, GetParam().height, GetParam().width), GetParam().options));
  ASSERT_EQ(numbers_in(clip), counting(0, kFrames));
  EXPECT_LE(colour_error(clip), 5);
  const std::string in_order = pixels_of(clip);
  if (GetParam().name != "NarrowRows") {  // There, ffmpeg's own rows have no room for its vector code.
    EXPECT_LE(largest_difference(in_order.substr(0, clip.shape().byte_size()),
                                 decoded_by_ffmpeg("a.mp4").substr(0, clip.shape().byte_size())),
              3);
  }

  std::mt19937 random(1);
  FrameReader reader(2);
  std::string pixels(clip.shape().byte_size(), 0);
  for (int i = 0, frame = 0; i < 400; ++i) {
    frame = (frame + random() % (i % 2 == 0 ? kFrames : 4)) % kFrames;
    reader.read(clip, frame, {pixels.data(), GetParam().height, GetParam().width}, random() % 2 == 0);
    ASSERT_TRUE(pixels == in_order.substr(frame * pixels.size(), pixels.size())) << "frame " << frame;
  }
  for (int frame = 0; frame < kFrames; ++frame)
    EXPECT_EQ(number_in(FrameReader().read(clip, frame), clip.shape()), frame);
  EXPECT_LE(colour_error(recode(clip.slice(0, 1), {.coding = Coding::Jpeg})), 7);
  EXPECT_LE(colour_error(recode(clip.slice(0, 1), {.crf = 10})), 8);
}

TEST_P(EveryVideo, IsTheSameWhenHeldInMemory) {
  const Clip clip = whole(film("a.mp4", raw_clip(kFrames, GetParam().height, GetParam().width), GetParam().options));
  for (int first = 11; first < 50; first += 2) {
    const Clip part = clip.slice(first, 1);
    EXPECT_TRUE(pixels_of(with_packets_held(part)) == pixels_of(part)) << "frame " << first;
  }
}

TEST_P(EveryVideo, EveryCleanCutCopiesExactly) {
  const Clip clip =
      whole(film("a.mp4", raw_clip(kFrames, GetParam().height, GetParam().width), GetParam().options)).without_sound();
  ASSERT_TRUE(is_cleanly_cut(clip));
  VideoWriter writer(folder_ / "b.mp4", 30, clip);
  std::vector<int64_t> copied(kFrames);
  std::iota(copied.begin(), copied.end(), 0);
  for (int first = 0; first < 26; ++first) {
    for (const int count : {1, 2, 5, 12}) {
      if (!is_cleanly_cut(clip.slice(first, count))) continue;
      writer.append(clip.slice(first, count));
      for (int i = 0; i < count; ++i) copied.push_back(first + i);
    }
  }
  writer.close();
  EXPECT_GT(writer.frame_count(), kFrames);
  EXPECT_TRUE(pixels_of(whole(folder_.path("b.mp4"))) == pixels_of(clip.take(copied)));
  EXPECT_EQ(decoded_by_ffmpeg("b.mp4").size(), copied.size() * clip.shape().byte_size());
}

TEST_P(EveryVideo, EveryCutCopiesExactlyWithItsPadding) {
  const Clip clip =
      whole(film("a.mp4", raw_clip(kFrames, GetParam().height, GetParam().width), GetParam().options)).without_sound();
  VideoWriter writer(folder_ / "b.mp4", 30, clip);
  std::vector<int64_t> kept, places;
  for (int first = 1; first < 30; first += 3) {
    const Clip cut = clip.slice(first, first % 5 + 1);
    const Padding padding = padding_of(cut).value();
    const int64_t before = writer.frame_count();
    writer.append(cut);
    EXPECT_EQ(writer.last_clip_start(), before + padding.before);
    EXPECT_EQ(writer.frame_count(), writer.last_clip_start() + cut.size() + padding.after);
    for (int i = 0; i < cut.size(); ++i) {
      kept.push_back(first + i);
      places.push_back(writer.last_clip_start() + i);
    }
  }
  writer.close();
  EXPECT_TRUE(pixels_of(whole(folder_.path("b.mp4")).take(places)) == pixels_of(clip.take(kept)));
  EXPECT_EQ(decoded_by_ffmpeg("b.mp4").size(), writer.frame_count() * clip.shape().byte_size());
}

using Videos = MediaTest;

TEST_F(Videos, DescribeThemselves) {
  const auto video = Video::open(film("a.mp4", raw_clip(kFrames), kX264WithB));
  EXPECT_EQ(video->coding(), Coding::H264);
  EXPECT_EQ(video->pixel_format(), "yuv420p");
  EXPECT_DOUBLE_EQ(video->time_of(45), 1.5);
  EXPECT_EQ(video->frame_nearest(-1), 0);
  EXPECT_EQ(video->frame_nearest(1.49), 45);
  EXPECT_EQ(video->frame_nearest(1.51), 45);
  EXPECT_EQ(video->frame_nearest(99), kFrames - 1);
}

TEST_F(Videos, AnEditListHidesFrames) {
  film("a.mp4", raw_clip(kFrames), kX264WithB);
  ffmpeg("-ss 0.5 -i a.mp4 -c copy b.mp4");
  const Clip clip = whole(folder_.path("b.mp4"));
  EXPECT_EQ(numbers_in(clip), counting(15, 45));
  EXPECT_EQ(clip.video()->time_of(0), 0);
  EXPECT_FALSE(is_cleanly_cut(clip));
  EXPECT_TRUE(is_cleanly_cut(clip.slice(9, 12)));
}

TEST_F(Videos, ACutShortFileIsCorrupt) {
  for (const std::string flags : {"-faststart", "+faststart"}) {
    const Path path = film("a.mp4", raw_clip(kFrames), fmt::format("{}-movflags {}", kX264, flags));
    std::filesystem::resize_file(path.str(), flags[0] == '+' ? path.stat().size - 50 : 1500);
    EXPECT_ERROR(Video::open(path), Corrupt, "cut short");
  }
}

TEST_F(Videos, DamageIsRaisedAndLeavesOtherGroupsReadable) {
  for (const std::string& options : {kX264WithB, kX265, std::string("-c:v mpeg4 -g 12"),
                                     std::string("-c:v libsvtav1 -pix_fmt yuv420p -preset 12 -g 12")}) {
    const auto sound = Video::open(film("a.mp4", raw_clip(kFrames), options));
    const Video::Packet packet = sound->packets()[sound->packet_of(12)];
    write_file(folder_ / "b.mp4", content("a.mp4").replace(packet.offset, packet.size, packet.size, '\0'));
    const Clip clip = whole(folder_.path("b.mp4")).found_at({.episode = 7});
    FrameReader reader;
    EXPECT_ERROR(reader.read(clip, 12), Corrupt, "b.mp4, episode 7, step 12") << options;
    EXPECT_ERROR(reader.read(clip, 15), Corrupt, "cannot be decoded") << options;
    EXPECT_EQ(number_in(reader.read(clip, 50), clip.shape()), 50);
  }
}

TEST_F(Videos, HalfAPacketIsNotConcealed) {
  const auto sound = Video::open(film("a.mp4", raw_clip(kFrames), kX264 + "-g 2"));
  const Video::Packet packet = sound->packets()[sound->packet_of(12)];
  const int half = packet.size / 2;
  write_file(folder_ / "b.mp4", content("a.mp4").replace(packet.offset + half, half, half, '\0'));
  EXPECT_ERROR(FrameReader().read(whole(folder_.path("b.mp4")), 13), Corrupt, "cannot be decoded");
}

TEST_F(Videos, AReplacedFileIsReadAfresh) {
  const Clip before = whole(film("a.mp4", raw_clip(4), kX264));
  std::filesystem::rename(film("b.mp4", raw_clip(4, 64, 96, 100), kX264).str(), folder_ / "a.mp4");
  EXPECT_EQ(numbers_in(whole(folder_.path("a.mp4"))), counting(100, 4));
  EXPECT_EQ(numbers_in(before), counting(0, 4));
}

TEST_F(Videos, OneReaderServesManyFiles) {
  const std::vector<Clip> clips{whole(film("a.mp4", raw_clip(20), kX264WithB)),
                                whole(film("b.mp4", raw_clip(20, 64, 96, 20), kX264WithB)),
                                whole(film("c.mp4", raw_clip(20, 32, 48, 40), "-c:v mpeg4"))};
  for (const int decoders : {1, 2, 3}) {
    FrameReader reader(decoders);
    for (int i = 0; i < 60; ++i) {
      EXPECT_EQ(number_in(reader.read(clips[i % 3], i / 3), clips[i % 3].shape()), i % 3 * 20 + i / 3);
    }
  }
}

TEST_F(Videos, CutsAreCleanOnlyAtClosedGroups) {
  const Clip closed = whole(film("a.mp4", raw_clip(kFrames), kX264WithB));
  EXPECT_TRUE(is_cleanly_cut(closed.slice(12, 24)));
  EXPECT_FALSE(is_cleanly_cut(closed.slice(13, 11)));
  EXPECT_FALSE(is_cleanly_cut(closed.slice(12, 2)));  // It ends on a B-frame.
  EXPECT_FALSE(is_cleanly_cut(closed.take(std::vector<int64_t>{0, 0})));
  EXPECT_FALSE(is_cleanly_cut(closed.resized(32, 32)));
  EXPECT_FALSE(is_cleanly_cut(whole(film("b.mp4", raw_clip(kFrames), kX264WithB + ":open-gop=1")).slice(12, 1)));
}

TEST_F(Videos, RecodedEpisodesJoinOnAnExactGrid) {
  for (const Coding coding : {Coding::H264, Coding::Hevc, Coding::Av1}) {
    for (const int gop : {2, 10}) {
      const EncoderSettings settings{.coding = coding, .fps = 30000.0 / 1001, .gop = gop};
      for (const char* name : {"new/a.mp4", "new/b.mp4"}) {
        VideoWriter writer(folder_ / name, settings.fps, recode(raw_clip(13), settings));
        writer.append(recode(raw_clip(1, 64, 96, 13), settings));
        writer.append(recode(raw_clip(14, 64, 96, 14), settings));
        EXPECT_FALSE(writer.accepts(recode(raw_clip(1, 64, 64), settings)));
        writer.close();
      }
      const Clip clip = whole(folder_.path("new/a.mp4"));
      ASSERT_EQ(numbers_in(clip), counting(0, 28)) << to_string(coding);
      for (int i = 0; i < 28; ++i) EXPECT_NEAR(clip.video()->time_of(i), i / settings.fps, 1e-12);
      EXPECT_TRUE(is_cleanly_cut(clip.slice(14, gop)));
      EXPECT_LE(largest_difference(pixels_of(clip), decoded_by_ffmpeg("new/a.mp4")), 3);
      const std::string file = content("new/a.mp4");
      EXPECT_LT(file.find("moov"), file.find("mdat"));
      EXPECT_TRUE(file == content("new/b.mp4"));
    }
  }
}

TEST_F(Videos, AFileWithoutReorderingRefusesIt) {
  const Clip clip = whole(film("a.mp4", raw_clip(kFrames), kX264WithB));
  EXPECT_FALSE(VideoWriter(folder_ / "b.mp4", 30, clip.slice(0, 1)).accepts(clip));
}

TEST_F(Videos, AFullDiskIsNamed) {
  EXPECT_ERROR(VideoWriter("/dev/full", 30, recode(raw_clip(4), {})).close(), Io, "No space left");
}

TEST_F(Videos, DepthDecodesAsInLeRobotAndStaysExact) {
  const std::vector<uint16_t> codes{0, 1, 1365, 2048, 4094, 4095};
  std::vector<uint16_t> pixels(64 * 64);
  for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = codes[i % 64 % codes.size()];
  write_file(folder_ / "codes", {reinterpret_cast<const char*>(pixels.data()), pixels.size() * 2});
  ffmpeg("-f rawvideo -pix_fmt gray12le -s 64x64 -i codes -c:v libx265 -x265-params lossless=1:log-level=none a.mp4");
  const Clip clip =
      Clip::of_video(Video::open(folder_.path("a.mp4")), {64, 64, 1, DType::UInt16}, {0, 0}, DepthScale{});
  const Bytes depth = FrameReader().read(clip, 0);
  EXPECT_THAT(std::vector(depth->data_as<uint16_t>(), depth->data_as<uint16_t>() + 6),
              ::testing::ElementsAre(10, 11, 1999, 3385, 9996, 10000));

  PixelHistogram seen;
  const Clip again = recode(clip, {.coding = Coding::H264}, &seen);
  EXPECT_EQ(again.coding(), Coding::Hevc);
  EXPECT_EQ(seen.channels.at(0).size(), codes.size());
  VideoWriter(folder_ / "b.mp4", 30, again.slice(0, 1)).close();
  EXPECT_TRUE(decoded_by_ffmpeg("b.mp4", "gray12le") == content("codes"));
  EXPECT_TRUE(pixels_of(recode(clip.resized(32, 52), {})) == pixels_of(clip.resized(32, 52)));
}

}  // namespace
}  // namespace robospool::footage
