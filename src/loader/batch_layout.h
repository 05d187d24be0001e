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
    /// Its position among the field's candidates, or -1 without a feature.
    int64_t choice = -1;
    /// Where an EpisodeData of this source holds it.
    size_t slot = 0;
    /// The numbers that one step has there, which may be fewer than the field's.
    int64_t count = 0;
    /// Where each of them goes among the field's. Empty if they are its first, in order.
    std::vector<int64_t> places;
    /// The size of one step in an EpisodeData, in the field's dtype.
    int64_t bytes = 0;
    std::optional<Scaling> scaling;
    std::shared_ptr<const RelativeRule> relative;
    /// Whether it is a camera whose values may be jittered, which those of labels and depth may not.
    bool has_colours = false;
  };

  std::string name;
  Kind kind = Kind::Numbers;
  DType dtype = DType::Int64;
  /// Of one step's value in the batch.
  Shape shape;
  int64_t step_bytes = 0;
  /// A picture once it is resized, before it is cropped.
  PictureShape picture;
  PictureTreatment treatment;
  /// Whether its pictures are labels or depth in any source, and so are never blended.
  bool is_exact = false;
  /// Whether any source scales it or makes it relative. It is then Float32.
  bool is_transformed = false;
  /// By source, the candidates that it has, or else one Origin without a feature. A plain feature is its own candidate.
  std::vector<std::vector<Origin>> origins;
  /// Whether it is a key of `choose`.
  bool is_chosen = false;
  /// They set its draws apart from those of other fields.
  uint64_t choice_key = 0;
  uint64_t crop_key = 0;
  uint64_t augment_key = 0;

  std::vector<int64_t> offsets{0};
  bool is_window = false;
  /// Whether each offset is one more than the last.
  bool is_consecutive = true;
  bool has_mask = false;
  bool has_goal = false;
  /// Where its values, "_is_pad", "_mask", "_choice" and "goal." stand among the batch's columns.
  size_t column = 0;
  size_t pad_column = 0;
  size_t mask_column = 0;
  size_t choice_column = 0;
  size_t goal_column = 0;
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
  /// The Origins that a source has over all fields.
  size_t slots(size_t source) const { return slots_[source]; }
  /// What the user should know, such as the features that are left out since some source lacks them.
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// What one sample takes in a batch, roughly where there is text.
  int64_t sample_bytes() const { return sample_bytes_; }
  /// What the numbers of one step take, whatever the windows.
  int64_t number_bytes() const { return number_bytes_; }
  /// The frames from one key frame to the next in the sources' video; 1 without any.
  int64_t key_spacing() const { return key_spacing_; }

 private:
  const CandidateSet* candidates_of(const std::string& key) const;
  std::string feature_name(const std::string& name) const;
  std::string canonical(const std::string& name) const;
  bool is_made_here(const std::string& name) const;
  void check_choices() const;
  std::vector<std::string> required_names() const;
  std::vector<std::string> default_names() const;
  const Feature& feature_at(size_t source, const Field::Origin& origin) const;
  Field field_with_origins(const std::string& name) const;
  bool add_feature(const std::string& name, bool is_required);
  void add_made_field(const std::string& name, Field::Kind kind);
  void place_elements(Field& field, int64_t choice);
  void compare_commands(const Field& field);
  void treat_pictures(Access access);
  void shape_picture(Field& field, Access access);
  void add_goals();
  void add_windows();
  void add_padding();
  size_t add_column(std::string name, DType dtype, Shape shape);
  void add_columns();

  std::vector<Source> sources_;
  BatchOptions options_;
  std::vector<Field> fields_;
  std::vector<Column> columns_;
  std::vector<size_t> cameras_;
  std::vector<size_t> slots_;
  std::vector<std::string> warnings_;
  int64_t sample_bytes_ = 0;
  int64_t number_bytes_ = 0;
  int64_t key_spacing_ = 1;
};

}  // namespace robospool
