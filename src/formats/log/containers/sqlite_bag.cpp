#include "formats/log/containers/sqlite_bag.h"

#include <map>

#include "formats/log/containers/damage.h"
#include "formats/log/containers/database.h"
#include "formats/log/containers/write_ahead_log.h"

namespace robospool::logs {
namespace {

/// From each topic's id to its channel.
std::map<int64_t, int> read_topics(Database& database, Scan& scan) {
  bool has_definitions = false;
  database.for_each("SELECT 1 FROM sqlite_master WHERE name = 'message_definitions'",
                    [&](const Database::Row&) { has_definitions = true; });
  std::map<std::string, Channel, std::less<>> types;
  if (has_definitions) {
    database.for_each("SELECT topic_type, encoding, encoded_message_definition FROM message_definitions",
                      [&](const Database::Row& row) {
                        types[std::string(row.bytes(0))] = {.definition_encoding = std::string(row.bytes(1)),
                                                            .definition = std::string(row.bytes(2))};
                      });
  }
  std::map<int64_t, int> channels;
  database.for_each("SELECT id, name, type, serialization_format FROM topics", [&](const Database::Row& row) {
    const auto type = types.find(row.bytes(2));
    Channel channel = type == types.end() ? Channel() : type->second;
    channel.topic = row.bytes(1);
    channel.type = row.bytes(2);
    channel.encoding = row.bytes(3);
    channels[row.integer(0)] = scan.add_channel(std::move(channel));
  });
  return channels;
}

void read_messages(Database& database, Scan& scan) {
  const std::map<int64_t, int> channels = read_topics(database, scan);
  std::optional<int64_t> last_row;
  database.for_each("SELECT rowid, topic_id, timestamp, data FROM messages NOT INDEXED", [&](const Database::Row& row) {
    // Pages that point in a circle would give rows for ever.
    if (last_row && row.integer(0) <= *last_row) throw Damage{"its rows are out of order"};
    last_row = row.integer(0);
    const auto channel = channels.find(row.integer(1));
    if (channel == channels.end()) throw Damage{"a message is on a topic that was never declared"};
    scan.add_message(channel->second, {row.integer(2), row.integer(2), row.bytes(3), {.chunk = *last_row}});
  });
}

}  // namespace

void scan_sqlite_bag(const Path& file, Scan& scan) {
  Database database(open_committed(file));
  try {
    read_messages(database, scan);
  } catch (const Damage&) {
    if (!database.is_cut()) throw;
  }
  if (database.is_cut()) scan.cut_short(0);
}

Bytes read_sqlite_row(const Path& file, int64_t row) {
  Database database(open_committed(file));
  Bytes stored;
  database.for_each(fmt::format("SELECT data FROM messages WHERE rowid = {}", row),
                    [&](const Database::Row& found) { stored = bytes_of(std::string(found.bytes(0))); });
  if (!stored) throw Damage{fmt::format("row {} of its messages cannot be found", row)};
  return stored;
}

}  // namespace robospool::logs
