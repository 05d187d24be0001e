#include "formats/folders/numpy_tree.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <map>

#include <zip.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"

namespace robospool::folders {
namespace {

constexpr std::string_view kNumpyMagic = "\x93NUMPY";
constexpr int64_t kLongestHeader = 1 << 16;

using Archive = std::unique_ptr<zip_t, void (*)(zip_t*)>;

/// Each reader opens its own, so that threads share nothing but the bytes.
Archive open_archive(const Bytes& content) {
  require_unchanged(content);
  zip_source_t* source = zip_source_buffer_create(content->data(), content->size(), 0, nullptr);
  Archive archive(source != nullptr ? zip_open_from_source(source, ZIP_RDONLY, nullptr) : nullptr, zip_discard);
  if (archive) return archive;
  zip_source_free(source);
  throw Error(ErrorKind::Corrupt, "it is not a whole zip file, as NumPy's .npz is");
}

/// The bytes of one .npy file, which may lie in a zip file.
struct NumpyFile {
  Bytes content;
  std::optional<uint64_t> entry;
  int64_t size = 0;

  Bytes read(int64_t offset, int64_t length) const {
    if (length > size - offset) throw Error(ErrorKind::Corrupt, "the array is cut short");
    require_unchanged(content);
    Bytes bytes = allocate_bytes(length);
    if (!entry) {
      std::copy_n(content->data() + offset, length, bytes->mutable_data());
      return bytes;
    }
    const Archive archive = open_archive(content);
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(archive.get(), *entry, 0), zip_fclose);
    bool is_sound = file != nullptr;
    std::string passed(kLongestHeader, '\0');
    for (int64_t left = offset; is_sound && left > 0; left -= kLongestHeader) {
      const int64_t count = std::min(left, kLongestHeader);
      is_sound = zip_fread(file.get(), passed.data(), count) == count;
    }
    is_sound = is_sound && zip_fread(file.get(), bytes->mutable_data(), length) == length;
    // Reading on to the end has the checksum verified.
    if (is_sound && (offset + length < size || zip_fread(file.get(), passed.data(), 1) == 0)) return bytes;
    throw Error(ErrorKind::Corrupt, "the array's bytes in the zip file are damaged");
  }
};

/// The text of a value in the header's dict, between `open` and `close`.
std::string_view header_value(std::string_view header, std::string_view key, char open, char close) {
  const size_t name = header.find(key);
  const size_t start = name == std::string_view::npos ? name : header.find(open, name + key.size());
  const size_t end = start == std::string_view::npos ? start : header.find(close, start + 1);
  if (end == std::string_view::npos) throw Error(ErrorKind::Corrupt, "the array's header has no {}", key);
  return trimmed(header.substr(start + 1, end - start - 1));
}

class NumpyArray final : public arrays::Array {
 public:
  explicit NumpyArray(NumpyFile file) : file_(std::move(file)) {
    const Bytes start = file_.read(0, std::min(file_.size, kLongestHeader));
    const std::string_view text = view_of(start);
    if (text.size() < 12 || !text.starts_with(kNumpyMagic)) throw Error(ErrorKind::Corrupt, "it is no NumPy array");
    const int width = text[6] == 1 ? 2 : 4;
    uint32_t length = 0;
    std::memcpy(&length, text.data() + 8, width);
    const std::string_view header = text.substr(8 + width, length);
    offset_ = int64_t{length} + 8 + width;
    take_type(header_value(header, "'descr'", ':', ','));
    for (const std::string_view size : split(header_value(header, "'shape'", '(', ')'), ',')) {
      if (trimmed(size).empty()) continue;
      shape.push_back(
          limits::check(parse_integer(trimmed(size)).value_or(-1), limits::kInflatedBytes, "an array's size"));
    }
    limits::check(std::ssize(shape), limits::kNesting, "the number of an array's axes");
    is_fortran_ = header_value(header, "'fortran_order'", ':', ',') == "True" && shape.size() > 1;
    if (const int64_t row = size_of_rows(1, width_);
        offset_ > file_.size || (row > 0 && rows() > (file_.size - offset_) / row)) {
      throw Error(ErrorKind::Corrupt, "the array is cut short");
    }
    if (file_.entry || is_fortran_) band_rows = std::max<int64_t>(rows(), 1);
  }

  Bytes read(int64_t first, int64_t count) const override {
    const int64_t row = size_of_rows(1, width_);
    Bytes bytes =
        is_fortran_ ? read_transposed(first, count) : file_.read(offset_ + first * row, size_of_rows(count, width_));
    for (int64_t at = 0; is_big_endian_ && at < bytes->size(); at += width_) {
      std::reverse(bytes->mutable_data() + at, bytes->mutable_data() + at + width_);
    }
    return bytes;
  }

  std::vector<std::string> read_texts(int64_t first, int64_t count) const override {
    if (is_number(dtype)) return Array::read_texts(first, count);
    const Bytes bytes = read(first, count);
    std::vector<std::string> texts;
    for (int64_t at = 0; at < bytes->size(); at += width_) {
      std::string& text = texts.emplace_back(view_of(bytes).substr(at, width_));
      if (is_unicode_) text = from_utf32(text);
      text.erase(text.find_last_not_of('\0') + 1);
    }
    return texts;
  }

 private:
  static std::string from_utf32(const std::string& units) {
    std::u32string letters(units.size() / 4, 0);
    std::memcpy(letters.data(), units.data(), units.size());
    std::ranges::replace_if(
        letters, [](char32_t code) { return code > 0x10FFFF || (code >= 0xD800 && code < 0xE000); }, U'\uFFFD');
    return std::filesystem::path(letters).string();
  }

  /// From a text such as '<f4', with its quotes.
  void take_type(std::string_view type) {
    if (type == "'|O'") {
      throw Error(ErrorKind::Unsupported, "it holds pickled Python objects, which are never loaded");
    }
    const char kind = type.size() > 4 ? type[2] : '?';
    const int64_t size = kind == '?' ? 0 : parse_integer(type.substr(3, type.size() - 4)).value_or(0);
    static const std::map<char, std::string> kKinds = {{'f', "float"}, {'i', "int"}, {'u', "uint"}};
    std::optional<DType> known;
    if (size > 0 && size <= limits::kValuesPerStep) {
      is_big_endian_ = type[1] == '>';
      is_unicode_ = kind == 'U';
      if (kKinds.contains(kind)) known = parse_dtype(kKinds.at(kind) + std::to_string(8 * size));
      if (kind == 'b' && size == 1) known = DType::Bool;
      if ((kind == 'S' || is_unicode_) && !is_big_endian_) known = DType::String;
    }
    if (!known) throw Error(ErrorKind::Unsupported, "its type, {}, is neither numbers nor text", shortened(type, 40));
    dtype = *known;
    width_ = is_unicode_ ? 4 * size : size;
  }

  /// pandas gives its values in Fortran's order, in which the first axis runs fastest.
  Bytes read_transposed(int64_t first, int64_t count) const {
    const Bytes all = file_.read(offset_, size_of_rows(rows(), width_));
    Bytes bytes = allocate_bytes(size_of_rows(count, width_));
    const int64_t values = size_of_rows(1, 1);
    for (int64_t value = 0; value < values; ++value) {
      int64_t stored = 0;
      int64_t rest = value;
      for (size_t axis = shape.size(); axis-- > 1; rest /= shape[axis])
        stored = stored * shape[axis] + rest % shape[axis];
      for (int64_t row = 0; row < count; ++row) {
        std::memcpy(bytes->mutable_data() + (row * values + value) * width_,
                    all->data() + (stored * rows() + first + row) * width_, width_);
      }
    }
    return bytes;
  }

  const NumpyFile file_;
  int64_t offset_ = 0;
  int64_t width_ = 0;
  bool is_fortran_ = false;
  bool is_big_endian_ = false;
  bool is_unicode_ = false;
};

class NumpyTree final : public arrays::Tree {
 public:
  explicit NumpyTree(const File& file) {
    const Bytes content = file.map(0, file.size());
    if (view_of(content).starts_with(kNumpyMagic)) {
      files_[""] = {content, std::nullopt, content->size()};
      return;
    }
    const Archive archive = open_archive(content);
    const int64_t count =
        limits::check(zip_get_num_entries(archive.get(), 0), limits::kFeatures, "the number of arrays");
    for (int64_t i = 0; i < count; ++i) {
      zip_stat_t stat;
      if (zip_stat_index(archive.get(), i, 0, &stat) < 0 || !std::string_view(stat.name).ends_with(".npy") ||
          static_cast<int64_t>(stat.size) < 0) {
        throw Error(ErrorKind::Corrupt, "entry {} of the zip file is no NumPy array", i + 1);
      }
      files_[std::string(stat.name, std::strlen(stat.name) - 4)] = {content, i, static_cast<int64_t>(stat.size)};
    }
  }

  /// A name with slashes in it is one member, since the file has no groups.
  std::vector<std::string> members(const std::string& path) const override {
    std::vector<std::string> names;
    for (const auto& [name, file] : files_) {
      if (path.empty() && !name.empty()) names.push_back(name);
    }
    return names;
  }

  std::vector<std::string> attributes(const std::string& /*path*/) const override { return {}; }

  arrays::ArrayHandle open(const arrays::Address& address) const override {
    const auto found = files_.find(address.path);
    return found == files_.end() ? nullptr : std::make_shared<NumpyArray>(found->second);
  }

 private:
  std::map<std::string, NumpyFile> files_;
};

}  // namespace

arrays::TreePtr open_numpy_tree(const Path& path) { return std::make_shared<NumpyTree>(File(path)); }

}  // namespace robospool::folders
