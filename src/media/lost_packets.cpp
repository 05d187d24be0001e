#include "media/lost_packets.h"

#include <algorithm>
#include <cmath>

#include "media/annex_b.h"
#include "media/bare_video.h"

namespace robospool {

/// The bits of a NAL unit, without its emulation prevention bytes. Past the end it gives zeros, and is no longer sound.
class FrameNumberReader::Bits {
 public:
  explicit Bits(std::string_view bytes) : bytes_(bytes) {}

  bool is_sound() const { return is_sound_; }

  uint32_t take(int count) {
    uint32_t value = 0;
    for (int i = 0; i < count; ++i) {
      if (left_ == 0) next_byte();
      value = value << 1 | (byte_ >> --left_ & 1);
    }
    return value;
  }

  /// An Exp-Golomb code.
  uint32_t code() {
    int zeros = 0;
    while (is_sound_ && take(1) == 0) is_sound_ = is_sound_ && ++zeros < 32;
    return is_sound_ ? (uint32_t{1} << zeros) - 1 + take(zeros) : 0;
  }

  void skip_codes(int count) {
    for (int i = 0; i < count; ++i) code();
  }

 private:
  void next_byte() {
    if (zero_bytes_ >= 2 && bytes_.starts_with('\3')) {
      bytes_.remove_prefix(1);
      zero_bytes_ = 0;
    }
    is_sound_ = is_sound_ && !bytes_.empty();
    byte_ = is_sound_ ? static_cast<uint8_t>(bytes_.front()) : 0;
    if (is_sound_) bytes_.remove_prefix(1);
    zero_bytes_ = byte_ == 0 ? zero_bytes_ + 1 : 0;
    left_ = 8;
  }

  std::string_view bytes_;
  uint32_t byte_ = 0;
  int left_ = 0;
  int zero_bytes_ = 0;
  bool is_sound_ = true;
};

namespace {

constexpr uint32_t kMostParameterSets = 256;
/// A frame's number has 4 to 16 bits.
constexpr uint32_t kMostExtraNumberBits = 12;

bool has_frame_numbers(Coding coding) { return coding == Coding::H264 || coding == Coding::Hevc; }

/// It is 0 if there are none.
int64_t middle_value(std::vector<int64_t> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

int64_t numbers_between(const FrameNumber& before, const FrameNumber& after) {
  return (after.value - before.value) & (after.modulus - 1);
}

/// An HEVC encoder may count in steps of any size.
int64_t usual_number_step(std::span<const FrameNumber> numbers) {
  std::vector<int64_t> steps;
  for (size_t i = 1; i < numbers.size(); ++i) {
    if (numbers[i].is_key || numbers[i].modulus == 0 || numbers[i - 1].modulus == 0) continue;
    if (const int64_t step = numbers_between(numbers[i - 1], numbers[i]); step > 0) steps.push_back(step);
  }
  if (std::ranges::count(steps, 1) > 0) return 1;
  return std::max<int64_t>(middle_value(std::move(steps)), 1);
}

int64_t usual_group_length(std::span<const FrameNumber> numbers) {
  std::vector<int64_t> lengths;
  int64_t key = 0;
  for (int64_t i = 1; i < std::ssize(numbers); ++i) {
    if (!numbers[i].is_key) continue;
    lengths.push_back(i - key);
    key = i;
  }
  return middle_value(std::move(lengths));
}

/// The mean of the intervals that are no silences, which jitter disturbs less than it does their median.
double usual_packet_interval(std::span<const int64_t> times) {
  std::vector<int64_t> intervals;
  for (size_t i = 1; i < times.size(); ++i) intervals.push_back(times[i] - times[i - 1]);
  const auto middle = static_cast<double>(middle_value(intervals));
  std::erase_if(intervals, [&](int64_t one) { return std::abs(static_cast<double>(one) - middle) > middle * 0.75; });
  double sum = 0;
  for (const int64_t one : intervals) sum += static_cast<double>(one);
  return intervals.empty() ? 0 : sum / static_cast<double>(intervals.size());
}

/// How many frames the silence before a packet has room for. Packets that were only late come in a burst, which makes
/// up for it. No burst is looked for once they are `few`.
double frames_unheard(std::span<const int64_t> times, size_t packet, double period, double few) {
  const auto missing_at = [&](size_t i) {
    return static_cast<double>(times[i] - times[packet - 1]) / period - static_cast<double>(i - packet + 1);
  };
  size_t last = packet;
  while (last + 1 < times.size() && missing_at(last) > few && missing_at(last + 1) < missing_at(last) - 0.25) ++last;
  return missing_at(last);
}

bool is_near_multiple(double frames, int64_t cycle) {
  if (cycle == 0) return false;
  const auto length = static_cast<double>(cycle);
  const double cycles = std::round(frames / length);
  return cycles >= 1 && frames > 1.5 && std::abs(frames - cycles * length) < 1 + frames / 50;
}

}  // namespace

void FrameNumberReader::read_h264_sequence_set(Bits& bits) {
  const uint32_t profile = bits.take(8);
  bits.take(16);
  const uint32_t id = bits.code();
  SequenceSet set;
  // Baseline, Main and Extended have no choice of chroma, depth or scaling.
  if (profile != 66 && profile != 77 && profile != 88) {
    const bool is_444 = bits.code() == 3;
    set.has_colour_planes = is_444 && bits.take(1) != 0;
    bits.skip_codes(2);
    bits.take(1);
    const int lists = bits.take(1) == 0 ? 0 : is_444 ? 12 : 8;
    for (int list = 0; list < lists; ++list) {
      if (bits.take(1) == 0) continue;
      uint32_t scale = 8;
      for (int i = 0; i < (list < 6 ? 16 : 64) && scale != 0; ++i) {
        const uint32_t change = bits.code();
        scale = (change % 2 == 1 ? scale + change / 2 + 1 : scale - change / 2) % 256;
      }
    }
  }
  const uint32_t extra = bits.code();
  set.number_bits = static_cast<int>(std::min(extra, kMostExtraNumberBits)) + 4;
  if (bits.is_sound() && id < kMostParameterSets) sequence_sets_[id] = set;
}

void FrameNumberReader::read_hevc_sequence_set(Bits& bits) {
  constexpr int kProfileBits = 88;
  constexpr int kLevelBits = 8;
  bits.take(4);
  const auto sub_layers = static_cast<int>(bits.take(3));
  bits.take(1 + kProfileBits + kLevelBits);
  int layer_bits = sub_layers > 0 ? 2 * (8 - sub_layers) : 0;
  for (int i = 0; i < sub_layers; ++i) {
    if (bits.take(1) != 0) layer_bits += kProfileBits;
    if (bits.take(1) != 0) layer_bits += kLevelBits;
  }
  bits.take(layer_bits);
  const uint32_t id = bits.code();
  SequenceSet set;
  set.has_colour_planes = bits.code() == 3 && bits.take(1) != 0;
  bits.skip_codes(2);                         // The size.
  if (bits.take(1) != 0) bits.skip_codes(4);  // The cropping.
  bits.skip_codes(2);                         // The bit depths.
  const uint32_t extra = bits.code();
  set.number_bits = static_cast<int>(std::min(extra, kMostExtraNumberBits)) + 4;
  if (bits.is_sound() && id < kMostParameterSets) sequence_sets_[id] = set;
}

void FrameNumberReader::read_picture_set(Bits& bits, bool is_hevc) {
  const uint32_t id = bits.code();
  PictureSet set{.sequence_set = bits.code()};
  if (is_hevc) {
    bits.take(1);
    set.flag_bits_after_type = static_cast<int>(bits.take(1));
    set.flag_bits_before_type = static_cast<int>(bits.take(3));
  }
  if (bits.is_sound() && id < kMostParameterSets) picture_sets_[id] = set;
}

FrameNumber FrameNumberReader::read_slice(Bits& bits, bool is_hevc, int type) const {
  FrameNumber number{.is_key = is_hevc ? type >= 16 : type == 5};
  // Both codecs start a frame's first slice with a 1.
  if (bits.take(1) == 0) return number;
  if (!is_hevc) bits.code();
  if (is_hevc && number.is_key) bits.take(1);
  const auto picture = picture_sets_.find(bits.code());
  if (picture == picture_sets_.end()) return number;
  const auto sequence = sequence_sets_.find(picture->second.sequence_set);
  if (sequence == sequence_sets_.end()) return number;
  if (is_hevc) {
    bits.take(picture->second.flag_bits_before_type);
    bits.code();
    bits.take(picture->second.flag_bits_after_type);
  }
  if (sequence->second.has_colour_planes) bits.take(2);
  const bool is_hevc_idr = is_hevc && (type == 19 || type == 20);
  if (!is_hevc_idr) number.value = static_cast<int32_t>(bits.take(sequence->second.number_bits));
  if (bits.is_sound()) number.modulus = 1 << sequence->second.number_bits;
  return number;
}

FrameNumber FrameNumberReader::read(Coding coding, std::string_view packet) {
  if (!has_frame_numbers(coding)) return {.is_key = starts_bare_video(coding, packet)};
  const bool is_hevc = coding == Coding::Hevc;
  FrameNumber number;
  visit_nal_units(coding, packet, [&](const NalUnit& unit) {
    Bits bits(unit.bytes);
    const uint32_t header = bits.take(is_hevc ? 16 : 8);
    if (!bits.is_sound()) return;
    if (unit.is_sequence_set && is_hevc) read_hevc_sequence_set(bits);
    if (unit.is_sequence_set && !is_hevc) read_h264_sequence_set(bits);
    if (unit.is_picture_set) read_picture_set(bits, is_hevc);
    if (!unit.is_slice) return;
    number = read_slice(bits, is_hevc, unit.type);
    number.is_counted = is_hevc || (header & 0x60) != 0;
  });
  return number;
}

std::vector<bool> frames_after_loss(Coding coding, std::span<const FrameNumber> numbers,
                                    std::span<const int64_t> times) {
  const int64_t step = coding == Coding::Hevc ? usual_number_step(numbers) : 1;
  const int64_t group = usual_group_length(numbers);
  const double period = usual_packet_interval(times);
  std::vector<bool> spoilt(numbers.size());
  const FrameNumber* counted = nullptr;
  bool has_loss = true;
  for (size_t i = 0; i < numbers.size(); ++i) {
    const FrameNumber& number = numbers[i];
    if (number.is_key) {
      has_loss = false;
    } else if (!has_loss && !has_frame_numbers(coding)) {
      has_loss = period > 0 && frames_unheard(times, i, period, 0.5) > 0.5;
    } else if (!has_loss && number.modulus > 0 && counted != nullptr) {
      const double unheard = period > 0 ? frames_unheard(times, i, period, 1) : 0;
      has_loss = numbers_between(*counted, number) != step || is_near_multiple(unheard, group) ||
                 is_near_multiple(unheard, number.modulus / step);
    }
    if (number.modulus > 0 && number.is_counted) counted = &number;
    spoilt[i] = has_loss;
  }
  return spoilt;
}

}  // namespace robospool
