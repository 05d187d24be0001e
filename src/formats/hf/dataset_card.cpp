#include "formats/hf/dataset_card.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>

#include <strings.h>
#include <yaml-cpp/yaml.h>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"

namespace robospool::hf {
namespace {

/// Aliases let a small text stand for a huge tree.
constexpr int64_t kMaxNodes = 2'000'000;

enum class Scalars { Text, Source };

/// Offsets in a text.
struct TextRange {
  size_t start;
  size_t end;
};

/// The lines between the dashes.
std::optional<TextRange> find_front_matter(std::string_view card) {
  const size_t first_end = card.find('\n', card.find_first_not_of(" \r\n"));
  if (trimmed(card.substr(0, first_end)) != "---") return std::nullopt;
  const size_t last_end = card.find("\n---", first_end);
  if (last_end == std::string::npos) return std::nullopt;
  return TextRange{first_end + 1, last_end + 1};
}

std::string in_quotes(const std::string& text) {
  return printable(text) == text && text.find('\n') == text.npos ? "'" + replaced(text, "'", "''") + "'"
                                                                 : dump_json(text);
}

std::string spelling(const YAML::Node& scalar, Scalars scalars) {
  const std::string& text = scalar.Scalar();
  if (scalars == Scalars::Text) return text == "True" ? "true" : text;
  if (scalar.IsNull()) return "null";
  return scalar.Tag() == "?" && text.find('\n') == text.npos ? text : in_quotes(text);
}

Json to_json(const YAML::Node& node, Scalars scalars, int64_t depth, int64_t& count) {
  limits::check(depth, limits::kNesting, "the depth of the front matter");
  limits::check(++count, kMaxNodes, "the number of values in the front matter");
  if (!node.IsDefined() || node.IsNull()) return nullptr;
  if (node.IsScalar()) return spelling(node, scalars);
  Json value = node.IsSequence() ? Json::array() : Json::object();
  for (const auto& child : node) {
    if (node.IsSequence()) {
      value.push_back(to_json(child, scalars, depth + 1, count));
    } else {
      const bool is_word = yaml_scalar(child.first.Scalar()) == child.first.Scalar();
      value[is_word ? child.first.Scalar() : spelling(child.first, scalars)] =
          to_json(child.second, scalars, depth + 1, count);
    }
  }
  return value;
}

/// Those of the front matter's entries that have these keys.
Json parse_entries(std::string_view card, std::initializer_list<const char*> keys, Scalars scalars) try {
  Json entries = Json::object();
  const auto range = find_front_matter(card);
  if (!range) return entries;
  const YAML::Node header = YAML::Load(std::string(card.substr(range->start, range->end - range->start)));
  int64_t count = 0;
  for (const char* key : keys) {
    if (header.IsMap() && header[key].IsDefined()) entries[key] = to_json(header[key], scalars, 0, count);
  }
  return entries;
} catch (const YAML::Exception& failure) {
  throw Error(ErrorKind::Corrupt, "its front matter is not valid YAML: {}", failure.what());
}

/// Appends `value` in block style. The first line's indentation has been written already.
void emit(const Json& value, const std::string& indent, std::string& out) {
  if (!value.is_structured() || value.empty()) {
    out += (value.is_string() ? value.get<std::string>() : dump_json(value)) + "\n";
    return;
  }
  bool is_first = true;
  for (const auto& [key, child] : value.items()) {
    if (!std::exchange(is_first, false)) out += indent;
    const std::string inner = value.is_object() && child.is_array() ? indent : indent + "  ";
    const bool has_lines = child.is_structured() && !child.empty();
    out += value.is_array() ? "- " : fmt::format("{}:{}{}", key, has_lines ? "\n" : " ", has_lines ? inner : "");
    emit(child, inner, out);
  }
}

/// The lines of a top-level entry, or an empty range at the end if there is none.
TextRange find_entry(std::string_view header, const std::string& key) {
  std::optional<TextRange> found;
  for (const std::string_view line : split(header, '\n')) {
    const auto start = static_cast<size_t>(line.data() - header.data());
    if (trimmed(line).empty() || line[0] == '#') continue;
    const bool starts_entry = std::string_view(" -]}").find(line[0]) == std::string_view::npos;
    if (starts_entry && found) break;
    if (starts_entry && scalar_text(line.substr(0, line.find(':'))) == key) found = {start, start};
    if (found) found->end = start + line.size() + 1;
  }
  return found.value_or(TextRange{header.size(), header.size()});
}

/// What follows a `#` in `before` and is not in `after`, where it would be part of a value.
std::string lost_comments(std::string_view before, std::string_view after) {
  std::string comments;
  for (const std::string_view line : split(before, '\n')) {
    const size_t start = line.starts_with('#') ? 0 : line.find(" #");
    const std::string_view comment = start == line.npos ? "" : trimmed(line.substr(start));
    if (after.find(comment) == after.npos) comments.append(comment).push_back('\n');
  }
  return comments;
}

/// The names are a list, or a map from each number to its name.
Json class_label_of_card(const Json& names) {
  Json listed = Json::array();
  for (size_t i = 0; i < names.size(); ++i)
    listed.push_back(names.is_array() ? names[i] : member(names, std::to_string(i)));
  return {{"names", std::move(listed)}, {"_type", "ClassLabel"}};
}

Json node_of_card(const Json& entry) {
  if (entry.is_array()) return features_of_card(entry);
  if (entry.is_string()) {
    std::string name = entry.get<std::string>();
    if (name == "video_frame") return {{"_type", "VideoFrame"}};
    if (name != "image" && name != "audio" && name != "video" && name != "json")
      return {{"_type", "Value"}, {"dtype", name}};
    name[0] = static_cast<char>(std::toupper(name[0]));
    return {{"_type", name}};
  }
  for (const auto& [key, value] : as_object(entry, "a feature").items()) {
    if (key == "dtype" || key == "struct") return node_of_card(value);
    if (key == "class_label") return class_label_of_card(member(value, "names"));
    if (key == "image" || key == "audio") return node_of_card(key);
    if (key == "list" || key == "large_list" || key == "sequence") {
      return {{"_type", key == "sequence" ? "Sequence" : "List"},
              {"feature", node_of_card(value)},
              {"length", integer_member(entry, "length").value_or(-1)}};
    }
    if (key.starts_with("array") && key.ends_with("_d")) {
      Json shape = as_array(member(value, "shape"), "shape");
      for (Json& size : shape) {
        if (!size.is_null()) size = as_integer(size, "an array's size");
      }
      return {{"_type", fmt::format("Array{}D", key[5])}, {"shape", shape}, {"dtype", member(value, "dtype")}};
    }
  }
  throw Error(ErrorKind::Unsupported, "unknown kind of feature: {}", shortened(dump_json(entry), 100));
}

}  // namespace

DatasetCard parse_card(std::string_view card) {
  const Json entries = parse_entries(card, {"configs", "dataset_info", "license"}, Scalars::Text);
  return {member(entries, "configs"), member(entries, "dataset_info"), member(entries, "license")};
}

Json layout_entries(std::string_view card) { return parse_entries(card, {"configs", "dataset_info"}, Scalars::Source); }

std::string yaml_scalar(const std::string& text) {
  constexpr std::array kKeywords = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"};
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-./*").find(static_cast<char>(c)) != std::string_view::npos;
  };
  const bool is_word = !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
                       std::ranges::all_of(text, is_plain) &&
                       std::ranges::none_of(kKeywords, [&](auto word) { return strcasecmp(word, text.c_str()) == 0; });
  return is_word ? text : in_quotes(text);
}

std::string scalar_text(const Json& scalar) try {
  return scalar.is_string() ? YAML::Load(scalar.get<std::string>()).Scalar() : "";
} catch (const YAML::Exception&) {
  return scalar;
}

std::string to_yaml(const Json& entries) {
  std::string yaml;
  emit(entries, "", yaml);
  return yaml;
}

std::string with_entries(std::string card, const Json& entries) {
  const char* line_end = card.find("\r\n") == card.npos ? "\n" : "\r\n";
  if (!find_front_matter(card)) card.insert(0, fmt::format("---{0}---{0}", line_end));
  const Json old_entries = layout_entries(card);
  const auto [start, end] = find_front_matter(card).value();
  std::string header = card.substr(start, end - start);
  for (const auto& [key, value] : entries.items()) {
    if (value == member(old_entries, key)) continue;
    const TextRange old = find_entry(header, key);
    const std::string yaml = to_yaml(Json::object({{key, value}}));
    const std::string comments = lost_comments(header.substr(old.start, old.end - old.start), yaml);
    header.replace(old.start, old.end - old.start, replaced(comments + yaml, "\n", line_end));
  }
  return card.replace(start, end - start, header);
}

Json features_of_card(const Json& listed) {
  Json features;
  for (const Json& entry : as_array(listed, "features")) features[text_member(entry, "name")] = node_of_card(entry);
  return features;
}

}  // namespace robospool::hf
