#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "loader/batch_options.h"

namespace robospool {

/// One thing that every sample has, and where each source keeps it.
struct Field {
  enum class Kind { Numbers, Picture, Text, Task, Other, EpisodeNumber, StepNumber, SourceNumber };

  struct Origin {
    /// Its position in the source's schema, if it is there.
    std::optional<size_t> feature;
    /// The numbers that one step has there, which may be fewer than the field's.
    int64_t count = 0;
    /// Where each of them goes among the field's. Empty if they are its first, in order.
    std::vector<int64_t> places;
    /// The size of one step in an EpisodeData, in the field's dtype.
    int64_t bytes = 0;
    std::optional<Scaling> scaling;
    std::shared_ptr<const RelativeRule> relative;
  };

  std::string name;
  Kind kind = Kind::Numbers;
  DType dtype = DType::Int64;
  /// Of one step's value in the batch.
  Shape shape;
  int64_t step_bytes = 0;
  /// A picture once it is resized, before it is cropped.
  PictureShape picture;
  /// Whether its pictures are labels or depth in any source, and so are never blended.
  bool is_exact = false;
  /// Whether any source scales it or makes it relative. It is then Float32.
  bool is_transformed = false;
  /// By source.
  std::vector<Origin> origins;

  std::vector<int64_t> offsets{0};
  bool is_window = false;
  /// Whether each offset is one more than the last.
  bool is_consecutive = true;
  bool has_mask = false;
  /// Where its values, "_is_pad" and "_mask" stand among the batch's columns.
  size_t column = 0;
  size_t pad_column = 0;
  size_t mask_column = 0;
};

/// What BatchOptions come to for certain sources: the fields, and the columns that they fill. Immutable.
class BatchLayout {
 public:
  struct Column {
    std::string name;
    DType dtype;
    /// Of one sample.
    Shape shape;
    int64_t count;
  };

  /// It looks at the first pictures where a schema does not tell enough. Throws Usage.
  BatchLayout(std::vector<Source> sources, BatchOptions options, Access access = Access::Sparse);

  const std::vector<Source>& sources() const { return sources_; }
  const BatchOptions& options() const { return options_; }
  const std::vector<Field>& fields() const { return fields_; }
  const std::vector<Column>& columns() const { return columns_; }
  /// The positions of the pictures among the fields.
  const std::vector<size_t>& cameras() const { return cameras_; }
  /// Features that were not asked for by name, and that some source lacks.
  const std::vector<std::string>& left_out() const { return left_out_; }

  /// What one sample takes in a batch, roughly where there is text.
  int64_t sample_bytes() const { return sample_bytes_; }
  /// What the numbers of one step take, whatever the windows.
  int64_t number_bytes() const { return number_bytes_; }
  /// The frames from one key frame to the next in the sources' video; 1 without any.
  int64_t key_spacing() const { return key_spacing_; }

 private:
  std::string canonical(const std::string& name) const;
  bool is_made_here(const std::string& name) const;
  std::vector<std::string> chosen_names() const;
  void add_feature(const std::string& name, Access access);
  void place_elements(Field& field, const std::vector<const Feature*>& features) const;
  void shape_picture(Field& field, Access access);
  void add_windows();
  void add_padding();
  size_t add_column(std::string name, DType dtype, Shape shape);
  void add_columns();

  std::vector<Source> sources_;
  BatchOptions options_;
  std::vector<Field> fields_;
  std::vector<Column> columns_;
  std::vector<size_t> cameras_;
  std::vector<std::string> left_out_;
  int64_t sample_bytes_ = 0;
  int64_t number_bytes_ = 0;
  int64_t key_spacing_ = 1;
};

}  // namespace robospool
