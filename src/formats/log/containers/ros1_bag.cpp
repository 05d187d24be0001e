#include "formats/log/containers/ros1_bag.h"

#include <algorithm>
#include <map>
#include <optional>

#include "base/interrupt.h"
#include "base/limits.h"
#include "formats/log/containers/damage.h"
#include "formats/log/containers/inflate.h"

namespace robospool::logs {
namespace {

constexpr std::string_view kBagMagic = "#ROSBAG V2.0\n";

enum class BagOp : uint8_t { Message = 2, Header = 3, Index = 4, Chunk = 5, ChunkInfo = 6, Connection = 7 };

/// A run of "name=value", each after its length.
struct BagFields {
  std::string_view bytes;

  std::optional<std::string_view> find(std::string_view name) const {
    for (RecordBytes fields(bytes); !fields.rest().empty();) {
      const std::string_view field = fields.sized();
      if (field.starts_with(name) && field.substr(name.size()).starts_with('=')) return field.substr(name.size() + 1);
    }
    return std::nullopt;
  }

  std::string_view text(std::string_view name) const {
    if (const auto value = find(name)) return *value;
    throw Damage{fmt::format("a record lacks its field '{}'", name)};
  }

  template <typename Number>
  Number number(std::string_view name) const {
    return RecordBytes(text(name)).number<Number>();
  }
};

/// A record outside the chunks, whose data is yet to be read.
struct BagRecord {
  std::string header;
  int64_t start = 0;
  int64_t length = 0;

  BagRecord(Window& window, int64_t offset) {
    const int64_t size = RecordBytes(window.at(offset, 4)).number<uint32_t>();
    header = window.at(offset + 4, size);
    length = RecordBytes(window.at(offset + 4 + size, 4)).number<uint32_t>();
    start = offset + 8 + size;
  }

  BagFields fields() const { return {header}; }
  BagOp op() const { return fields().number<BagOp>("op"); }
};

struct BagChunk {
  bool is_compressed = false;
  bool is_whole = false;
  std::string inflated;
  std::string_view stored;

  /// A recorder fills in a chunk's sizes when it ends it, so one without them runs to the end of the file.
  BagChunk(Window& window, const BagRecord& record) {
    const std::string_view codec = record.fields().text("compression");
    const int64_t rest = window.size() - record.start;
    is_compressed = codec != "none";
    is_whole = record.length != 0 && record.length <= rest;
    stored = window.at(record.start, is_whole ? record.length : rest);
    if (!is_compressed) return;
    inflated = is_whole ? inflate_whole(codec, stored, record.fields().number<uint32_t>("size"))
                        : inflate_start(codec, stored);
  }

  std::string_view records() const { return is_compressed ? inflated : stored; }
};

class BagScanner {
 public:
  BagScanner(const Source& source, Scan& scan) : window_(source), scan_(scan) {}

  void run() {
    const std::string_view lead = window_.at(0, std::min(window_.size(), std::ssize(kBagMagic)));
    if (!kBagMagic.starts_with(lead)) {
      if (!lead.starts_with("#ROS")) throw Damage{"it does not start as a ROS 1 bag does"};
      throw Error(ErrorKind::Unsupported, "the bag's format is not version 2.0")
          .advise("Rewrite it with: rosbag fix OLD.bag NEW.bag");
    }
    offset_ = std::ssize(lead);
    try {
      read_header();
      const bool is_index_whole = is_closed() && read_index();
      while (offset_ < (is_closed() ? index_ : window_.size())) next_record();
      if (is_closed() && offset_ != index_) throw Damage{"a record runs into the index"};
      if (is_index_whole) return;
    } catch (const Damage& damage) {
      if (is_closed()) throw Error(ErrorKind::Corrupt, "the log is damaged: {}", damage.cause).at({.offset = offset_});
    }
    if (is_closed()) return scan_.cut_short("only its index is missing");
    scan_.cut_short(window_.size() - offset_);
  }

 private:
  bool is_closed() const { return index_ >= std::ssize(kBagMagic) && index_ <= window_.size(); }

  void read_header() {
    const BagRecord record(window_, offset_);
    if (!record.fields().find("encryptor").value_or("").empty()) {
      throw Error(ErrorKind::Unsupported, "the bag is encrypted").advise("Decrypt it with: rosbag decrypt");
    }
    chunks_ = record.fields().number<uint32_t>("chunk_count");
    index_ = record.fields().number<int64_t>("index_pos");
    offset_ = std::min(record.start + record.length, window_.size());
  }

  /// Takes its connections, which a writer need not repeat in the chunks. Returns whether it is whole.
  bool read_index() {
    int64_t chunks = 0;
    try {
      for (int64_t offset = index_; offset < window_.size();) {
        const BagRecord record(window_, offset);
        const std::string_view data = window_.at(record.start, record.length);
        if (record.op() == BagOp::Connection) read_record(record.fields(), data, {});
        if (record.op() == BagOp::ChunkInfo) ++chunks;
        offset = record.start + record.length;
      }
    } catch (const Damage&) {
      return false;
    }
    return chunks >= chunks_;
  }

  void next_record() {
    check_interrupt();
    const BagRecord record(window_, offset_);
    if (record.op() != BagOp::Chunk) {
      read_record(record.fields(), window_.at(record.start, record.length), {.offset = record.start});
    } else if (record.length > window_.size() - record.start && is_closed()) {
      throw Damage{"a chunk runs past the end of the file"};
    } else if (record.length != 0 || index_ == 0) {
      read_chunk(record);
    }
    offset_ = record.start + record.length;
  }

  void read_chunk(const BagRecord& record) {
    const BagChunk chunk(window_, record);
    const int64_t base = chunk.is_compressed ? 0 : record.start;
    for (RecordBytes bytes(chunk.records()); !bytes.rest().empty();) {
      const BagFields fields{bytes.sized()};
      const std::string_view data = bytes.sized();
      read_record(
          fields, data,
          {.chunk = chunk.is_compressed ? offset_ : -1, .offset = base + (data.data() - chunk.records().data())});
    }
    if (!chunk.is_whole) throw Damage{"a chunk was never ended"};
  }

  void read_record(const BagFields& fields, std::string_view data, const Locator& place) {
    const auto op = fields.number<BagOp>("op");
    if (op == BagOp::Message) {
      const auto channel = connections_.find(fields.number<uint32_t>("conn"));
      if (channel == connections_.end()) throw Damage{"a message is on a connection that was never declared"};
      RecordBytes stamp(fields.text("time"));
      int64_t time = stamp.number<uint32_t>() * int64_t{1'000'000'000};
      time += stamp.number<uint32_t>();
      scan_.add_message(channel->second, {time, time, data, place});
    } else if (op == BagOp::Connection) {
      const auto id = fields.number<uint32_t>("conn");
      if (connections_.contains(id)) return;
      const BagFields connection{data};
      const int channel =
          scan_.add_channel({.topic = std::string(fields.text("topic")),
                             .type = std::string(connection.text("type")),
                             .encoding = "ros1",
                             .definition_encoding = "ros1msg",
                             .definition = std::string(connection.find("message_definition").value_or(""))});
      connections_.emplace(id, channel);
    } else if (op != BagOp::Index && op != BagOp::ChunkInfo) {
      throw Damage{"a record is of no known kind"};
    }
  }

  Window window_;
  Scan& scan_;
  int64_t offset_ = 0;
  /// Where the index starts, which is 0 until the bag is closed.
  int64_t index_ = 0;
  int64_t chunks_ = 0;
  std::map<uint32_t, int> connections_;
};

}  // namespace

void scan_ros1_bag(const Source& source, Scan& scan) { BagScanner(source, scan).run(); }

std::string inflate_ros1_chunk(const Source& source, int64_t offset) {
  Window window(source, /*read_ahead=*/256);
  const BagRecord record(window, offset);
  return BagChunk(window, record).inflated;
}

}  // namespace robospool::logs
