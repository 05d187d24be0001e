#include "formats/log/messages/type.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"

namespace robospool::logs {
namespace {

TypePtr bounded(Type type) {
  limits::check(type.weight, kMostTypeWeight, "the number of fields in the definition, with those of its parts,");
  limits::check(type.depth, limits::kNesting, "the definition's nesting");
  return std::make_shared<const Type>(std::move(type));
}

}  // namespace

int Type::find(std::string_view field) const {
  const auto found = std::ranges::find(fields, field, &Field::name);
  return found == fields.end() ? -1 : static_cast<int>(found - fields.begin());
}

std::pair<int, int> Type::time_fields() const {
  const auto is_number = [](const Field& field) { return field.type->kind == Kind::Number; };
  if (fields.size() != 2 || !std::ranges::all_of(fields, is_number)) return {-1, -1};
  return {std::max({find("sec"), find("secs"), find("seconds")}),
          std::max({find("nanosec"), find("nsec"), find("nsecs"), find("nanos")})};
}

bool Type::is_time() const {
  const auto [seconds, nanoseconds] = time_fields();
  return seconds >= 0 && nanoseconds >= 0;
}

TypePtr number_type(DType dtype, Type::Wire wire) {
  return bounded({.kind = Type::Kind::Number, .dtype = dtype, .wire = wire});
}

TypePtr text_type() { return bounded({.kind = Type::Kind::Text}); }

TypePtr bytes_type() {
  return bounded({.kind = Type::Kind::Array,
                  .wire = Type::Wire::Bytes,
                  .element = number_type(DType::UInt8),
                  .weight = 2,
                  .depth = 2});
}

TypePtr array_type(TypePtr element, int64_t length) {
  Type type{.kind = Type::Kind::Array, .length = length, .weight = element->weight + 1, .depth = element->depth + 1};
  type.element = std::move(element);
  return bounded(std::move(type));
}

TypePtr struct_type(std::string name, std::vector<Field> fields) {
  limits::check(std::ssize(fields), limits::kFeatures, "the number of fields in one type");
  Type type{.name = std::move(name), .fields = std::move(fields)};
  for (const Field& field : type.fields) {
    type.weight += field.type->weight;
    type.depth = std::max(type.depth, field.type->depth + 1);
  }
  return bounded(std::move(type));
}

TypePtr NamedTypes::get(const std::string& name, const std::function<TypePtr()>& compile) {
  const auto [known, is_new] = types_.emplace(name, nullptr);
  if (is_new) {
    limits::check(++depth_, limits::kNesting, "the definition's nesting");
    known->second = compile();
    --depth_;
  }
  if (!known->second) throw Error(ErrorKind::Unsupported, "the type {} contains itself", name);
  return known->second;
}

}  // namespace robospool::logs
