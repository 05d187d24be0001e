#include "arrays/unknown_layout.h"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/ranges.h>

#include "arrays/lengths.h"
#include "arrays/walk.h"
#include "base/json.h"
#include "base/text.h"
#include "model/columns.h"

namespace robospool::arrays {
namespace {

constexpr size_t kMostLines = 80;

/// "demo_" for "demo_12". Empty for a name that ends in no number.
std::optional<std::string> stem_of(const std::string& name) {
  const size_t end = name.find_last_not_of("0123456789") + 1;
  return end < name.size() ? std::optional(name.substr(0, end)) : std::nullopt;
}

/// Whether groups that are numbered under this name are parts of a robot.
bool names_part(const std::string& stem) {
  constexpr std::array kWords = {"cam", "arm", "robot", "finger", "sensor", "gripper", "joint"};
  return std::ranges::any_of(kWords, [&](const char* word) { return stem.starts_with(word); });
}

/// A file's tree, with only the first of each run of numbered groups.
class Outline {
 public:
  explicit Outline(const Tree& tree) : tree_(tree) { add_members("", 1); }

  std::string text() const { return fmt::format("{}{}", fmt::join(lines_, "\n"), is_full() ? "\n  ..." : ""); }

  /// A glob for the groups that look like episodes. Empty if none do.
  const std::string& episodes() const { return episodes_; }

 private:
  bool is_full() const { return lines_.size() >= kMostLines; }

  void add_members(const std::string& group, int depth) {
    const std::vector<std::string> names = sorted_members(tree_, group);
    std::map<std::string, int64_t> runs;
    for (const std::string& name : names) {
      if (const auto stem = stem_of(name)) ++runs[*stem];
    }
    for (const std::string& name : names) {
      const auto stem = stem_of(name);
      if (is_full() || (stem && runs[*stem] == 0)) continue;
      const std::string path = joined(group, name);
      std::string& line = lines_.emplace_back(std::string(2 * depth, ' ') + shortened(name, 100));
      if (describe_array(path, line)) continue;
      line += "/";
      // Numbered groups that are most of their parent are episodes rather than cameras or arms.
      if (stem && episodes_.empty() && 2 * runs[*stem] > std::ssize(names) && depth <= 2 && !names_part(*stem)) {
        episodes_ = joined(group, *stem + "*");
        const int64_t others = std::exchange(runs[*stem], 0) - 1;
        if (others > 0) line += fmt::format("  (and {} more like it)", format_count(others));
      }
      add_members(path, depth + 1);
    }
  }

  /// False for a group.
  bool describe_array(const std::string& path, std::string& line) {
    try {
      const ArrayHandle array = tree_.open({path});
      if (!array) return false;
      line +=
          fmt::format("  {} {}", to_string(array->dtype), array->shape.empty() ? "scalar" : to_string(array->shape));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Unsupported) throw;
      line += fmt::format("  ({})", error.cause());
    }
    return true;
  }

  const Tree& tree_;
  std::vector<std::string> lines_;
  std::string episodes_;
};

/// The arrays of one episode's group.
struct Contents {
  Contents(const Tree& tree, const std::string& group) { add(tree, group, "", 0); }

  void add(const Tree& tree, const std::string& group, const std::string& path, int depth) {
    ArrayHandle array;
    try {
      array = tree.open({joined(group, path)});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Unsupported) throw;
      unreadable.push_back(glob_for(path));
      return;
    }
    if (!array) {
      if (depth == kDeepest || ++groups > kMostGroups) return;
      for (const std::string& name : sorted_members(tree, joined(group, path)))
        add(tree, group, joined(path, name), depth + 1);
      return;
    }
    if (array->shape.empty() || std::ranges::count(array->shape, 0) > 0) return;
    if (array->dtype == DType::UInt8 && array->shape.size() == 1 && array->rows() > 8 &&
        view_of(array->read(4, 4)) == "ftyp") {
      return;  // A video's rows are not its frames.
    }
    arrays[path] = array;
    counts.push_back({path, array->rows()});
  }

  static constexpr int kDeepest = 8;
  static constexpr int kMostGroups = 1000;
  std::map<std::string, ArrayHandle> arrays;
  std::vector<RowCount> counts;
  std::vector<std::string> unreadable;
  int groups = 0;
};

/// Whether flags mark the last steps of several episodes. Those that stay true once the task is done do not.
bool marks_ends(std::string_view name, const Array& array) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"done", "dones", "is_last", "timeouts", "terminals", "terminated", "terminations", "truncated", "truncations"});
  if (std::ranges::count(kNames, name) == 0 || !is_number(array.dtype) || value_count(array.row_shape()) != 1)
    return false;
  const std::vector<double> flags = numbers_as_doubles(read_whole(array));
  const auto is_set = [](double flag) { return flag != 0; };
  return std::any_of(flags.begin(), flags.end() - 1, is_set) &&
         std::ranges::adjacent_find(flags, [&](double one, double next) { return is_set(one) && is_set(next); }) ==
             flags.end();
}

/// It never cuts or pads, and an array that may have lost rows stays one of steps, so that reading it says so.
std::string guess_recipe(const Tree& tree, const std::string& episodes) {
  const std::vector<std::string> groups = find_groups(tree, episodes);
  const Contents first(tree, groups.empty() ? "" : groups.front());
  const Contents last = groups.size() > 1 ? Contents(tree, groups.back()) : first;
  const int64_t steps = count_steps(first.counts);
  std::vector<std::string> fields;
  std::vector<std::string> flags;
  std::string end_rows;
  for (const auto& [path, array] : first.arrays) {
    const std::string_view name = split(path, '/').back();
    const int64_t rows = array->rows();
    if (name == "episode_ends") {
      end_rows = dump_json(Json(path));
    } else if (rows == steps) {
      if (episodes.empty() && marks_ends(name, *array)) flags.push_back(dump_json(Json(path)));
    } else if (rows > 1 && !has_row_for_each_action(path)) {
      const auto other = last.arrays.find(path);
      const bool is_constant =
          count_steps(last.counts) != steps && other != last.arrays.end() && other->second->rows() == rows;
      const bool is_far_off =
          array->shape.size() <= 2 && is_number(array->dtype) && (2 * rows < steps || rows > 2 * steps);
      if (is_constant || (is_far_off && (count_steps(last.counts) == steps))) fields.push_back(glob_for(path));
    }
  }
  const auto line = [](std::string_view key, const std::vector<std::string>& values, std::string_view comment) {
    return fmt::format("\n{}{} = [{}]  # {}", values.empty() ? "# " : "", key, fmt::join(values, ", "), comment);
  };
  std::string recipe =
      fmt::format("# fps = 30\n[source]\nepisodes = {}  # the groups that are episodes; \"/\" is the whole file",
                  dump_json(Json(episodes.empty() ? "/" : episodes)));
  recipe += end_rows.empty()
                ? line("end_flags", flags, "if a group holds many: arrays that are true at an episode's last step")
                : fmt::format("\nend_rows = {}  # the row after each episode's last", end_rows);
  recipe += line("fields", fields, "arrays with one value for the episode, not one for each step");
  if (!first.unreadable.empty()) recipe += line("skip", first.unreadable, "what robospool cannot read");
  return recipe;
}

}  // namespace

Error unknown_layout(const Tree& tree) {
  const Outline outline(tree);
  return Error(ErrorKind::Unsupported, "robospool does not know where the episodes are in this file, which holds:\n{}",
               outline.text())
      .advise("Save this as a recipe, check it against the tree, and give it with --recipe FILE:\n\n" +
              guess_recipe(tree, outline.episodes()));
}

Error nothing_recorded() { return {ErrorKind::Missing, "it holds no array: its recorder saved no episode in it"}; }

}  // namespace robospool::arrays
