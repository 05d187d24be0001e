#include "formats/log/messages/json_message.h"

#include <cmath>
#include <limits>

#include <arrow/util/base64.h>

#include "base/arrow_status.h"
#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"

namespace robospool::logs {
namespace {

/// Past this, a double no longer holds each integer.
constexpr double kExactDoubles = 0x1p53;

class JsonCompiler {
 public:
  explicit JsonCompiler(const Json& root) : root_(root) {}

  /// Null if the type cannot be told.
  TypePtr compile(const Json& schema, const Json& example, int64_t depth) {
    limits::check(depth, limits::kNesting, "the definition's nesting");
    limits::check(++visits_, kMostTypeWeight, "the number of fields in the definition, with those of its parts,");
    if (const Json& reference = member(schema, "$ref"); reference.is_string()) {
      return compile(resolve(reference.get_ref<const std::string&>()), example, depth + 1);
    }
    const std::string kind = kind_of(schema, example);
    if (kind == "number") return number_type(DType::Float64);
    if (kind == "integer") return number_type(DType::Int64);
    if (kind == "boolean") return number_type(DType::Bool);
    if (kind == "string") return member(schema, "contentEncoding") == "base64" ? bytes_type() : text_type();
    if (kind == "array") {
      const bool has_first = example.is_array() && !example.empty();
      const TypePtr element = compile(member(schema, "items"), has_first ? example.front() : null_, depth + 1);
      return array_type(element ? element : number_type(DType::Float64));
    }
    if (kind != "object") return nullptr;
    const Json& properties = member(schema, "properties");
    std::vector<Field> fields;
    const auto add = [&](const std::string& name) {
      limits::check(std::ssize(fields), limits::kFeatures, "the number of fields in one type");
      if (TypePtr type = compile(member(properties, name), member(example, name), depth + 1)) {
        fields.push_back({name, std::move(type)});
      }
    };
    if (properties.is_object()) {
      for (const auto& property : properties.items()) add(property.key());
    }
    if (example.is_object()) {
      for (const auto& entry : example.items()) {
        if (!properties.contains(entry.key())) add(entry.key());
      }
    }
    return struct_type("", std::move(fields));
  }

 private:
  static std::string kind_of(const Json& schema, const Json& example) {
    const Json& declared = member(schema, "type");
    if (declared.is_string()) return declared.get<std::string>();
    if (declared.is_array() && declared.size() == 2 && declared[0].is_string() && declared[1] == "null") {
      return declared[0].get<std::string>();
    }
    if (schema.contains("properties")) return "object";
    // A number that is whole in one message need not be in the next.
    if (example.is_number_integer() && std::abs(example.get<double>()) > kExactDoubles) return "integer";
    return example.type_name();
  }

  /// One that leads out of the schema says nothing.
  const Json& resolve(std::string_view reference) const {
    if (reference == "#") return root_;
    if (!reference.starts_with("#/")) return null_;
    const Json* found = &root_;
    for (const std::string_view key : split(reference.substr(2), '/')) found = &member(*found, key);
    return *found;
  }

  const Json& root_;
  const Json null_;
  int64_t visits_ = 0;
};

class JsonPayload {
 public:
  explicit JsonPayload(Tape& tape) : tape_(tape) {}

  void read(const Type& type, const Json& value, std::string_view name, int64_t place) {
    if (value.is_null()) return;
    if (type.kind == Type::Kind::Number) {
      std::string bytes;
      append(bytes, type.dtype, value, name);
      tape_[place].data = tape_.keep(std::move(bytes));
    } else if (value.is_string() && (type.kind == Type::Kind::Text || type.wire == Type::Wire::Bytes)) {
      const auto& text = value.get_ref<const std::string&>();
      std::string bytes = type.kind == Type::Kind::Text ? text : from_base64(text, name);
      const int64_t size = std::ssize(bytes);
      tape_[place] = {tape_.keep(std::move(bytes)), size};
    } else if (value.is_array() && type.is_numbers()) {
      std::string bytes;
      for (const Json& element : value) append(bytes, type.element->dtype, element, name);
      tape_[place] = {tape_.keep(std::move(bytes)), static_cast<int64_t>(value.size())};
    } else if (value.is_array() && type.kind == Type::Kind::Array) {
      int64_t child = tape_.add_children(place, static_cast<int64_t>(value.size()));
      for (const Json& element : value) read(*type.element, element, name, child++);
    } else if (value.is_object() && type.kind == Type::Kind::Struct) {
      int64_t child = tape_.add_children(place, std::ssize(type.fields));
      for (const Field& field : type.fields) read(*field.type, member(value, field.name), field.name, child++);
    } else {
      throw misfit(value, name);
    }
  }

 private:
  static Error misfit(const Json& value, std::string_view name) {
    return {ErrorKind::Corrupt, "'{}' is {}, which does not fit the channel's type", name,
            shortened(dump_json(value), 40)};
  }

  static std::string from_base64(const std::string& text, std::string_view name) {
    auto bytes = arrow::util::base64_decode(text);
    if (!bytes.ok()) throw Error(ErrorKind::Corrupt, "'{}' is not Base64", name);
    return std::move(*bytes);
  }

  static void append(std::string& bytes, DType dtype, const Json& value, std::string_view name) {
    const auto add = [&](auto number) { bytes.append(reinterpret_cast<const char*>(&number), sizeof number); };
    if (dtype == DType::Float64 && value.is_null()) return add(std::numeric_limits<double>::quiet_NaN());
    if (dtype == DType::Bool && value.is_boolean()) return add(value.get<bool>());
    if (!value.is_number()) throw misfit(value, name);
    const auto number = value.get<double>();
    if (dtype == DType::Float64) return add(number);
    const bool is_whole = number == std::trunc(number);
    if (dtype == DType::Int64 && is_whole && number >= -0x1p63 && number < 0x1p63) return add(value.get<int64_t>());
    if (dtype == DType::UInt8 && is_whole && number >= 0 && number < 256) return add(static_cast<uint8_t>(number));
    throw misfit(value, name);
  }

  Tape& tape_;
};

}  // namespace

TypePtr compile_json_type(const std::string& name, std::string_view schema, std::string_view example) {
  const Json root = trimmed(schema).empty() ? Json() : parse_json(schema);
  const TypePtr type = JsonCompiler(root).compile(root, example.empty() ? Json() : parse_json(example), 1);
  if (!type) throw Error(ErrorKind::Unsupported, "neither a schema nor a message gives its type");
  return struct_type(name, type->kind == Type::Kind::Struct ? type->fields : std::vector<Field>{{"data", type}});
}

void decode_json(const Type& type, std::string_view payload, Tape& tape) {
  const Json message = parse_json(payload);
  if (message.is_object() || type.find("data") != 0 || type.fields.size() != 1) {
    return JsonPayload(tape).read(type, message, "the message", 0);
  }
  JsonPayload(tape).read(*type.fields[0].type, message, "the message", tape.add_children(0, 1));
}

}  // namespace robospool::logs
