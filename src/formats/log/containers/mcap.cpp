#include "formats/log/containers/mcap.h"

#include <algorithm>
#include <map>
#include <utility>

#include <libdeflate.h>

#include "base/interrupt.h"
#include "base/limits.h"
#include "formats/log/containers/damage.h"
#include "formats/log/containers/inflate.h"

namespace robospool::logs {
namespace {

constexpr std::string_view kMcapMagic = "\x89MCAP0\r\n";
constexpr int64_t kMcapPrefixBytes = 9;
constexpr int64_t kMcapFooterBytes = kMcapPrefixBytes + 20;

enum class Opcode : uint8_t {
  None = 0,
  Footer = 2,
  Schema = 3,
  Channel = 4,
  Message = 5,
  Chunk = 6,
  Metadata = 0x0C,
  DataEnd = 0x0F,
};

struct McapPrefix {
  Opcode opcode;
  uint64_t length;

  explicit McapPrefix(RecordBytes bytes) : opcode(bytes.number<Opcode>()), length(bytes.number<uint64_t>()) {
    if (opcode == Opcode::None) throw Damage{"zeros stand where a record should"};
  }
};

uint32_t crc_of(uint32_t before, std::string_view bytes) {
  return bytes.empty() ? before : libdeflate_crc32(before, bytes.data(), bytes.size());
}

struct McapChunk {
  bool is_compressed = false;
  std::string inflated;
  std::string_view stored;

  /// Of a chunk that is not whole, the sizes and the checksum may be placeholders.
  McapChunk(std::string_view body, bool is_whole) {
    RecordBytes bytes(body);
    bytes.take(16);  // The times of its first and last message.
    const auto size = bytes.number<uint64_t>();
    const auto crc = bytes.number<uint32_t>();
    const std::string_view codec = bytes.sized();
    const auto length = bytes.number<uint64_t>();
    stored = bytes.take(is_whole ? length : std::min<uint64_t>(length, bytes.rest().size()));
    is_compressed = !codec.empty();
    if (is_compressed && is_whole) {
      limits::check(static_cast<int64_t>(size), limits::kInflatedBytes, "a chunk's size");
      inflated = inflate_whole(codec, stored, static_cast<int64_t>(size));
    } else if (is_compressed) {
      inflated = inflate_start(codec, stored);
    }
    if (is_whole && crc != 0 && crc != crc_of(0, records())) throw Damage{"a chunk does not match its checksum"};
  }

  std::string_view records() const { return is_compressed ? inflated : stored; }
};

class McapScanner {
 public:
  McapScanner(const Source& source, Scan& scan) : window_(source), scan_(scan) {}

  void run() {
    const int64_t lead = std::min(window_.size(), std::ssize(kMcapMagic));
    if (!kMcapMagic.starts_with(window_.at(0, lead))) throw Damage{"it does not start as an MCAP file does"};
    const bool is_closed = has_footer();
    try {
      offset_ = lead;
      while (next_record(is_closed)) check_interrupt();
      return;
    } catch (const Damage& damage) {
      // The summary adds only the channels that have no message.
      if (is_closed && is_past_data_) return;
      if (is_closed || is_data_crc_wrong_) {
        throw Error(ErrorKind::Corrupt, "the log is damaged: {}", damage.cause).at({.offset = offset_});
      }
    }
    if (is_past_data_) return scan_.cut_short("only its summary is missing");
    scan_.cut_short(window_.size() - offset_);
  }

 private:
  bool has_footer() {
    const int64_t length = kMcapFooterBytes + std::ssize(kMcapMagic);
    return window_.size() >= length &&
           window_.at(window_.size() - std::ssize(kMcapMagic), std::ssize(kMcapMagic)) == kMcapMagic;
  }

  /// Returns false at the footer.
  bool next_record(bool is_closed) {
    const std::string_view head = window_.at(offset_, kMcapPrefixBytes);
    const McapPrefix prefix{RecordBytes(head)};
    const uint32_t crc_before = crc_;
    crc_ = crc_of(crc_, head);
    const int64_t start = offset_ + kMcapPrefixBytes;
    if (prefix.length > static_cast<uint64_t>(window_.size() - start)) {
      if (prefix.opcode == Opcode::Chunk && !is_closed) read_chunk(window_.at(start, window_.size() - start), false);
      throw Damage{"a record runs past the end of the file"};
    }
    const auto length = static_cast<int64_t>(prefix.length);
    switch (prefix.opcode) {
      case Opcode::Footer:
        if (!is_closed || start + length + std::ssize(kMcapMagic) != window_.size()) {
          if (is_closed) is_past_data_ = false;
          throw Damage{"a footer stands before the end of the file"};
        }
        return false;
      case Opcode::DataEnd: {
        const auto crc = RecordBytes(window_.at(start, length)).number<uint32_t>();
        is_data_crc_wrong_ = crc != 0 && crc != crc_before;
        if (is_data_crc_wrong_) throw Damage{"its data does not match its checksum"};
        is_past_data_ = true;
        break;
      }
      case Opcode::Chunk:
        require_data_section();
        read_chunk(summed(start, length), true);
        break;
      case Opcode::Message:
        require_data_section();
        [[fallthrough]];
      case Opcode::Schema:
      case Opcode::Channel:
      case Opcode::Metadata:
        read_record(prefix.opcode, summed(start, length), {.offset = start});
        break;
      default:
        for (int64_t done = 0; done < length; done += kPiece) summed(start + done, std::min(kPiece, length - done));
    }
    offset_ = start + length;
    return true;
  }

  void require_data_section() {
    if (!std::exchange(is_past_data_, false)) return;
    throw Damage{"messages follow the end of its data"};
  }

  std::string_view summed(int64_t offset, int64_t length) {
    const std::string_view bytes = window_.at(offset, length);
    crc_ = crc_of(crc_, bytes);
    return bytes;
  }

  void read_chunk(std::string_view body, bool is_whole) {
    const McapChunk chunk(body, is_whole);
    const int64_t base = chunk.is_compressed ? 0 : offset_ + kMcapPrefixBytes + (chunk.stored.data() - body.data());
    RecordBytes bytes(chunk.records());
    while (!bytes.rest().empty()) {
      const McapPrefix prefix{RecordBytes(bytes.take(kMcapPrefixBytes))};
      const std::string_view record = bytes.take(prefix.length);
      read_record(
          prefix.opcode, record,
          {.chunk = chunk.is_compressed ? offset_ : -1, .offset = base + (record.data() - chunk.records().data())});
    }
  }

  /// `place` is that of the record's body.
  void read_record(Opcode opcode, std::string_view body, Locator place) {
    RecordBytes bytes(body);
    if (opcode == Opcode::Message) {
      const auto channel = channels_.find(bytes.number<uint16_t>());
      if (channel == channels_.end()) throw Damage{"a message is on a channel that was never declared"};
      bytes.take(4);  // The sequence number.
      const auto log_time = bytes.number<int64_t>();
      const auto publish_time = bytes.number<int64_t>();
      place.offset += std::ssize(body) - std::ssize(bytes.rest());
      scan_.add_message(channel->second, {log_time, publish_time, bytes.rest(), place});
    } else if (opcode == Opcode::Schema) {
      const auto id = bytes.number<uint16_t>();
      Channel schema;
      schema.type = bytes.sized();
      schema.definition_encoding = bytes.sized();
      schema.definition = bytes.sized();
      if (id != 0) schemas_[id] = std::move(schema);
    } else if (opcode == Opcode::Channel) {
      const auto id = bytes.number<uint16_t>();
      if (is_past_data_ && channels_.contains(id)) return;
      const auto schema = schemas_.find(bytes.number<uint16_t>());
      if (schema == schemas_.end()) throw Damage{"a channel has a schema that was never declared"};
      Channel channel = schema->second;
      channel.topic = bytes.sized();
      channel.encoding = bytes.sized();
      channels_[id] = scan_.add_channel(std::move(channel));
    } else if (opcode == Opcode::Metadata) {
      // This one holds a copy of metadata.yaml.
      if (bytes.sized() == "rosbag2") return;
      for (RecordBytes entries(bytes.sized()); !entries.rest().empty();) {
        const std::string key(entries.sized());
        scan_.contents().metadata[key] = entries.sized();
      }
    }
  }

  static constexpr int64_t kPiece = int64_t{1} << 20;

  Window window_;
  Scan& scan_;
  int64_t offset_ = 0;
  uint32_t crc_ = crc_of(0, kMcapMagic);
  bool is_past_data_ = false;
  bool is_data_crc_wrong_ = false;
  /// Schema 0 stands for none.
  std::map<uint16_t, Channel> schemas_ = {{0, {}}};
  std::map<uint16_t, int> channels_;
};

}  // namespace

void scan_mcap(const Source& source, Scan& scan) { McapScanner(source, scan).run(); }

std::string inflate_mcap_chunk(const Source& source, int64_t offset) {
  Window window(source, /*read_ahead=*/0);
  const McapPrefix prefix{RecordBytes(window.at(offset, kMcapPrefixBytes))};
  const int64_t start = offset + kMcapPrefixBytes;
  const uint64_t length = std::min<uint64_t>(prefix.length, source.size() - start);
  return McapChunk(window.at(start, static_cast<int64_t>(length)), length == prefix.length).inflated;
}

}  // namespace robospool::logs
