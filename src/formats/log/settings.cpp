#include "formats/log/settings.h"

#include <algorithm>

#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/toml_table.h"

namespace robospool::logs {
namespace {

std::string topic_at(const TomlTable& table, std::string_view key) {
  const auto topic = table.get<std::string>(key);
  return topic ? absolute_topic(*topic) : "";
}

StreamRequest parse_stream(const toml::node& node, std::string_view origin) {
  const TomlTable table(node, origin, {"name", "topic", "field", "elements", "frames", "align", "kind"});
  StreamRequest stream{.name = table.get<std::string>("name").value_or(""),
                       .topic = topic_at(table, "topic"),
                       .field = table.get<std::string>("field").value_or(""),
                       .elements = table.list<std::string>("elements"),
                       .frames = table.list<std::string>("frames")};
  if (stream.name.empty()) throw table.mistake("name", "is missing");
  if (stream.frames.empty() && stream.topic.empty()) throw table.mistake("topic", "is missing");
  if (!stream.frames.empty()) {
    if (stream.frames.size() != 2 || stream.frames[0] == stream.frames[1]) {
      throw table.mistake("frames", "takes two frames: the one that the pose is given in, and the one that moves");
    }
    if (!stream.field.empty() || !stream.elements.empty()) {
      throw table.mistake("frames", "excludes `field` and `elements`");
    }
    if (stream.topic.empty()) stream.topic = "/tf";
  }
  if (const auto align = table.get<std::string>("align")) {
    stream.policy = within(place_at_line(origin, line_of(node)), [&] { return streams::parse_policy(*align); });
  }
  if (const auto kind = table.get<std::string>("kind")) {
    if (kind != "sensor" && kind != "command" && kind != "latched") {
      throw table.mistake("kind", R"(takes "sensor", "command" or "latched")");
    }
    using streams::Kind;
    stream.kind = kind == "sensor" ? Kind::Sensor : kind == "command" ? Kind::Command : Kind::Latched;
  }
  return stream;
}

void parse_source(const toml::node& node, const std::string& origin, Settings& settings) {
  const TomlTable table(node, origin, {"clock", "skip", "task", "marker", "gap", "definitions", "stream"});
  const std::string clock = table.get<std::string>("clock").value_or("log");
  if (clock != "log" && clock != "header") throw table.mistake("clock", R"(takes "log" or "header")");
  settings.uses_stamps = clock == "header";
  settings.skipped = table.list<std::string>("skip");
  settings.task_topic = topic_at(table, "task");
  settings.marker_topic = topic_at(table, "marker");
  settings.gap_seconds = table.get<double>("gap");
  if (settings.gap_seconds && !(*settings.gap_seconds > 0)) throw table.mistake("gap", "takes seconds, above 0");
  if (settings.gap_seconds && !settings.marker_topic.empty()) throw table.mistake("gap", "excludes `marker`");
  if (const auto folder = table.get<std::string>("definitions")) {
    const std::string beside = folder->starts_with('/') ? "" : Path::parse(origin).parent().str() + "/";
    settings.library = MessageLibrary(Path::parse(beside + *folder));
  }
  const toml::node* streams = table.find("stream");
  if (streams == nullptr) return;
  if (!streams->is_array()) throw table.mistake("stream", "takes double brackets: [[source.stream]]");
  for (const toml::node& item : *streams->as_array()) {
    StreamRequest stream = parse_stream(item, origin);
    if (std::ranges::count(settings.streams, stream.name, &StreamRequest::name) > 0) {
      throw table.mistake(item, fmt::format("two streams are named '{}'", stream.name));
    }
    settings.streams.push_back(std::move(stream));
  }
}

}  // namespace

bool Settings::skips(const std::string& topic) const {
  return std::ranges::any_of(skipped, [&](const std::string& glob) {
    return matches_glob(glob, topic) || matches_glob(absolute_topic(glob), topic);
  });
}

Settings read_settings(const ReadOptions& options) {
  Settings settings;
  if (!options.recipe.empty()) {
    const toml::table document = parse_toml(read_text(Path::parse(options.recipe)), options.recipe);
    settings.fps = document["fps"].value<double>();
    if (const toml::node* source = document.get("source")) parse_source(*source, options.recipe, settings);
  }
  if (const auto fps = parse_number(options.format.text("--fps"))) settings.fps = fps;
  if (settings.fps && !(*settings.fps >= 1e-3 && *settings.fps <= limits::kFps)) {
    throw Error(ErrorKind::Usage, "--fps cannot be {}", *settings.fps);
  }
  const std::string globs = options.format.text(kSkipTopics);
  for (const std::string_view glob : split(globs, ',')) {
    if (!trimmed(glob).empty()) settings.skipped.emplace_back(trimmed(glob));
  }
  // A glob may be meant for the topics around these two, so only their own names count.
  for (std::string* topic : {&settings.task_topic, &settings.marker_topic}) {
    if (std::ranges::count(settings.skipped, *topic, absolute_topic) > 0) topic->clear();
  }
  const auto is_skipped = [&](const StreamRequest& stream) { return settings.skips(stream.topic); };
  if (std::erase_if(settings.streams, is_skipped) > 0 && settings.streams.empty()) {
    throw Error(ErrorKind::Usage, "the topics of all the recipe's streams are skipped");
  }
  return settings;
}

std::string absolute_topic(std::string_view topic) {
  return topic.starts_with('/') ? std::string(topic) : fmt::format("/{}", topic);
}

}  // namespace robospool::logs
