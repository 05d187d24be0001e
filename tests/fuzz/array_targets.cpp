#include "base/file.h"
#include "fuzz/json_files.h"
#include "fuzz/target.h"
#include "fuzz/use.h"

namespace robospool::fuzz {
namespace {

using namespace std::string_literals;

constexpr uint32_t kZipPolynomial = 0xEDB88320;
constexpr uint32_t kCastagnoliPolynomial = 0x82F63B78;

std::string checksum_of(std::string_view bytes, uint32_t polynomial) {
  uint32_t sum = ~0U;
  for (const char byte : bytes) {
    sum ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) sum = sum >> 1 ^ ((sum & 1) != 0 ? polynomial : 0);
  }
  return little_endian(~sum);
}

/// A zip file of one entry, which is not compressed.
std::string zip_of(const std::string& name, std::string_view content) {
  const std::string size = little_endian<uint32_t>(content.size());
  const std::string facts = "\x14" + std::string(9, '\0') + checksum_of(content, kZipPolynomial) + size + size +
                            little_endian<uint32_t>(name.size());
  const std::string entry = "PK\3\4" + facts + name + std::string(content);
  const std::string directory = "PK\1\2\x14\0"s + facts + std::string(14, '\0') + name;
  return entry + directory + "PK\5\6\0\0\0\0\1\0\1\0"s + little_endian<uint32_t>(directory.size()) +
         little_endian<uint32_t>(entry.size()) + "\0\0"s;
}

std::string npy_of(const char* type, const char* shape, const std::string& values, const char* is_fortran = "False") {
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}\n", type, is_fortran, shape);
  return "\x93NUMPY\1\0"s + little_endian<uint16_t>(header.size()) + header + values;
}

/// An input is the files of two episodes, with a mark after each. No random change gets past a checksum, so an array in
/// place of the .npz file is zipped before it is read.
class EpisodeFolders : public Target {
 public:
  std::vector<std::string> seeds() const override {
    const auto twice = [](const std::string& state, const std::string& action, const std::string& more) {
      const std::string episode = state + kMark + action + kMark + more + kMark;
      return episode + episode;
    };
    const std::string bytes = npy_of("|u1", "3,", "abc");
    return {twice("time,q0,q1,note\n0.0,1,2,a\n0.1,3,4,\"b,\"\"c\"\n0.2,5,,d\n", "0.5 1.5\n0.1 2.5\n0.2 3.5\n", bytes),
            twice("# title\nsec;nanosec;x\n1700000000;0;1,5\n1700000000;100000000;2,5\n1700000001;0;3,5\n",
                  "time_ms\tx\n1700000000000\t\"[1. 2.]\"\n1700000000900\t\"[3. 4.]\"\n",
                  npy_of(">i2", "3, 2", "abcdefghijkl", "True")),
            twice("sep=,\n,0,1\n0,1,True\n1,2,False\n", "\xFF\xFEx\0\n\0001\0\n\0002\0"s,
                  zip_of("note.npy", npy_of("<U1", "2,", "a\0\0\0b\0\0\0"s))),
            twice("x\n1\n", "1,2\n", npy_of("|u1", "1, 16, 16, 3", std::string(size_t{16} * 16 * 3, 'x')))};
  }

  void run(std::string_view input) override {
    const ScratchFolder folder;
    for (const char* episode : {"take_0", "take_1"}) {
      for (const std::string_view name : {"state.csv", "action.csv", "more.npz"}) {
        const std::string_view content = input.substr(0, input.find(kMark));
        input.remove_prefix(std::min(input.size(), content.size() + std::string_view(kMark).size()));
        const bool is_bare = name.ends_with(".npz") && !content.starts_with("PK");
        if (is_bare) write_file(folder / episode / "bare.npy", content);
        write_file(folder / episode / name, is_bare ? zip_of("zipped.npy", content) : std::string(content));
      }
    }
    check_and_read(folder.path());
  }

 private:
  static constexpr const char* kMark = "<next>";
};

/// An input is the metadata, as {FILE: CONTENT}, or else the bytes of a shard whose index has no checksum.
class ZarrVersion3 : public Target {
 public:
  std::vector<std::string> seeds() const override { return {dump_json(files_.sound()), shard(false)}; }

  void run(std::string_view input) override {
    const ScratchFolder folder;
    const LocalPath store = write_store(folder / "data");
    if (input.starts_with('{')) {
      files_.write(parse_json(input), store);
    } else {
      write_file(store / "data/action/c/0/0", input);
    }
    check_and_read(folder.path("data"));
  }

 private:
  /// Two chunks of four bytes. An index with a checksum comes first, and one without it last.
  static std::string shard(bool has_checksum) {
    const uint64_t start = has_checksum ? 36 : 0;
    const std::string size = little_endian<uint64_t>(4);
    const std::string index = little_endian(start) + size + little_endian(start + 4) + size;
    return has_checksum ? index + checksum_of(index, kCastagnoliPolynomial) + "abcdefgh" : "abcdefgh" + index;
  }

  static LocalPath write_store(const LocalPath& folder) {
    for (const char* group : {".", "data", "meta"}) {
      write_file(folder / group / "zarr.json", R"({"zarr_format": 3, "node_type": "group", "attributes": {"a": 1}})");
    }
    const auto add = [&](const char* name, const char* type, const char* shape, const std::string& codecs) {
      write_file(folder / name / "zarr.json",
                 fmt::format(R"({{"zarr_format": 3, "node_type": "array", "data_type": "{0}", "shape": {1},
                     "chunk_grid": {{"name": "regular", "configuration": {{"chunk_shape": {1}}}}}, "fill_value": "0x00",
                     "chunk_key_encoding": {{"name": "default", "configuration": {{"separator": "/"}}}},
                     "codecs": [{2}]}})",
                             type, shape, codecs));
    };
    const std::string sharded = R"({"name": "sharding_indexed", "configuration": {)";
    add("meta/episode_ends", "uint8", "[2]", R"("bytes", "crc32c")");
    write_file(folder / "meta/episode_ends/c/0", "\1\4" + checksum_of("\1\4", kCastagnoliPolynomial));
    add("data/action", "uint8", "[4, 2]", sharded + R"("chunk_shape": [2, 2], "index_codecs": ["bytes"],
        "codecs": [{"name": "transpose", "configuration": {"order": [1, 0]}}, "bytes"]}})");
    write_file(folder / "data/action/c/0/0", shard(false));
    add("data/state", "int16", "[4]", sharded + R"("chunk_shape": [2], "index_codecs": ["bytes", "crc32c"],
        "index_location": "start", "codecs": [{"name": "bytes", "configuration": {"endian": "big"}}]}})");
    write_file(folder / "data/state/c/0", shard(true));
    add("data/unwritten", "float32", "[4, 1]", R"("bytes", "zstd")");
    return folder;
  }

  const JsonFiles files_{write_store(scratch_ / "data")};
};

}  // namespace

std::vector<NamedTarget> array_targets() { return {named<EpisodeFolders>("folders"), named<ZarrVersion3>("zarr3")}; }

}  // namespace robospool::fuzz
