#include "arrays/walk.h"

#include <algorithm>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"
#include "model/columns.h"

namespace robospool::arrays {
namespace {

ArrayPtr read_marks(const Tree& tree, const std::string& path) {
  const ArrayHandle array = tree.open({path});
  if (!array || !is_number(array->dtype) || array->shape.empty() || value_count(array->row_shape()) != 1) {
    throw Error(ErrorKind::Corrupt, "'{}' should tell where episodes end, but it is not a list of numbers", path);
  }
  limits::check(array->rows(), limits::kEpisodeSteps, "the number of rows that mark episodes");
  return within({.feature = path}, [&] { return read_whole(*array); });
}

/// What is damaged counts as a group, so that it costs one episode and not the file.
bool is_array(const Tree& tree, const std::string& path) {
  try {
    return tree.open({path}) != nullptr;
  } catch (const Error& error) {
    if (!is_damage(error)) throw;
    return false;
  }
}

}  // namespace

std::vector<std::string> find_groups(const Tree& tree, const std::string& glob) {
  std::vector<std::string> groups = {""};
  for (const std::string_view part : split(glob, '/')) {
    if (part.empty()) continue;
    std::vector<std::string> below;
    for (const std::string& group : groups) {
      for (const std::string& name : sorted_members(tree, group)) {
        check_interrupt();
        const std::string path = joined(group, name);
        if (matches_glob(std::string(part), name) && !is_array(tree, path)) below.push_back(path);
      }
      limits::check(std::ssize(below), limits::kEpisodes, "the number of episodes");
    }
    groups = std::move(below);
  }
  return groups;
}

bool matches_any(const std::vector<std::string>& globs, const std::string& path) {
  return std::ranges::any_of(globs, [&](const std::string& glob) { return matches_glob(glob, path); });
}

std::string glob_for(const std::string& path) {
  std::string glob;
  for (const char letter : path) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) glob += '\\';
    glob += letter;
  }
  return dump_json(Json(glob));
}

bool holds_arrays(const Tree& tree) {
  std::vector<std::string> paths = {""};
  // Links can make a group its own member, and a file with so many groups is not empty.
  for (size_t i = 0; i < paths.size() && std::ssize(paths) <= limits::kFeatures; ++i) {
    const std::string group = paths[i];
    for (const std::string& name : tree.members(group)) {
      try {
        if (tree.open({paths.emplace_back(joined(group, name))})) return true;
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::Unsupported) throw;
        return true;
      }
    }
  }
  return std::ssize(paths) > limits::kFeatures;
}

void walk(const Tree& tree, const std::string& group, const std::vector<std::string>& skip, const Visitor& visit) {
  // Links can make a group its own member.
  int64_t visited = 0;
  const auto descend = [&](const auto& self, const std::string& path, int depth) -> void {
    if (!path.empty() && matches_any(skip, path)) return;
    check_interrupt();
    limits::check(depth, limits::kNesting, "the nesting of groups");
    limits::check(++visited, limits::kFeatures, "the number of arrays and groups in an episode");
    ArrayHandle array;
    try {
      array = tree.open({joined(group, path)});
    } catch (Error& error) {
      error.at({.feature = path});
      if (error.kind() != ErrorKind::Unsupported || path.empty()) throw;
      throw error.advise(
          fmt::format("To read the rest, give --recipe a file with:\n[source]\nskip = [{}]", glob_for(path)));
    }
    visit(path, array);
    if (array) return;
    for (const std::string& name : sorted_members(tree, joined(group, path))) self(self, joined(path, name), depth + 1);
  };
  descend(descend, "", 0);
}

std::vector<int64_t> find_episode_ends(const Tree& tree, const std::string& group, const ArrayLayout& layout) {
  std::vector<int64_t> ends;
  if (!layout.end_rows.empty()) {
    ends = numbers_as_integers(read_marks(tree, joined(group, layout.end_rows)));
    if (ends.empty()) throw Error(ErrorKind::Corrupt, "'{}' is empty, so there are no episodes", layout.end_rows);
    if (ends.front() < 0 || !std::ranges::is_sorted(ends)) {
      throw Error(ErrorKind::Corrupt, "the rows in '{}' do not rise from zero", layout.end_rows);
    }
    return ends;
  }
  int64_t rows = 0;
  for (const std::string& name : layout.end_flags) {
    const std::vector<double> flags = numbers_as_doubles(read_marks(tree, joined(group, name)));
    for (int64_t row = 0; row < std::ssize(flags); ++row) {
      if (flags[row] != 0) ends.push_back(row + 1);
    }
    rows = std::max(rows, std::ssize(flags));
  }
  if (!layout.end_flags.empty()) ends.push_back(rows);
  std::ranges::sort(ends);
  ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
  return ends;
}

}  // namespace robospool::arrays
