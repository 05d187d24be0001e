#include "cli/write_report.h"

#include <chrono>
#include <cmath>

#include "base/text.h"
#include "cli/text_table.h"

namespace robospool::cli {
namespace {

std::string describe_coding(const WriteSummary::CameraOutcome& camera, int64_t episodes) {
  const std::string_view coding = to_string(camera.coding);
  if (camera.recoded == 0) return fmt::format("copied ({})", coding);
  std::string coded = fmt::format("encoded as {}, {}", coding, camera.is_lossy ? "with loss" : "without loss");
  if (camera.recoded == episodes) return coded;
  return fmt::format("{} of {} {}", format_count(camera.recoded), counted(episodes, "episode"), coded);
}

std::string describe(const WriteSummary::CameraOutcome& camera, int64_t episodes) {
  std::string coding = describe_coding(camera, episodes);
  if (camera.lead_in_frames == 0) return coding;
  return fmt::format("{}, with {} that no step shows", coding, counted(camera.lead_in_frames, "lead-in frame"));
}

int64_t bytes_below(const std::string& folder) {
  int64_t bytes = 0;
  for (const Entry& entry : Path::parse(folder).list(/*depth=*/8)) bytes += entry.size;
  return bytes;
}

}  // namespace

Status report_writing(const std::string& destination, const std::function<WriteSummary()>& job) {
  const auto started = std::chrono::steady_clock::now();
  const WriteSummary summary = job();
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();

  const std::string amount = counted(summary.episodes, "episode") + ", " + counted(summary.steps, "step");
  const std::string pace = summary.resumed_episodes > 0
                               ? fmt::format("{} written earlier", counted(summary.resumed_episodes, "episode"))
                               : fmt::format("{} steps/s", format_count(std::llround(summary.steps / seconds)));
  const std::string what =
      summary.is_whole ? summary.target + ", " + format_bytes(summary.bytes ? *summary.bytes : bytes_below(destination))
                       : "one shard";
  if (summary.is_whole && summary.earlier_episodes > 0) {
    fmt::print("Added {} to {} (now {}, {}) in {} ({}).\n", amount, printable(destination),
               counted(summary.earlier_episodes + summary.episodes, "episode"), what, format_duration(seconds), pace);
  } else {
    fmt::print("Wrote {} to {} ({}) in {} ({}).\n", amount, printable(destination), what, format_duration(seconds),
               pace);
  }

  std::vector<TextRow> cameras;
  cameras.reserve(summary.cameras.size());
  for (const auto& camera : summary.cameras) cameras.push_back({camera.name, describe(camera, summary.episodes)});
  print_table(cameras, "", "  ");
  if (!summary.is_whole) fmt::print("When every shard is done: robospool finish {}\n", shell_quoted(destination));
  return Status::Done;
}

}  // namespace robospool::cli
