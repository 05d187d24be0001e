#include "formats/log/messages/value.h"

#include <cmath>
#include <cstring>
#include <functional>
#include <limits>

#include "base/error.h"

namespace robospool::logs {
namespace {

Error is_not(std::string_view what) { return {ErrorKind::Unsupported, "a part of the message is not {}", what}; }

template <typename Number>
Number load_number(const char* data) {
  Number value;
  std::memcpy(&value, data, sizeof value);
  return value;
}

}  // namespace

int64_t Value::size() const {
  if (type_->kind == Type::Kind::Struct) return std::ssize(type_->fields);
  if (type_->kind != Type::Kind::Array) throw is_not("an array");
  return node_.size;
}

Value Value::operator[](int64_t place) const {
  if (place < 0 || place >= size()) {
    throw Error(ErrorKind::Unsupported, "a part of the message has {} items, and item {} is needed", size(), place);
  }
  if (type_->is_numbers()) return {*type_->element, {node_.data + place * byte_width(type_->element->dtype)}, nodes_};
  const Type& type = type_->kind == Type::Kind::Struct ? *type_->fields[place].type : *type_->element;
  return {type, node_.first == 0 ? node_ : nodes_[node_.first + place], nodes_};
}

Value Value::field(std::string_view name) const {
  const int place = type_->find(name);
  if (place < 0) throw Error(ErrorKind::Unsupported, "the message has no field '{}'", name);
  return (*this)[place];
}

double Value::number() const {
  if (type_->kind != Type::Kind::Number) throw is_not("a number");
  if (node_.data == nullptr) return std::numeric_limits<double>::quiet_NaN();
  if (type_->dtype == DType::Float64) return load_number<double>(node_.data);
  if (type_->dtype == DType::Float32) return load_number<float>(node_.data);
  if (type_->dtype == DType::UInt64) return static_cast<double>(load_number<uint64_t>(node_.data));
  return static_cast<double>(integer());
}

int64_t Value::integer() const {
  if (type_->kind != Type::Kind::Number || node_.data == nullptr) throw is_not("a number");
  switch (type_->dtype) {
    case DType::Bool:
      return *node_.data != 0 ? 1 : 0;
    case DType::Int8:
      return load_number<int8_t>(node_.data);
    case DType::Int16:
      return load_number<int16_t>(node_.data);
    case DType::Int32:
      return load_number<int32_t>(node_.data);
    case DType::UInt8:
      return load_number<uint8_t>(node_.data);
    case DType::UInt16:
      return load_number<uint16_t>(node_.data);
    case DType::UInt32:
      return load_number<uint32_t>(node_.data);
    case DType::UInt64:
      if (load_number<int64_t>(node_.data) < 0) throw is_not("a signed integer of 64 bits");
      [[fallthrough]];
    case DType::Int64:
      return load_number<int64_t>(node_.data);
    default:
      break;
  }
  const double value = number();
  if (value != std::trunc(value) || std::abs(value) >= 0x1p63) throw is_not("an integer");
  return static_cast<int64_t>(value);
}

int64_t Value::nanoseconds() const {
  const auto [seconds, nanoseconds] = type_->time_fields();
  if (seconds < 0 || nanoseconds < 0) throw is_not("a time");
  int64_t time = 0;
  if (__builtin_mul_overflow((*this)[seconds].integer(), 1'000'000'000, &time) ||
      __builtin_add_overflow(time, (*this)[nanoseconds].integer(), &time)) {
    throw is_not("a time within 292 years of 1970");
  }
  return time;
}

std::string_view Value::bytes() const {
  int64_t size = node_.size;
  if (type_->kind == Type::Kind::Number) {
    if (node_.data == nullptr && type_->dtype == DType::Float64) {
      static constexpr double kAbsent = std::numeric_limits<double>::quiet_NaN();
      return {reinterpret_cast<const char*>(&kAbsent), sizeof kAbsent};
    }
    if (node_.data == nullptr) throw Error(ErrorKind::Unsupported, "the message leaves out an integer or a boolean");
    size = byte_width(type_->dtype);
  } else if (type_->is_numbers()) {
    size *= byte_width(type_->element->dtype);
  } else if (type_->kind != Type::Kind::Text) {
    throw is_not("text or numbers");
  }
  return size == 0 ? "" : std::string_view(node_.data, size);
}

std::optional<int64_t> Value::offset_in(std::string_view payload) const {
  const std::string_view part = bytes();
  if (part.empty()) return 0;
  const std::less<> is_before;
  if (is_before(part.data(), payload.data()) || !is_before(part.data(), payload.data() + payload.size())) {
    return std::nullopt;
  }
  return part.data() - payload.data();
}

}  // namespace robospool::logs
