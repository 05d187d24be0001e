#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace robospool::logs {

inline constexpr std::string_view kZstdMagic = "\x28\xB5\x2F\xFD";

/// Inflates "zstd", "lz4" (frames) or "bz2" from the pieces that `next` gives, until it gives an empty one. Returns
/// whether the stream came to its end. Throws Damage for bad bytes, and Unsupported for another codec.
bool inflate_stream(std::string_view codec, const std::function<std::string_view()>& next,
                    const std::function<void(std::string_view)>& write);

/// A chunk or a payload, which must be whole and, unless `size` is -1, inflate to that size.
std::string inflate_whole(std::string_view codec, std::string_view stored, int64_t size = -1);
/// What can be had of a chunk whose end is missing.
std::string inflate_start(std::string_view codec, std::string_view stored);

}  // namespace robospool::logs
