#pragma once

#include <span>
#include <string>
#include <string_view>

#include "model/dataset.h"
#include "model/finding.h"

namespace robospool {

/// What a published card says of the dataset's format. It is taken as it is, so it must hold no bare text of a dataset.
struct FormatCard {
  /// "LeRobot v3.0"
  std::string title;
  /// YAML entries, for those keys that the card lacks.
  std::string header;
  /// Python that loads the dataset.
  std::string loading;
};

struct ExtraFile {
  /// Its path in the repository.
  std::string name;
  int64_t size = 0;
};

/// The dataset's own card, `local`, extended by its licence, robot, cameras, tasks, counts and how to load it.
/// `published` is the card that it replaces. What the author has changed there since the last push is kept, unless the
/// same part of `local` has changed too, which is warned of. Either card may be empty.
/// The card also notes `extras`, the pushed files that no metadata lists, so that the next push knows them for ours.
std::string card_to_publish(const Dataset& dataset, const FormatCard& format, std::string_view local,
                            std::string_view published, std::span<const ExtraFile> extras, Findings& findings);

/// Whether the push that wrote this card noted the file.
bool notes_extra_file(std::string_view published, const ExtraFile& file);

}  // namespace robospool
