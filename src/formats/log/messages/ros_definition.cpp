#include "formats/log/messages/ros_definition.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"

namespace robospool::logs {
namespace {

constexpr std::string_view kNameLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

class RosCompiler {
 public:
  RosCompiler(const Channel& channel, const MessageLibrary& library)
      : is_ros1_(channel.encoding == "ros1"), library_(library) {
    // An empty definition is that of an empty message in ROS 1. In ROS 2 it may be one that the recorder did not find.
    has_other_definition_ = !channel.definition.empty() && !channel.definition_encoding.ends_with("msg");
    if (has_other_definition_ || (!is_ros1_ && trimmed(channel.definition).empty())) return;
    std::string* text = &texts_[channel.type];
    for (std::string_view line : split(channel.definition, '\n')) {
      line = trimmed(line);
      if (line.starts_with("MSG:")) {
        text = &texts_[replaced(trimmed(line.substr(4)), "/msg/", "/")];
        text->clear();
      } else if (!line.starts_with("==")) {
        text->append(line).push_back('\n');
      }
    }
  }

  TypePtr message(const std::string& name) {
    return types_.get(name, [&] {
      const std::optional<std::string_view> text = find(name);
      if (!text) throw undefined(name);
      std::vector<Field> fields;
      for (const std::string_view line : split(*text, '\n')) {
        if (std::optional<Field> field = parse_field(name, line)) fields.push_back(std::move(*field));
      }
      return struct_type(name == "roslib/Header" ? "std_msgs/Header" : name, std::move(fields));
    });
  }

 private:
  std::optional<std::string_view> find(const std::string& name) const {
    if (const auto found = texts_.find(name); found != texts_.end()) return found->second;
    return is_ros1_ ? std::nullopt : library_.find(name);
  }

  Error undefined(const std::string& name) const {
    return {ErrorKind::Unsupported, "{} {}definition of {}", kLogHoldsNo, has_other_definition_ ? ".msg " : "",
            name.empty() ? "its type" : name};
  }

  /// Empty for a blank line, a comment or a constant.
  std::optional<Field> parse_field(const std::string& owner, std::string_view line) {
    line = trimmed(line.substr(0, line.find('#')));
    if (line.empty()) return std::nullopt;
    const auto malformed = [&] {
      return Error(ErrorKind::Corrupt, "the definition of {} has a line that is no field: {}", owner,
                   shortened(line, 80));
    };
    std::string_view spelling = line.substr(0, line.find_first_of(" \t"));
    const std::string_view rest = trimmed(line.substr(spelling.size()));
    const std::string_view name = rest.substr(0, rest.find_first_not_of(kNameLetters));
    if (name.empty()) throw malformed();
    if (trimmed(rest.substr(name.size())).starts_with('=')) return std::nullopt;

    const size_t bracket = std::min(spelling.find('['), spelling.size());
    TypePtr type = element(owner, spelling.substr(0, std::min(bracket, spelling.find('<'))));
    spelling.remove_prefix(bracket);
    if (spelling == "[]" || (spelling.starts_with("[<=") && spelling.ends_with(']'))) {
      type = array_type(type);
    } else if (!spelling.empty()) {
      const std::optional<int64_t> length =
          spelling.ends_with(']') ? parse_integer(spelling.substr(1, spelling.size() - 2)) : std::nullopt;
      if (!length) throw malformed();
      type = array_type(type, limits::check(*length, limits::kValuesPerStep, "an array's length"));
    }
    return Field{std::string(name), std::move(type)};
  }

  TypePtr element(const std::string& owner, std::string_view spelling) {
    if (spelling == "string") return text_type();
    if (spelling == "wstring") throw Error(ErrorKind::Unsupported, "{} has a wstring, which is not read", owner);
    if (spelling == "byte") return number_type(is_ros1_ ? DType::Int8 : DType::UInt8);
    if (spelling == "char") return number_type(DType::UInt8);
    if (const auto dtype = parse_dtype(spelling); dtype && is_number(*dtype) && *dtype != DType::Float16) {
      return number_type(*dtype);
    }
    if (spelling == "time" || spelling == "duration") {
      const bool is_time = spelling == "time";
      const TypePtr part = number_type(is_time ? DType::UInt32 : DType::Int32);
      return struct_type(is_time ? "builtin_interfaces/Time" : "builtin_interfaces/Duration",
                         {{"sec", part}, {"nanosec", part}});
    }
    if (spelling.find('/') != std::string_view::npos) return message(replaced(spelling, "/msg/", "/"));
    const std::string local = fmt::format("{}/{}", owner.substr(0, owner.find('/')), spelling);
    if (spelling != "Header" || (!is_ros1_ && find(local))) return message(local);
    return message(texts_.contains("roslib/Header") ? "roslib/Header" : "std_msgs/Header");
  }

  const bool is_ros1_;
  const MessageLibrary& library_;
  bool has_other_definition_ = false;
  std::map<std::string, std::string> texts_;
  NamedTypes types_;
};

}  // namespace

TypePtr compile_ros_type(const Channel& channel, const MessageLibrary& library) {
  return RosCompiler(channel, library).message(channel.type);
}

}  // namespace robospool::logs
