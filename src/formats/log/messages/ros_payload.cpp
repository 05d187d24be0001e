#include "formats/log/messages/ros_payload.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace robospool::logs {
namespace {

/// The two encodings differ in alignment, in a string's NUL and in an empty message's byte.
class RosPayload {
 public:
  RosPayload(std::string_view bytes, Tape& tape, bool is_cdr, bool is_big_endian)
      : bytes_(bytes), tape_(tape), is_cdr_(is_cdr), is_big_endian_(is_big_endian) {}

  void read_all(const Type& type) {
    read(type, 0);
    // CDR may be padded to a multiple of four. More than that shows that the definition is another's.
    if (left() > (is_cdr_ ? 3 : 0)) {
      throw Error(ErrorKind::Corrupt, "a message is {} bytes longer than the definition of {} allows", left(),
                  type.name);
    }
  }

 private:
  static Error too_short() { return {ErrorKind::Corrupt, "a message is shorter than its definition needs"}; }

  int64_t left() const { return std::ssize(bytes_) - position_; }

  const char* numbers(int64_t width, int64_t count) {
    if (count == 0) return nullptr;
    if (is_cdr_) position_ += -position_ & (width - 1);
    const int64_t size = width * count;
    if (size > left()) throw too_short();
    const char* data = bytes_.data() + position_;
    position_ += size;
    if (!is_big_endian_ || width == 1) return data;
    std::string swapped(data, size);
    for (auto number = swapped.begin(); number != swapped.end(); number += width) std::reverse(number, number + width);
    return tape_.keep(std::move(swapped));
  }

  int64_t count() {
    uint32_t value = 0;
    std::memcpy(&value, numbers(sizeof value, 1), sizeof value);
    return value;
  }

  void read(const Type& type, int64_t place) {
    switch (type.kind) {
      case Type::Kind::Number:
        tape_[place].data = numbers(byte_width(type.dtype), 1);
        return;
      case Type::Kind::Text: {
        int64_t size = count();
        const char* data = numbers(1, size);
        if (is_cdr_ && size > 0 && data[size - 1] == '\0') --size;
        tape_[place] = {data, size};
        return;
      }
      case Type::Kind::Array: {
        const int64_t size = type.length >= 0 ? type.length : count();
        if (type.is_numbers()) {
          tape_[place] = {numbers(byte_width(type.element->dtype), size), size};
          return;
        }
        // Only ROS 1's empty messages take no bytes.
        if (size > left() + kMostEmptyElements) throw too_short();
        const int64_t first = tape_.add_children(place, size);
        for (int64_t i = 0; i < size; ++i) read(*type.element, first + i);
        return;
      }
      case Type::Kind::Struct: {
        if (is_cdr_ && type.fields.empty() && (place != 0 || left() > 0)) numbers(1, 1);
        int64_t child = tape_.add_children(place, std::ssize(type.fields));
        for (const Field& field : type.fields) read(*field.type, child++);
      }
    }
  }

  static constexpr int64_t kMostEmptyElements = 1024;

  const std::string_view bytes_;
  Tape& tape_;
  const bool is_cdr_;
  const bool is_big_endian_;
  int64_t position_ = 0;
};

}  // namespace

void decode_cdr(const Type& type, std::string_view payload, Tape& tape) {
  if (payload.size() < 4) throw Error(ErrorKind::Corrupt, "a message is shorter than CDR's header");
  if (payload[0] != 0 || static_cast<uint8_t>(payload[1]) > 1) {
    throw Error(ErrorKind::Unsupported, "a message starts {:02x} {:02x}, so it is not plain CDR",
                static_cast<uint8_t>(payload[0]), static_cast<uint8_t>(payload[1]));
  }
  RosPayload(payload.substr(4), tape, /*is_cdr=*/true, /*is_big_endian=*/payload[1] == 0).read_all(type);
}

void decode_ros1(const Type& type, std::string_view payload, Tape& tape) {
  RosPayload(payload, tape, /*is_cdr=*/false, /*is_big_endian=*/false).read_all(type);
}

}  // namespace robospool::logs
