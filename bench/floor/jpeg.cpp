#include <fstream>
#include <memory>
#include <sstream>

#include <turbojpeg.h>

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavutil/opt.h>
#include <libswscale/swscale.h>
}

#include "floor.h"

namespace floors {
namespace {

/// All of one size, in 4:2:0.
struct Jpegs {
  /// Cuts them out of TFRecord shards or MCAP files by their first and last markers.
  explicit Jpegs(const std::vector<std::string>& shards) {
    const std::string first("\xFF\xD8\xFF\xE0\0\x10JFIF", 10);
    for (const std::string& shard : shards) {
      const std::string bytes = (std::ostringstream() << std::ifstream(shard, std::ios::binary).rdbuf()).str();
      for (size_t start = 0, end = 0; (start = bytes.find(first, end)) != bytes.npos;) {
        end = bytes.find("\xFF\xD9", start) + 2;
        files.emplace_back(&bytes[start], &bytes[end]);
      }
    }
    require(!files.empty(), "find a JPEG");
    int subsampling = 0, colours = 0;
    tjDecompressHeader3(tjInitDecompress(), files[0].data(), files[0].size(), &width, &height, &subsampling, &colours);
    require(subsampling == TJSAMP_420, "take JPEGs that are not 4:2:0");
  }

  std::vector<std::vector<uint8_t>> files;
  int width = 0;
  int height = 0;
};

AVFrame* new_planes(const Jpegs& jpegs) {
  AVFrame* frame = av_frame_alloc();
  frame->format = AV_PIX_FMT_YUV420P;
  frame->width = jpegs.width;
  frame->height = jpegs.height;
  require(av_frame_get_buffer(frame, 0) == 0, "allocate a frame");
  return frame;
}

/// With robospool's default settings.
AVCodecContext* open_encoder(const std::string& name, const Jpegs& jpegs) {
  AVCodecContext* codec = avcodec_alloc_context3(avcodec_find_encoder_by_name(name.c_str()));
  codec->width = jpegs.width;
  codec->height = jpegs.height;
  codec->pix_fmt = AV_PIX_FMT_YUV420P;
  codec->time_base = {1, 15};
  codec->gop_size = 2;
  codec->thread_count = 1;
  const char* settings = name == "libx264" ? "preset=superfast;qp=24;tune=fastdecode,psnr;"
                                             "x264-params=bframes=0:scenecut=0:ipratio=1.26:partitions=none:8x8dct=0"
                                           : "preset=9;crf=30;svtav1-params=lp=1";
  require(av_set_options_string(codec->priv_data, settings, "=", ";") > 0, "set the encoder up");
  require(avcodec_open2(codec, codec->codec, nullptr) == 0, "open the encoder");
  return codec;
}

}  // namespace

Work decode_jpegs(const std::vector<std::string>& files) {
  const auto jpegs = std::make_shared<const Jpegs>(files);
  return [=]() -> Step {
    return [=, decoder = tjInitDecompress(), batch = Batch(3L * jpegs->width * jpegs->height)](Random& random) mutable {
      const auto& file = jpegs->files[random() % jpegs->files.size()];
      require(tjDecompress2(decoder, file.data(), file.size(), batch.next_row(), 0, 0, 0, TJPF_RGB, 0) == 0, "decode");
      return 1;
    };
  };
}

Work encode_jpegs(const std::vector<std::string>& files, const std::string& encoder, int length) {
  av_log_set_level(AV_LOG_ERROR);
  const auto jpegs = std::make_shared<const Jpegs>(files);
  return [=]() -> Step {
    tjhandle decoder = tjInitDecompress();
    AVFrame* full = new_planes(*jpegs);
    AVFrame* limited = new_planes(*jpegs);
    AVPacket* packet = av_packet_alloc();
    SwsContext* scaler = sws_getContext(jpegs->width, jpegs->height, AV_PIX_FMT_YUVJ420P, jpegs->width, jpegs->height,
                                        AV_PIX_FMT_YUV420P, SWS_POINT, nullptr, nullptr, nullptr);
    return [=](Random& random) {
      AVCodecContext* codec = open_encoder(encoder, *jpegs);
      const auto send = [&](const AVFrame* frame) {
        require(avcodec_send_frame(codec, frame) == 0, "encode");
        while (avcodec_receive_packet(codec, packet) == 0) av_packet_unref(packet);
      };
      const size_t first = random() % (jpegs->files.size() / length) * length;
      for (limited->pts = 0; limited->pts < length; ++limited->pts) {
        const auto& file = jpegs->files[first + limited->pts];
        require(tjDecompressToYUVPlanes(decoder, file.data(), file.size(), full->data, 0, full->linesize, 0, 0) == 0,
                "decode");
        sws_scale(scaler, full->data, full->linesize, 0, full->height, limited->data, limited->linesize);
        send(limited);
      }
      send(nullptr);
      avcodec_free_context(&codec);
      return length;
    };
  };
}

}  // namespace floors
