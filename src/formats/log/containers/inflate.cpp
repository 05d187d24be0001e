#include "formats/log/containers/inflate.h"

#include <algorithm>
#include <memory>
#include <new>
#include <utility>

#include <bzlib.h>
#include <lz4frame.h>
#include <zstd.h>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/log/containers/damage.h"

namespace robospool::logs {
namespace {

constexpr size_t kInflatedPiece = size_t{1} << 17;
/// A chunk's declared size is believed this far before its bytes bear it out.
constexpr int64_t kMostReserved = int64_t{1} << 26;

struct InflateStep {
  size_t taken = 0;
  size_t given = 0;
  bool is_at_end = false;
};

template <typename Step>
bool pump(const std::function<std::string_view()>& next, const std::function<void(std::string_view)>& write,
          const Step& step) {
  const auto out = std::make_unique_for_overwrite<char[]>(kInflatedPiece);
  bool is_at_end = false;
  for (std::string_view in = next(); !in.empty(); in = next()) {
    for (bool has_more = true; has_more;) {
      check_interrupt();
      const InflateStep done = step(in, out.get());
      in.remove_prefix(done.taken);
      write({out.get(), done.given});
      is_at_end = done.is_at_end;
      has_more = !in.empty() || (done.given == kInflatedPiece && !is_at_end);
    }
  }
  return is_at_end;
}

bool inflate_into(std::string& out, std::string_view codec, std::string_view stored, int64_t size) {
  return inflate_stream(
      codec, [&] { return std::exchange(stored, {}); },
      [&](std::string_view piece) {
        const int64_t total = std::ssize(out) + std::ssize(piece);
        if (size >= 0 && total > size) throw Damage{"a chunk inflates to more than it declares"};
        limits::check(total, limits::kInflatedBytes, "the inflated size of a chunk or message");
        out += piece;
      });
}

}  // namespace

bool inflate_stream(std::string_view codec, const std::function<std::string_view()>& next,
                    const std::function<void(std::string_view)>& write) {
  if (codec == "zstd") {
    const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    if (!context) throw std::bad_alloc();
    return pump(next, write, [&](std::string_view in, char* out) {
      ZSTD_inBuffer from{in.data(), in.size(), 0};
      ZSTD_outBuffer to{out, kInflatedPiece, 0};
      const size_t status = ZSTD_decompressStream(context.get(), &to, &from);
      if (ZSTD_isError(status)) throw Damage{fmt::format("zstd says: {}", ZSTD_getErrorName(status))};
      return InflateStep{from.pos, to.pos, status == 0};
    });
  }
  if (codec == "lz4") {
    LZ4F_dctx* made = nullptr;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&made, LZ4F_VERSION))) throw std::bad_alloc();
    const std::unique_ptr<LZ4F_dctx, decltype(&LZ4F_freeDecompressionContext)> context(made,
                                                                                       LZ4F_freeDecompressionContext);
    return pump(next, write, [&](std::string_view in, char* out) {
      InflateStep step{in.size(), kInflatedPiece};
      const size_t status = LZ4F_decompress(context.get(), out, &step.given, in.data(), &step.taken, nullptr);
      if (LZ4F_isError(status)) throw Damage{fmt::format("LZ4 says: {}", LZ4F_getErrorName(status))};
      step.is_at_end = status == 0;
      return step;
    });
  }
  if (codec == "bz2") {
    bz_stream stream{};
    if (BZ2_bzDecompressInit(&stream, 0, 0) != BZ_OK) throw std::bad_alloc();
    const std::unique_ptr<bz_stream, decltype(&BZ2_bzDecompressEnd)> ending(&stream, BZ2_bzDecompressEnd);
    return pump(next, write, [&](std::string_view in, char* out) {
      const size_t offered = std::min(in.size(), kInflatedPiece);
      stream.next_in = const_cast<char*>(in.data());
      stream.avail_in = offered;
      stream.next_out = out;
      stream.avail_out = kInflatedPiece;
      const int status = BZ2_bzDecompress(&stream);
      if (status != BZ_OK && status != BZ_STREAM_END) throw Damage{"a bzip2 stream is damaged"};
      return InflateStep{offered - stream.avail_in, kInflatedPiece - stream.avail_out, status == BZ_STREAM_END};
    });
  }
  throw Error(ErrorKind::Unsupported, "a chunk is compressed with '{}'; zstd, lz4 and bz2 are read",
              shortened(codec, 40));
}

std::string inflate_whole(std::string_view codec, std::string_view stored, int64_t size) {
  std::string out;
  out.reserve(std::clamp<int64_t>(size, 0, kMostReserved));
  const bool is_whole = inflate_into(out, codec, stored, size) || (stored.empty() && size == 0);
  if (!is_whole || std::ssize(out) < size) throw Damage{"compressed bytes end too soon"};
  return out;
}

std::string inflate_start(std::string_view codec, std::string_view stored) {
  std::string out;
  inflate_into(out, codec, stored, -1);
  return out;
}

}  // namespace robospool::logs
