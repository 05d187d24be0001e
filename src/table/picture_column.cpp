#include "table/picture_column.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/util.h>

#include "base/arrow_status.h"
#include "base/file.h"
#include "base/limits.h"
#include "model/columns.h"

namespace robospool {
namespace {

/// Bytes that lie somewhere in a column.
class Cell : public arrow::Buffer {
 public:
  Cell(std::string_view bytes, ArrayPtr column) : Buffer(bytes), column_(std::move(column)) {}

 private:
  ArrayPtr column_;
};

/// Null unless `column` is text or bytes.
ArrayPtr if_bytes(const ArrayPtr& column) {
  if (!column) return nullptr;
  const TypeDescription type = describe_type(column->type());
  return type.shape.empty() && (type.dtype == DType::Binary || type.dtype == DType::String) ? column : nullptr;
}

Bytes read_picture_file(const Path& path) {
  const File file(path);
  return file.read(0, limits::check(file.size(), limits::kRecordBytes, "a picture file's size"));
}

}  // namespace

std::vector<Bytes> picture_files(const ArrayPtr& column, const Path& root) {
  const auto* parts = dynamic_cast<const arrow::StructArray*>(column.get());
  const ArrayPtr bytes = if_bytes(parts != nullptr ? parts->GetFieldByName("bytes") : column);
  const ArrayPtr paths = if_bytes(parts != nullptr ? parts->GetFieldByName("path") : nullptr);
  if (!bytes && !paths) throw Error(ErrorKind::Corrupt, "a column of {} holds no pictures", column->type()->ToString());
  const std::vector<std::string_view> absent(column->length());
  const auto contents = bytes ? texts_of(bytes) : absent;
  const auto names = paths ? texts_of(paths) : absent;

  std::vector<Bytes> files;
  for (int64_t row = 0; row < column->length(); ++row) {
    within({.step = row}, [&] {
      if (column->IsNull(row) || (contents[row].empty() && names[row].empty())) {
        throw Error(ErrorKind::Corrupt, "there is no picture").advise("Leave this camera out with --drop.");
      }
      files.push_back(contents[row].empty() ? read_picture_file(root / names[row])
                                            : std::make_shared<Cell>(contents[row], bytes));
    });
  }
  return files;
}

ArrayPtr picture_column(const Clip& clip) {
  std::vector<Bytes> files;
  int64_t total = 0;
  for (int64_t frame = 0; frame < clip.size(); ++frame) total += files.emplace_back(clip.still(frame))->size();
  arrow::BinaryBuilder bytes;
  ok(bytes.Reserve(clip.size()));
  ok(bytes.ReserveData(total));
  for (const Bytes& file : files) bytes.UnsafeAppend(view_of(file));
  const ArrayPtr paths = ok(arrow::MakeArrayOfNull(arrow::utf8(), clip.size()));
  return ok(arrow::StructArray::Make({ok(bytes.Finish()), paths}, std::vector<std::string>{"bytes", "path"}));
}

ArrayPtr pixel_column(const Clip& clip, const Feature& feature) {
  std::vector<ArrayPtr> frames;
  frames.reserve(clip.size());
  for (int64_t i = 0; i < clip.size(); ++i) frames.push_back(numbers_from_bytes(feature.dtype, clip.still(i)));
  return shaped(concatenate(frames, column_type(feature.dtype)), feature.shape, clip.size());
}

}  // namespace robospool
