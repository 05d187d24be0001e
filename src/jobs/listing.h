#pragma once

#include <string>
#include <vector>

#include "base/options.h"
#include "base/resources.h"

/// A row for each episode, which is also an edit list. docs/listing.md describes the columns.
namespace robospool {

class Dataset;
struct DatasetView;

struct ListOptions {
  /// Leaves out the findings and the scores.
  bool quick = false;
  /// As for check().
  bool deep = false;
};

OptionTable options_of(ListOptions& list);

struct ListedColumn {
  std::string name;
  /// One for each episode, and null for what it lacks or what cannot be read.
  std::vector<Json> cells;
};

using Listing = std::vector<ListedColumn>;

/// The columns by which an edit list finds the view's episodes: `episode`, and where they matter `split`, `start` and
/// `end`.
Listing list_places(const DatasetView& view);

/// `findings` and the scores. An episode is judged among its peers, so --where changes none of them.
Listing list_judgements(const DatasetView& view, const ListOptions& options, const Resources& resources);

/// All of those, with `length`, `task` and the episode fields between them. Damage is a finding, unless the listing is
/// quick.
Listing list_episodes(const DatasetView& view, const ListOptions& options, const Resources& resources);

/// The column that ties each row to its stored episode, so that it cannot be applied to another.
ListedColumn list_digests(const DatasetView& view, const Resources& resources);
/// Adds that column to a listing of any episodes of `stored`.
void add_digests(Listing& listing, const Dataset& stored, const Resources& resources);

/// A list of rows.
Json to_json(const Listing& listing);
/// With the findings' codes parted by spaces.
std::string to_csv(const Listing& listing);

}  // namespace robospool
