#include "loader/streaming_copy.h"

#include <cstring>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace robospool {

#ifdef __x86_64__

/// The processor's own prefetching starts anew at each page, so several parts of the source are read side by side.
void streaming_copy(uint8_t* to, const uint8_t* from, size_t size) {
  constexpr size_t kLine = 64;
  constexpr size_t kParts = 4;
  constexpr size_t kReadAhead = 1024;
  constexpr size_t kLeastStreamed = 16 << 10;
  if (size < kLeastStreamed) {
    std::memcpy(to, from, size);
    return;
  }
  const size_t head = -reinterpret_cast<uintptr_t>(to) % kLine;
  const size_t part = (size - head) / (kParts * kLine) * kLine;
  const size_t tail = head + kParts * part;
  std::memcpy(to, from, head);
  for (size_t done = 0; done < part; done += kLine) {
#pragma GCC unroll 4
    for (size_t i = 0; i < kParts; ++i) {
      const size_t at = head + i * part + done;
      if (done + kReadAhead < part) __builtin_prefetch(from + at + kReadAhead, 0, 2);
      const auto* in = reinterpret_cast<const __m128i*>(from + at);
      auto* out = reinterpret_cast<__m128i*>(to + at);
      const __m128i line[] = {_mm_loadu_si128(in), _mm_loadu_si128(in + 1), _mm_loadu_si128(in + 2),
                              _mm_loadu_si128(in + 3)};
#pragma GCC unroll 4
      for (int quarter = 0; quarter < 4; ++quarter) _mm_stream_si128(out + quarter, line[quarter]);
    }
  }
  std::memcpy(to + tail, from + tail, size - tail);
  _mm_sfence();  // Such stores are not ordered by the lock that hands the batch over.
}

#else

void streaming_copy(uint8_t* to, const uint8_t* from, size_t size) { std::memcpy(to, from, size); }

#endif

}  // namespace robospool
