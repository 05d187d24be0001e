#include <array>

#include <sqlite3.h>

#include "base/file.h"
#include "formats/log/containers/recording.h"
#include "formats/log/messages/decoder.h"
#include "fuzz/target.h"

namespace robospool::fuzz {
namespace {

using namespace std::string_literals;

std::string sized(const std::string& bytes) { return little_endian<uint32_t>(bytes.size()) + bytes; }

/// One frame with one raw block, of under 256 bytes.
std::string zstd_frame(const std::string& bytes) {
  return "\x28\xB5\x2F\xFD\x20" + little_endian<uint8_t>(bytes.size()) +
         little_endian<uint32_t>(bytes.size() << 3 | 1).substr(0, 3) + bytes;
}

/// One frame with one raw block.
std::string lz4_frame(const std::string& bytes) {
  return "\x04\x22\x4D\x18\x60\x40\x82" + little_endian<uint32_t>(bytes.size() | 1U << 31) + bytes +
         std::string(4, '\0');
}

/// Whatever a scan gives must be the same when it is read again.
void scan_and_read_again(const Path& path) {
  for (const logs::Recording& recording : logs::find_recordings(path)) {
    int64_t count = 0;
    recording.scan([&](const logs::Channel&, const logs::Message& message) {
      if (++count <= 8 && view_of(recording.read(message.locator)) != message.payload) {
        throw std::logic_error("a locator gives other bytes");
      }
    });
  }
}

class LogFile : public Target {
 public:
  void run(std::string_view input) override {
    // The cache of chunks knows a file by its path and identity, which a quick rewrite may keep.
    const ScratchFolder folder;
    write_file(folder / fmt::format("{}{}", ++runs_, ending_), input);
    scan_and_read_again(folder.path());
  }

 protected:
  explicit LogFile(const char* ending) : ending_(ending) {}

 private:
  const char* const ending_;
  int64_t runs_ = 0;
};

struct McapFile : LogFile {
  McapFile() : LogFile(".mcap") {}

  std::vector<std::string> seeds() const override {
    const auto record = [](char opcode, const std::string& body) {
      return opcode + little_endian<uint64_t>(body.size()) + body;
    };
    const std::string records = record(3, "\1\0"s + sized("a/B") + sized("ros2msg") + sized("int8 x")) +
                                record(4, "\1\0\1\0"s + sized("/b") + sized("cdr") + sized("")) +
                                record(5, "\1\0"s + std::string(20, '\0') + "\0\1\0\0\7"s);
    const auto chunk = [&](const std::string& codec, const std::string& stored) {
      return record(6, std::string(16, '\0') + little_endian<uint64_t>(records.size()) + std::string(4, '\0') +
                           sized(codec) + little_endian<uint64_t>(stored.size()) + stored);
    };
    const std::string magic = "\x89MCAP0\r\n";
    const std::string data = magic + record(1, sized("") + sized("")) + records + chunk("", records) +
                             record(12, sized("name") + sized(sized("task") + sized("fold"))) +
                             chunk("zstd", zstd_frame(records)) + chunk("lz4", lz4_frame(records));
    return {data + record(15, std::string(4, '\0')) + record(2, std::string(20, '\0')) + magic,
            data.substr(0, data.size() - 6)};
  }
};

struct Ros1File : LogFile {
  Ros1File() : LogFile(".bag") {}

  std::vector<std::string> seeds() const override {
    const auto record = [](char op, const std::string& fields, const std::string& data) {
      return sized(sized("op="s + op) + fields) + sized(data);
    };
    const std::string id = sized("conn=" + little_endian<uint32_t>(0));
    const std::string connection =
        record(7, id + sized("topic=/b"), sized("type=a/B") + sized("message_definition=int8 x"));
    const std::string records = connection + record(2, id + sized("time=" + little_endian<uint64_t>(1)), "\7");
    const std::string size = sized("size=" + little_endian<uint32_t>(records.size()));
    const std::string chunks = record(5, sized("compression=none") + size, records) +
                               record(5, sized("compression=lz4") + size, lz4_frame(records));
    const auto start = [&](uint64_t index) {
      const std::string count = sized("chunk_count=" + little_endian<uint32_t>(0));
      return "#ROSBAG V2.0\n" + record(3, sized("index_pos=" + little_endian(index)) + count, "");
    };
    return {start(start(0).size() + chunks.size()) + chunks + connection, start(0) + chunks};
  }
};

/// An input is metadata.yaml, the database and its -wal file, with a mark between them.
class Ros2Folder : public Target {
 public:
  std::vector<std::string> seeds() const override {
    const ScratchFolder folder;
    sqlite3* database = nullptr;
    sqlite3_open((folder / "a.db3").c_str(), &database);
    sqlite3_exec(database, R"(
        PRAGMA page_size = 512;
        CREATE TABLE topics(id INTEGER PRIMARY KEY, name, type, serialization_format);
        CREATE TABLE message_definitions(topic_type, encoding, encoded_message_definition);
        CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data);
        INSERT INTO topics VALUES (1, '/b', 'a/B', 'cdr');
        INSERT INTO message_definitions VALUES ('a/B', 'ros2msg', 'int8 x');
        INSERT INTO messages VALUES (1, 1, 5, zeroblob(900));
        PRAGMA journal_mode = WAL;
        INSERT INTO messages VALUES (2, 1, 6, x'28B52FFD20010900007F');)",
                 nullptr, nullptr, nullptr);
    const std::string closed =
        "rosbag2_bagfile_information: {relative_file_paths: [a.db3], custom_data: {task: fold}}"s + kMark +
        read_text(folder.path("a.db3"));
    const std::string log = read_text(folder.path("a.db3-wal"));
    sqlite3_close(database);
    return {closed, closed + kMark + log};
  }

  void run(std::string_view input) override {
    const ScratchFolder folder;
    for (const char* name : {"metadata.yaml", "a.db3", "a.db3-wal"}) {
      const size_t end = input.find(kMark);
      write_file(folder / name, input.substr(0, end));
      if (end == std::string_view::npos) break;
      input.remove_prefix(end + std::string_view(kMark).size());
    }
    scan_and_read_again(folder.path());
  }

 private:
  static constexpr const char* kMark = "<next>";
};

/// An input is a digit for the encoding, the definition of the type `T`, a mark, and a payload.
class Messages : public Target {
 public:
  std::vector<std::string> seeds() const override {
    const auto wire = [](int number, const std::string& bytes) {
      return little_endian<uint8_t>(number << 3 | 2) + little_endian<uint8_t>(bytes.size()) + bytes;
    };
    const auto field = [&](const std::string& name, char number, char label, char kind, const std::string& type) {
      return wire(2, wire(1, name) + '\x18' + number + '\x20' + label + '\x28' + kind + wire(6, type));
    };
    const std::string inner = wire(3, wire(1, "U") + field("x", 1, 1, 17, ""));
    const std::string message =
        wire(1, "T") + inner + field("a", 1, 3, 2, "") + field("b", 2, 3, 11, "U") + field("c", 3, 1, 12, "");
    const std::string parts = "int8 K=1\nU[2] pair\nstring[] names\nint16[] some\n";
    const std::string used = "===\nMSG: T/U\nuint8 x\n"s + kMark;
    const std::string values = little_endian<uint32_t>(1) + sized("abc\0"s) + little_endian<uint32_t>(1) + "\1\2";
    return {"0" + parts + used + "\0\1\0\0\1\2\0\0"s + values,
            "0std_msgs/Header header"s + kMark + std::string(16, '\0'),
            "1" + parts + "time at\n" + used + "\1\2" + values + std::string(8, '\1'),
            "2" + wire(1, wire(4, message)) + kMark + wire(1, "12345678") + wire(2, "\x08\x03") + wire(3, "abc"),
            R"(3{"properties": {"a": {"$ref": "#/d"}, "b": {"type": "string", "contentEncoding": "base64"}},
                 "d": {"type": "array", "items": {"type": "integer"}}})"s +
                kMark + R"({"a": [1], "b": "AQI=", "c": [{"sec": 1, "nsec": 2}], "d": true})"};
  }

  void run(std::string_view input) override {
    constexpr std::array<std::pair<const char*, const char*>, 4> kEncodings = {
        {{"cdr", "ros2msg"}, {"ros1", "ros1msg"}, {"protobuf", "protobuf"}, {"json", "jsonschema"}}};
    const size_t mark = input.find(kMark, 1);
    if (mark == std::string_view::npos) return;
    const auto& [encoding, language] = kEncodings[input[0] & 3];
    const std::string_view payload = input.substr(mark + std::string_view(kMark).size());
    logs::Decoder decoder({"/t", "T", encoding, language, std::string(input.substr(1, mark - 1))}, {}, payload);
    int64_t budget = 100'000;
    visit(decoder.decode(payload), budget);
  }

 private:
  static constexpr const char* kMark = "<next>";

  void visit(const logs::Value& value, int64_t& budget) {
    const logs::Type& type = value.type();
    if (type.kind == logs::Type::Kind::Number) {
      value.number();
    } else if (type.kind == logs::Type::Kind::Text || type.is_numbers()) {
      copy_ = value.bytes();
    } else {
      for (int64_t i = 0; i < value.size() && --budget > 0; ++i) visit(value[i], budget);
      if (type.is_time()) value.nanoseconds();
    }
  }

  std::string copy_;
};

}  // namespace

std::vector<NamedTarget> log_targets() {
  return {named<McapFile>("mcap"), named<Ros1File>("ros1"), named<Ros2Folder>("ros2"), named<Messages>("messages")};
}

}  // namespace robospool::fuzz
