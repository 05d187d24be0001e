#pragma once

#include <string_view>

#include "media/coding.h"

namespace robospool {

/// A NAL unit of H.264 or HEVC.
struct NalUnit {
  int type;
  bool is_slice;
  bool is_sequence_set;
  bool is_picture_set;
  /// From its header to the end of the packet.
  std::string_view bytes;
};

/// Visits the units of a packet with start codes, up to and including its first slice.
template <typename Visit>
void visit_nal_units(Coding coding, std::string_view packet, const Visit& visit) {
  constexpr std::string_view kStartCode("\0\0\1", 3);
  for (size_t at = packet.find(kStartCode); at != std::string_view::npos; at = packet.find(kStartCode)) {
    packet.remove_prefix(at + kStartCode.size());
    if (packet.empty()) return;
    const auto header = static_cast<uint8_t>(packet.front());
    const int type = coding == Coding::Hevc ? header >> 1 & 63 : header & 31;
    const NalUnit unit = coding == Coding::Hevc ? NalUnit{type, type < 32, type == 33, type == 34, packet}
                                                : NalUnit{type, type >= 1 && type <= 5, type == 7, type == 8, packet};
    visit(unit);
    if (unit.is_slice) return;
  }
}

}  // namespace robospool
