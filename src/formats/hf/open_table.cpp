#include "formats/hf/open_table.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/progress.h"
#include "base/text.h"
#include "formats/hf/dataset_card.h"

namespace robospool::hf {
namespace {

struct ExpectedShard {
  ShardFile file;
  /// From our table of episodes, which may have outlived the file that it tells of.
  std::optional<int64_t> rows_once;
};

std::vector<ExpectedShard> expected_shards(const Layout& layout, const std::vector<EpisodeTable>& stored) {
  std::vector<ExpectedShard> expected;
  for (size_t split = 0; split < layout.splits.size(); ++split) {
    const std::vector<ShardFile>& files = layout.splits[split].shards;
    const bool is_known = !stored.empty() && stored[split].file_rows.size() == files.size();
    for (size_t i = 0; i < files.size(); ++i) {
      expected.push_back({files[i], is_known ? std::optional(stored[split].file_rows[i]) : std::nullopt});
    }
  }
  return expected;
}

std::optional<Error> loss_in(const Shard& shard, const ExpectedShard& expected, Findings& findings) {
  if (shard.damage()) return shard.damage();
  const Place place{shard.file().path.str()};
  const int64_t rows = shard.row_count();
  const std::optional<int64_t> written = expected.file.rows ? expected.file.rows : expected.rows_once;
  if (!shard.has_end() && written > rows) {
    return stream_damage(fmt::format("the file is cut short: it has {} of its {}", rows, counted(*written, "row")))
        .at(place);
  }
  if (!shard.has_end() && !written) {
    findings.add({.code = "arrow-stream-unfinished",
                  .message = "the stream has no end marker, so it may have been cut between two batches",
                  .place = place});
  }
  if (expected.file.rows.value_or(rows) != rows) {
    findings.error("info-totals-mismatch", place, "it has {}, but {} says {}", counted(rows, "row"), kInfoFile,
                   format_count(*expected.file.rows));
  }
  return std::nullopt;
}

RowTable::Piece open_piece(const ExpectedShard& expected, const ReadOptions& options, OnLoss on_loss) {
  const Entry& file = expected.file.entry;
  RowTable::Piece piece;
  try {
    piece.shard = is_parquet(file.path) ? open_parquet_shard(file) : open_arrow_shard(file, options.index);
    piece.loss = loss_in(*piece.shard, expected, *options.findings);
  } catch (const Error& error) {
    if (!is_damage(error)) throw;
    piece = {lost_shard(file), error};
  }
  if (piece.loss && on_loss == OnLoss::Stop) {
    throw Error(*piece.loss).advise("Download it again, or keep the other episodes: robospool repair --drop-damaged.");
  }
  return piece;
}

/// That of a sound shard, else the README's, else null.
SchemaPtr likely_schema(const std::vector<RowTable::Piece>& pieces, const Layout& layout) {
  const auto sound = std::ranges::find_if(pieces, [](const RowTable::Piece& piece) { return !piece.loss; });
  if (sound != pieces.end()) return sound->shard->schema();
  const Json features = features_of_card(member(layout.info, "card_features"));
  return features.empty() ? nullptr : schema_of_features(features);
}

void recover_footers(std::vector<RowTable::Piece>& pieces, const Layout& layout) {
  for (RowTable::Piece& piece : pieces) {
    if (!piece.loss || piece.loss->code() != "parquet-footer-missing") continue;
    try {
      if (const SchemaPtr schema = likely_schema(pieces, layout))
        piece.shard = recover_parquet_shard(piece.shard->file(), schema);
    } catch (const Error& error) {
      // The file stays lost.
      if (!is_about_the_data(error)) throw;
    }
  }
}

}  // namespace

std::shared_ptr<const RowTable> open_table(const Layout& layout, const std::vector<EpisodeTable>& stored,
                                           const ReadOptions& options, OnLoss on_loss) {
  const std::vector<ExpectedShard> expected = expected_shards(layout, stored);
  // A missing file stops the job before any is scanned.
  for (const ExpectedShard& one : expected) {
    if (!one.file.is_present()) open_piece(one, options, on_loss);
  }
  std::vector<RowTable::Piece> pieces(expected.size());
  Progress progress("indexing", std::ssize(pieces), "file");
  parallel_for(std::ssize(pieces), options.resources.threads, [&](int64_t i) {
    pieces[i] = open_piece(expected[i], options, on_loss);
    progress.advance();
  });
  recover_footers(pieces, layout);
  if (!pieces.empty() &&
      std::ranges::all_of(pieces, [](const auto& one) { return one.loss && one.shard->row_count() == 0; })) {
    throw Error(*pieces.front().loss);
  }
  for (const RowTable::Piece& piece : pieces) {
    if (piece.loss) options.findings->add(*piece.loss);
  }
  return std::make_shared<const RowTable>(std::move(pieces));
}

}  // namespace robospool::hf
