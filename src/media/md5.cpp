#include "media/md5.h"

#include <algorithm>
#include <array>
#include <memory>
#include <new>

#include <fmt/ranges.h>

extern "C" {
#include <libavutil/md5.h>
#include <libavutil/mem.h>
}

#include "base/interrupt.h"

namespace robospool {

std::string md5_of(const File& file) {
  constexpr int64_t kBlock = 4 << 20;
  const std::unique_ptr<AVMD5, decltype(&av_free)> state(av_md5_alloc(), av_free);
  if (!state) throw std::bad_alloc();
  av_md5_init(state.get());
  for (int64_t offset = 0; offset < file.size(); offset += kBlock) {
    check_interrupt();
    const Bytes block = file.read(offset, std::min(kBlock, file.size() - offset));
    av_md5_update(state.get(), block->data(), block->size());
  }
  std::array<uint8_t, 16> sum{};
  av_md5_final(state.get(), sum.data());
  return fmt::format("{:02x}", fmt::join(sum, ""));
}

}  // namespace robospool
