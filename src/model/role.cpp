#include "model/role.h"

#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/ranges.h>

#include "base/error.h"
#include "base/text.h"

namespace robospool {
namespace {

/// In the order of Role.
constexpr auto kRoleNames = std::to_array<std::string_view>(
    {"none",       "state",       "sensor",        "next-state", "action",     "target",       "delta",
     "velocity",   "reward",      "discount",      "outcome",    "event",      "episode-name", "episode-number",
     "row-number", "task-number", "step-number",   "time",       "first-flag", "end-flag",     "start-time",
     "end-time",   "start-step",  "end-step",      "last-step",  "timeline",   "step-count",   "label-number",
     "from-task",  "picture",     "label-picture", "depth"});
static_assert(kRoleNames.size() == static_cast<size_t>(Role::Depth) + 1);

/// In the order of Rotation.
constexpr auto kRotationNames = std::to_array<std::string_view>(
    {"", "axis-angle", "rpy", "ypr", "quaternion-xyzw", "quaternion-wxyz", "6d", "matrix"});
constexpr std::array<int64_t, kRotationNames.size()> kRotationWidths = {0, 3, 3, 3, 4, 4, 6, 9};

/// Users may write "step_number", "step number" or "Step-Number".
std::string as_role_word(std::string_view text) {
  std::string word(trimmed(text));
  for (char& c : word) c = c == '_' || c == ' ' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return word;
}

}  // namespace

std::string_view to_string(Role role) { return kRoleNames.at(static_cast<size_t>(role)); }

std::string to_string(const RoleRun& run) {
  const std::string_view detail = run.field.empty() ? kRotationNames.at(static_cast<size_t>(run.rotation)) : run.field;
  return fmt::format("{}{}{}", to_string(run.role), detail.empty() ? "" : ":", detail);
}

RoleRun parse_role(std::string_view text) {
  const size_t colon = text.find(':');
  const auto name = std::ranges::find(kRoleNames, as_role_word(text.substr(0, colon)));
  if (name == kRoleNames.end()) {
    throw Error(ErrorKind::Usage, "there is no role '{}'", text)
        .advise(fmt::format("The roles are: {}.", fmt::join(kRoleNames, ", ")));
  }
  RoleRun run{.role = static_cast<Role>(name - kRoleNames.begin())};
  if (colon == std::string_view::npos) return run;
  const std::string_view detail = trimmed(text.substr(colon + 1));
  if (points_into_episode(run.role)) {
    run.field = detail;
    return run;
  }
  if (run.role < Role::State || run.role > Role::Delta) {
    throw Error(ErrorKind::Usage, "the role '{}' takes nothing after a colon", *name);
  }
  const auto rotation = std::ranges::find(kRotationNames, as_role_word(detail));
  if (rotation == kRotationNames.end()) {
    throw Error(ErrorKind::Usage, "'{}' is no form of rotation", detail)
        .advise(fmt::format("The forms are: {}.", fmt::join(kRotationNames.begin() + 1, kRotationNames.end(), ", ")));
  }
  run.rotation = static_cast<Rotation>(rotation - kRotationNames.begin());
  return run;
}

int64_t width_of(Rotation rotation) { return kRotationWidths.at(static_cast<size_t>(rotation)); }

}  // namespace robospool
