#include "formats/log/refusals.h"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "base/text.h"

namespace robospool::logs {
namespace {

/// The topics without which the others, the busiest first, have most of their steps together.
std::set<std::string> topics_apart(const RecordingIndex& recording, const Choice& choice, double fps) {
  std::vector<const ChosenStream*> order;
  order.reserve(choice.streams.size());
  for (const ChosenStream& stream : choice.streams) order.push_back(&stream);
  std::ranges::stable_sort(order, std::greater(), [&](const ChosenStream* one) {
    return std::pair(one->is_main, tracks_of(*one, recording).front()->times->size());
  });
  std::set<std::string> apart;
  std::vector<streams::Stream> kept;
  int64_t most = 0;
  for (const ChosenStream* stream : order) {
    const size_t before = kept.size();
    std::ranges::copy(timelines_of(*stream, recording), std::back_inserter(kept));
    const int64_t steps = streams::lay_grid(kept, fps).steps;
    most = std::max(most, steps);
    if (2 * steps > most) continue;
    kept.resize(before);
    apart.insert(stream->request.topic);
  }
  return apart;
}

}  // namespace

Error nothing_to_read(std::span<const RecordingIndex> recordings, const Settings& settings) {
  for (const RecordingIndex& recording : recordings) {
    for (const Series& series : recording.series) {
      const bool is_usable = series.content == Series::Content::Pictures || !series.names.empty();
      const auto has_it = [&](const RecordingIndex& one) { return one.find(series.topic, series.field) != nullptr; };
      if (!is_usable || !series.problem.empty()) continue;
      if (2 * std::ranges::count_if(recordings, has_it) >= std::ssize(recordings)) continue;
      return Error(ErrorKind::Unsupported, "the recordings have no usable topic in common; most lack this one's {}",
                   series.topic)
          .at({.file = recording.recording.path.str()})
          .advise("Open each recording alone, or put those with the same topics in a folder of their own.");
    }
  }
  std::set<std::string> names;
  bool has_skipped = false;
  for (const RecordingIndex& recording : recordings) {
    for (const auto& [name, topic] : recording.topics) {
      has_skipped |= topic.messages > 0 && settings.skips(name);
      if (topic.messages == 0 || settings.skips(name)) continue;
      names.insert(name);
      if (topic.problem.empty()) continue;
      Error error(ErrorKind::Unsupported, "no topic gives a feature, and {} cannot be read: {}", name, topic.problem);
      error.at({.file = recording.recording.path.str()});
      if (!topic.problem.starts_with(kLogHoldsNo)) return error;
      return error.advise(
          "Put the types' files in a folder, as msgs/PACKAGE/msg/NAME.msg, and give --recipe a file beside it with:\n"
          "[source]\ndefinitions = \"msgs\"");
    }
  }
  const Place place{.file = recordings.front().recording.path.str()};
  if (names.empty()) {
    return Error(ErrorKind::Unsupported, "{}", has_skipped ? "every topic is skipped" : "no message was recorded")
        .at(place);
  }
  return Error(ErrorKind::Unsupported, "no topic has pictures, or numbers of a fixed shape: there are only {}",
               shortened(fmt::to_string(fmt::join(names, ", ")), 400))
      .at(place)
      .advise("A recipe's [[source.stream]] can name a text, a part of a message, or two frames of TF.");
}

Error without_overlap(const RecordingIndex& recording, const Choice& choice, double fps) {
  const std::string apart = fmt::to_string(fmt::join(topics_apart(recording, choice, fps), ","));
  Error error(
      ErrorKind::Missing, "there is no step at which every stream has a value: {}",
      apart.empty() ? "the recipe's `marker` or `gap` cuts where they have none" : "some start only as others end");
  error.classify("topic-missing");
  if (apart.empty()) return error;
  return error.advise(fmt::format("Move this recording away, or leave out the topics that do not span it: {} {}",
                                  kSkipTopics, shell_quoted(apart)));
}

}  // namespace robospool::logs
