#include "formats/log/topic_reader.h"

#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "base/text.h"
#include "media/pixels.h"

namespace robospool::logs {
namespace {

using Content = Series::Content;

/// More than this is a scan, a map or a cloud of points. A recipe may still name the field.
constexpr size_t kMostNumbersUnasked = 256;
constexpr size_t kMostNumbers = 1 << 16;
constexpr size_t kMostJoints = 1024;

std::string path_below(const std::string& path, std::string_view part) {
  return path.empty() ? std::string(part) : fmt::format("{}.{}", path, part);
}

/// What describes a message, and is none of its values.
bool is_annotation(const Field& field) {
  return field.name == "header" || field.name == "layout" || field.name.ends_with("covariance") ||
         field.name == "structure_needs_at_least_one_member" || field.type->is_time();
}

/// The numbers of a message, in order.
struct Leaves {
  size_t limit = kMostNumbers;
  bool wants_names = false;
  std::vector<double> numbers;
  std::vector<std::string> names;
  std::string outline;

  void add(const Value& value, const std::string& path) {
    const Type& type = value.type();
    if (type.kind == Type::Kind::Number) {
      numbers.push_back(value.number());
      if (is_integer(type.dtype) && std::abs(numbers.back()) > 0x1p53) {
        throw Error(ErrorKind::Unsupported, "it holds whole numbers that float64 would round");
      }
      if (wants_names) names.push_back(path.empty() ? "data" : path);
    } else if (type.kind == Type::Kind::Text) {
      outline.append(value.bytes()).push_back('\0');
    } else if (type.kind == Type::Kind::Array) {
      if (numbers.size() + value.size() > limit) {
        throw Error(ErrorKind::Unsupported, "a message has more than {} numbers", limit);
      }
      outline.append(std::to_string(value.size())).push_back('\0');
      for (int64_t i = 0; i < value.size(); ++i) add(value[i], wants_names ? path_below(path, std::to_string(i)) : "");
    } else {
      for (int64_t i = 0; i < value.size(); ++i) {
        const Field& field = type.fields[i];
        if (!is_annotation(field)) add(value[i], wants_names ? path_below(path, field.name) : "");
      }
    }
  }
};

Value part_at(Value value, std::string_view path) {
  if (path.empty()) return value;
  for (const std::string_view part : split(path, '.')) {
    const auto place = value.type().kind == Type::Kind::Array ? parse_integer(part) : std::nullopt;
    if (place ? *place < 0 || *place >= value.size() : value.type().find(part) < 0) {
      throw Error(ErrorKind::Unsupported, "a message has no field '{}'", path);
    }
    value = place ? value[*place] : value.field(part);
  }
  return value;
}

/// The place of the list of joint names, or -1.
int joint_names_in(const Type& type) {
  for (const char* name : {"name", "joint_names", "names"}) {
    const int place = type.find(name);
    if (place < 0) continue;
    const Type& list = *type.fields[place].type;
    if (list.kind == Type::Kind::Array && list.element->kind == Type::Kind::Text) return place;
  }
  return -1;
}

/// The track no longer shares them.
void keep_first_times(Track& track, int64_t count) {
  track.times = std::make_shared<std::vector<int64_t>>(track.times->begin(), track.times->begin() + count);
}

/// Runs `work`, which adds to the series. What is beyond us costs that series alone.
template <typename Work>
void unless_unfit(Series& series, const Work& work) {
  if (!series.problem.empty()) return;
  try {
    work();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Unsupported) throw;
    series.problem = error.cause();
  }
}

}  // namespace

std::optional<int64_t> stamp_of(const Value& message) {
  const Type& type = message.type();
  if (const int header = type.find("header"); header >= 0) return stamp_of(message[header]);
  for (const char* name : {"stamp", "timestamp"}) {
    const int place = type.find(name);
    if (place >= 0 && type.fields[place].type->is_time()) return message[place].nanoseconds();
  }
  return std::nullopt;
}

bool holds_transforms(const Type& type) { return type.name.ends_with("/TFMessage") || type.name == "tf/tfMessage"; }

void TopicReader::add(const Value& message, int64_t time, const Locator& locator,
                      const std::shared_ptr<const Decoder>& decoder) {
  if (holds_picture(message.type())) return add_picture(message, time, locator, decoder);
  const int names = joint_names_in(message.type());
  if (names >= 0) add_joint_lists(message, message[names], "", time);
  for (const std::string& field : fields_) {
    const auto is_of_joints = [&](const Series& one) { return one.field == field && one.content == Content::Joints; };
    if (names < 0 || (!field.empty() && std::ranges::none_of(series_, is_of_joints))) add_part(message, field, time);
  }
}

size_t TopicReader::series_for(const std::string& field, Content content) {
  const size_t place = std::ranges::find(series_, field, &Series::field) - series_.begin();
  if (place == series_.size()) series_.push_back({topic_, field, content});
  if (series_[place].content != content) throw Error(ErrorKind::Unsupported, "its messages change their kind");
  return place;
}

Track& TopicReader::track_for(Series& series, std::string_view name, size_t likely_place, int64_t width) {
  std::vector<Track>& tracks = series.tracks;
  if (likely_place < tracks.size() && tracks[likely_place].name == name) return tracks[likely_place];
  if (const auto found = std::ranges::find(tracks, name, &Track::name); found != tracks.end()) return *found;
  if (tracks.size() == kMostJoints) throw Error(ErrorKind::Unsupported, "it has more than {} joints", kMostJoints);
  tracks.push_back({.name = std::string(name), .slot = numbers_.add_slot(), .width = width});
  if (series.content == Content::Joints) {
    series.names.emplace_back(name);
    tracks.back().times = joint_times_;
  }
  return tracks.back();
}

void TopicReader::add_picture(const Value& message, int64_t time, const Locator& locator,
                              const std::shared_ptr<const Decoder>& decoder) {
  Series& series = series_[series_for("", Content::Pictures)];
  unless_unfit(series, [&] {
    PictureForm form;
    try {
      form = form_of_picture(message);
    } catch (const Error& error) {
      if (series.tracks.empty() || error.kind() != ErrorKind::Unsupported) throw;
      throw Error(ErrorKind::Corrupt, "{}", error.cause());
    }
    const std::string_view data = message.field("data").bytes();
    const BarePacket packet{
        static_cast<int32_t>(limits::check(std::ssize(data), limits::kRecordBytes, "a picture's size")),
        is_video(form.coding) && starts_bare_video(form.coding, data)};
    if (is_video(form.coding)) {
      // What comes before the first key frame cannot be decoded.
      if (series.tracks.empty() && !packet.is_key) return;
      form.shape = series.form.shape;
      if (series.tracks.empty()) {
        const auto video = bare_video(form.coding, {&packet, 1}, [&](int64_t) { return bytes_of(std::string(data)); });
        form.shape = {video->height(), video->width()};
      }
    }
    if (series.tracks.empty()) series.form = form;
    if (form != series.form) {
      throw Error(ErrorKind::Unsupported, "its pictures change from {} {} to {} {}", to_string(series.form.coding),
                  describe(series.form.shape), to_string(form.coding), describe(form.shape));
    }
    if (std::ranges::count(series.decoders, decoder) == 0) series.decoders.push_back(decoder);
    Track& track = track_for(series, "", 0, 0);
    track.times->push_back(time);
    track.frames.push_back({locator, decoder.get(), packet});
    if (is_video(form.coding)) track.frame_numbers.push_back(frame_numbers_.read(form.coding, data));
  });
}

void TopicReader::add_joint_lists(const Value& part, const Value& names, const std::string& path, int64_t time) {
  for (int64_t i = 0; i < part.size(); ++i) {
    const Field& field = part.type().fields[i];
    const Type& type = *field.type;
    if (is_annotation(field)) continue;
    if (type.kind == Type::Kind::Struct) {
      add_joint_lists(part[i], names, path_below(path, field.name), time);
    } else if (type.is_numbers()) {
      Series& series = series_[series_for(path_below(path, field.name), Content::Joints)];
      unless_unfit(series, [&] { add_joints(series, part[i], names, time); });
    } else if (field.name == "points" && type.kind == Type::Kind::Array && type.element->kind == Type::Kind::Struct) {
      if (part[i].size() > 1) {
        throw Error(ErrorKind::Unsupported, "it holds plans of several points, and only streamed commands are read");
      }
      if (part[i].size() == 1) add_joint_lists(part[i][0], names, path, time);
    }
  }
}

void TopicReader::add_joints(Series& series, const Value& list, const Value& names, int64_t time) {
  if (list.size() == 0) return;
  if (names.size() > 0 && names.size() != list.size()) {
    throw Error(ErrorKind::Unsupported, "a message has {} for {}", counted(list.size(), "value"),
                counted(names.size(), "name"));
  }
  // Joints without names are known by their places, so every message must have them all.
  const bool are_numbered = !series.names.empty() && series.names.front() == "0";
  if (!series.names.empty() && (names.size() == 0 ? !are_numbered || std::ssize(series.names) != list.size()
                                                  : are_numbered && names[0].bytes() != "0")) {
    throw Error(ErrorKind::Unsupported, "some messages do not name their joints, which then cannot be told apart");
  }
  named_slots_.clear();
  for (int64_t i = 0; i < list.size(); ++i) {
    Track& track =
        names.size() > 0 ? track_for(series, names[i].bytes(), i, 1) : track_for(series, std::to_string(i), i, 1);
    if (std::ranges::count(named_slots_, track.slot) > 0) {
      throw Error(ErrorKind::Unsupported, "a message names the joint '{}' twice", track.name);
    }
    named_slots_.push_back(track.slot);
    const double value = list[i].number();
    add_joint_time(track, time);
    numbers_.append(track.slot, {&value, 1});
  }
}

void TopicReader::add_joint_time(Track& track, int64_t time) {
  const int64_t count = numbers_.size(track.slot);
  if (count < std::ssize(*track.times)) {
    if ((*track.times)[count] == time) return;
    keep_first_times(track, count);
  }
  track.times->push_back(time);
}

std::vector<Series> TopicReader::take_series() {
  for (Series& series : series_) {
    if (series.content != Content::Joints) continue;
    for (Track& track : series.tracks) {
      if (const int64_t count = numbers_.size(track.slot); count < std::ssize(*track.times))
        keep_first_times(track, count);
    }
  }
  return std::move(series_);
}

void TopicReader::add_part(const Value& message, const std::string& field, int64_t time) {
  std::optional<Value> part;
  try {
    part = part_at(message, field);
  } catch (const Error& error) {
    const auto known = std::ranges::find(series_, field, &Series::field);
    (known != series_.end() ? *known : series_[series_for(field, Content::Numbers)]).problem = error.cause();
    return;
  }
  if (part->type().fields.size() == 1 && part->type().fields[0].name == "data") part = (*part)[0];
  const bool is_text = part->type().kind == Type::Kind::Text;
  const size_t place = series_for(field, is_text ? Content::Text : Content::Numbers);
  Series& series = series_[place];
  unless_unfit(series, [&] {
    Leaves leaves{.limit = field.empty() ? kMostNumbersUnasked : kMostNumbers, .wants_names = series.tracks.empty()};
    if (!is_text) leaves.add(*part, "");
    if (leaves.wants_names) {
      series.names = std::move(leaves.names);
      series.is_boolean = part->type().dtype == DType::Bool;
      outlines_[place] = leaves.outline;
    }
    if (leaves.outline != outlines_[place] || leaves.numbers.size() != series.names.size()) {
      throw Error(ErrorKind::Unsupported, "its lists change their lengths, or the texts beside its numbers change");
    }
    Track& track = track_for(series, "", 0, std::ssize(leaves.numbers));
    track.times->push_back(time);
    if (is_text) track.texts.emplace_back(part->bytes());
    numbers_.append(track.slot, leaves.numbers);
  });
}

}  // namespace robospool::logs
