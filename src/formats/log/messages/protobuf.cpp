#include "formats/log/messages/protobuf.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/error.h"
#include "base/limits.h"
#include "base/protobuf_wire.h"

namespace robospool::logs {
namespace {

using protobuf::WireType;

Error bad_protobuf() { return {ErrorKind::Corrupt, "the bytes are not protobuf that fits the definition"}; }

uint64_t take_varint(std::string_view& bytes) { return protobuf::take_varint<bad_protobuf>(bytes); }

/// One occurrence of a field. The bytes of a varint are as it was written.
struct WireField {
  uint64_t number = 0;
  WireType type = WireType::Varint;
  std::string_view bytes;
};

std::vector<WireField> wire_fields(std::string_view bytes) {
  std::vector<WireField> fields;
  while (!bytes.empty()) {
    const auto [number, type, offset, size] = protobuf::first_field<bad_protobuf>(bytes, std::ssize(bytes));
    fields.push_back({number, type, bytes.substr(offset, size)});
    limits::check(std::ssize(fields), kMostNodes, "the number of parts in one message");
    bytes.remove_prefix(offset + size);
  }
  return fields;
}

/// The last occurrence of a field, or empty bytes.
std::string_view last_of(const std::vector<WireField>& fields, uint64_t number) {
  const auto found = std::ranges::find(fields.rbegin(), fields.rend(), number, &WireField::number);
  return found == fields.rend() ? std::string_view() : found->bytes;
}

/// The numbers in here are those of descriptor.proto.
class DescriptorSet {
 public:
  explicit DescriptorSet(std::string_view descriptors) {
    for (const WireField& file : wire_fields(descriptors)) {
      if (file.number != 1) continue;
      const std::vector<WireField> parts = wire_fields(file.bytes);
      const std::string package(last_of(parts, 2));
      for (const WireField& part : parts) {
        if (part.number == 4) add_message(package, part.bytes, 1);
      }
    }
  }

  TypePtr message(const std::string& name) {
    return types_.get(name, [&] {
      const auto found = messages_.find(name);
      if (found == messages_.end()) throw Error(ErrorKind::Unsupported, "the log's descriptors do not define {}", name);
      std::vector<Field> fields;
      for (const WireField& part : wire_fields(found->second)) {
        if (part.number == 2) fields.push_back(field(name, wire_fields(part.bytes)));
      }
      return struct_type(name, std::move(fields));
    });
  }

 private:
  void add_message(const std::string& scope, std::string_view descriptor, int64_t depth) {
    limits::check(depth, limits::kNesting, "the definition's nesting");
    const std::vector<WireField> parts = wire_fields(descriptor);
    const std::string name = fmt::format("{}{}{}", scope, scope.empty() ? "" : ".", last_of(parts, 1));
    limits::check(std::ssize(name), 1024, "the length of a type's name");
    messages_[name] = descriptor;
    limits::check(std::ssize(messages_), kMostTypeWeight, "the number of types in the definition");
    for (const WireField& part : parts) {
      if (part.number == 3) add_message(name, part.bytes, depth + 1);
    }
  }

  Field field(const std::string& owner, const std::vector<WireField>& parts) {
    const auto integer = [&](uint64_t number) {
      std::string_view bytes = last_of(parts, number);
      return bytes.empty() ? 0 : take_varint(bytes);
    };
    const std::string name(last_of(parts, 1));
    if (const std::string_view preset = last_of(parts, 7); !preset.empty() && preset != "0" && preset != "false") {
      throw Error(ErrorKind::Unsupported, "{}.{} has a default of its own, which is not read", owner, name);
    }
    TypePtr type = element(integer(5), owner, last_of(parts, 6));
    if (!type) throw Error(ErrorKind::Unsupported, "{}.{} is a group or of no known type", owner, name);
    constexpr uint64_t kRepeated = 3;
    return {name, integer(4) == kRepeated ? array_type(type) : type, static_cast<uint32_t>(integer(3))};
  }

  /// protoc writes full names, after a dot. protobuf.js leaves them as in the source, to be sought from `scope`
  /// outwards.
  std::string full_name(std::string scope, std::string_view name) const {
    if (name.starts_with('.')) return std::string(name.substr(1));
    while (!scope.empty()) {
      if (std::string full = fmt::format("{}.{}", scope, name); messages_.contains(full)) return full;
      const size_t dot = scope.rfind('.');
      scope.resize(dot == std::string::npos ? 0 : dot);
    }
    return std::string(name);
  }

  TypePtr element(uint64_t code, const std::string& owner, std::string_view type_name) {
    using enum Type::Wire;
    switch (code) {
      case 1:
        return number_type(DType::Float64);
      case 2:
        return number_type(DType::Float32);
      case 3:
        return number_type(DType::Int64, Varint);
      case 4:
        return number_type(DType::UInt64, Varint);
      case 5:
      case 14:
        return number_type(DType::Int32, Varint);
      case 6:
        return number_type(DType::UInt64);
      case 7:
        return number_type(DType::UInt32);
      case 8:
        return number_type(DType::Bool, Varint);
      case 9:
        return text_type();
      case 11:
        return message(full_name(owner, type_name));
      case 12:
        return bytes_type();
      case 13:
        return number_type(DType::UInt32, Varint);
      case 15:
        return number_type(DType::Int32);
      case 16:
        return number_type(DType::Int64);
      case 17:
        return number_type(DType::Int32, Zigzag);
      case 18:
        return number_type(DType::Int64, Zigzag);
      default:
        return nullptr;
    }
  }

  std::map<std::string, std::string_view> messages_;
  NamedTypes types_;
};

class ProtobufPayload {
 public:
  explicit ProtobufPayload(Tape& tape) : tape_(tape) {}

  void read_message(const Type& type, std::string_view bytes, int64_t place) {
    std::vector<WireField> found = wire_fields(bytes);
    if (!std::ranges::is_sorted(found, {}, &WireField::number)) std::ranges::stable_sort(found, {}, &WireField::number);
    int64_t child = tape_.add_children(place, std::ssize(type.fields));
    for (const Field& field : type.fields) {
      const auto run = std::ranges::equal_range(found, uint64_t{field.number}, {}, &WireField::number);
      read(*field.type, {run.begin(), run.end()}, child++);
    }
  }

 private:
  void read(const Type& type, std::span<const WireField> run, int64_t place) {
    static constexpr std::array<char, 8> kZero{};
    if (run.empty()) {
      tape_[place].data = kZero.data();
    } else if (type.kind == Type::Kind::Number) {
      if (run.back().type == WireType::Delimited) throw bad_protobuf();
      const std::string_view bytes = numbers(type, run.last(1));
      tape_[place] = {bytes.data(), static_cast<int64_t>(bytes.size())};
    } else if (type.kind == Type::Kind::Text || type.wire == Type::Wire::Bytes) {
      const std::string_view bytes = delimited(run.back());
      tape_[place] = {bytes.data(), static_cast<int64_t>(bytes.size())};
    } else if (type.is_numbers()) {
      const std::string_view bytes = numbers(*type.element, run);
      tape_[place] = {bytes.data(), static_cast<int64_t>(bytes.size()) / byte_width(type.element->dtype)};
    } else if (type.kind == Type::Kind::Array) {
      const int64_t first = tape_.add_children(place, std::ssize(run));
      for (int64_t i = 0; i < std::ssize(run); ++i) read(*type.element, run.subspan(i, 1), first + i);
    } else if (run.size() == 1) {
      read_message(type, delimited(run.front()), place);
    } else {
      // The occurrences of a message merge, as if they had been written as one.
      std::string joined;
      for (const WireField& part : run) joined += delimited(part);
      read_message(type, kept(std::move(joined)), place);
    }
  }

  static std::string_view delimited(const WireField& field) {
    if (field.type != WireType::Delimited) throw bad_protobuf();
    return field.bytes;
  }

  std::string_view kept(std::string bytes) {
    const size_t size = bytes.size();
    return {tape_.keep(std::move(bytes)), size};
  }

  /// Each occurrence is one number or a packed run of them.
  std::string_view numbers(const Type& type, std::span<const WireField> run) {
    const size_t width = byte_width(type.dtype);
    const bool is_fixed = type.wire == Type::Wire::Fixed;
    const WireType single = !is_fixed ? WireType::Varint : width == 8 ? WireType::Fixed64 : WireType::Fixed32;
    std::string out;
    for (const WireField& field : run) {
      if (field.type != single && field.type != WireType::Delimited) throw bad_protobuf();
      if (is_fixed) {
        if (field.bytes.size() % width != 0) throw bad_protobuf();
        if (run.size() == 1) return field.bytes;
        out += field.bytes;
        continue;
      }
      for (std::string_view bytes = field.bytes; !bytes.empty();) {
        uint64_t value = take_varint(bytes);
        if (type.wire == Type::Wire::Zigzag) value = (value >> 1) ^ -(value & 1);
        if (type.dtype == DType::Bool) value = value != 0 ? 1 : 0;
        out.append(reinterpret_cast<const char*>(&value), width);
      }
    }
    return kept(std::move(out));
  }

  Tape& tape_;
};

}  // namespace

TypePtr compile_protobuf_type(const std::string& name, std::string_view descriptors) {
  return DescriptorSet(descriptors).message(name);
}

void decode_protobuf(const Type& type, std::string_view payload, Tape& tape) {
  ProtobufPayload(tape).read_message(type, payload, 0);
}

}  // namespace robospool::logs
