#include "jobs/picture_likeness.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "base/interrupt.h"
#include "media/frame_reader.h"
#include "media/still.h"
#include "media/video.h"
#include "media/video_writer.h"

namespace robospool {
namespace {

/// Blocks are 2 by 2 cells and overlap, so that an object is found wherever it lies.
constexpr int kCellSide = 4;
/// Codecs keep a block's mean colour best. On clips of 11 datasets, coded as JPEG, AV1 and H.264 down to crf 30, a
/// channel's mean moved by at most 28 of 255 levels, and the root mean square error reached 32.
constexpr double kMostMeanError = 36;
constexpr double kMostRmsError = 48;
constexpr int kMostChannels = 4;

double psnr_of(double squared_error, int64_t values) { return 10 * std::log10(255.0 * 255.0 * values / squared_error); }

/// Sums over the differences between two pictures.
struct Cell {
  std::array<int32_t, kMostChannels> errors{};
  int32_t squared_error = 0;
};

/// Adds the differences in `rows` rows, which start at `left` and `right`, to a row of cells.
void add_to_cells(const uint8_t* left, const uint8_t* right, int rows, const PictureShape& shape, Cell* cell) {
  // Whole cells for any number of channels, and a constant, so that the compiler uses vectors.
  constexpr int kPiece = 48;
  const int row_bytes = shape.width * shape.channels;
  for (int start = 0; start < row_bytes; start += kPiece) {
    const int count = std::min(kPiece, row_bytes - start);
    std::array<int32_t, kPiece> errors{};
    std::array<int32_t, kPiece> squares{};
    for (int offset = start; offset < rows * row_bytes; offset += row_bytes) {
      const auto add = [&](int i) {
        const int error = left[offset + i] - right[offset + i];
        errors[i] += error;
        squares[i] += error * error;
      };
      if (count == kPiece) {
        for (int i = 0; i < kPiece; ++i) add(i);
      } else {
        for (int i = 0; i < count; ++i) add(i);
      }
    }
    for (int i = 0; i < count; ++cell) {
      for (int pixel = 0; pixel < kCellSide; ++pixel) {
        for (int channel = 0; channel < shape.channels; ++channel, ++i) {
          cell->errors[channel] += errors[i];
          cell->squared_error += squares[i];
        }
      }
    }
  }
}

/// Of the block whose upper cells start at `upper`. At the picture's edge, pixels that are not there count as equal.
double block_share(const Cell* upper, const Cell* lower, int channels) {
  constexpr double kPixels = 4 * kCellSide * kCellSide;
  int32_t worst = 0;
  for (int i = 0; i < channels; ++i) {
    worst =
        std::max(worst, std::abs(upper[0].errors[i] + upper[1].errors[i] + lower[0].errors[i] + lower[1].errors[i]));
  }
  const int32_t squared =
      upper[0].squared_error + upper[1].squared_error + lower[0].squared_error + lower[1].squared_error;
  return std::max(worst / (kPixels * kMostMeanError), std::sqrt(squared / (kPixels * channels)) / kMostRmsError);
}

/// Fills in the errors of one pair of 8-bit pictures.
void measure_errors(const uint8_t* left, const uint8_t* right, const PictureShape& shape, CameraLikeness& likeness) {
  const int columns = (shape.width + kCellSide - 1) / kCellSide;
  std::vector<Cell> upper(columns + 1);
  std::vector<Cell> lower(columns + 1);
  for (int top = 0; top < shape.height; top += kCellSide) {
    std::swap(upper, lower);
    std::ranges::fill(lower, Cell());
    const int64_t offset = int64_t{top} * shape.width * shape.channels;
    add_to_cells(left + offset, right + offset, std::min(kCellSide, shape.height - top), shape, lower.data());
    for (int column = 0; column < columns; ++column) {
      likeness.squared_error += lower[column].squared_error;
      const double share = block_share(&upper[column], &lower[column], shape.channels);
      if (share <= likeness.worst_block.share) continue;
      likeness.worst_block = {share, std::max(top - kCellSide, 0), column * kCellSide};
    }
  }
  likeness.worst_psnr = likeness.psnr();
}

/// A camera of stills may mix codings, so each file is asked.
bool is_lossless(const Clip& clip, int64_t step) {
  if (clip.video() || clip.coding() == Coding::Raw) return !is_lossy(clip.coding());
  return !is_lossy(read_still_header(view_of(clip.still(step))).coding);
}

bool are_alike_but_for_bytes(const Clip& left, const Clip& right) {
  return !left.is_edited() && !right.is_edited() && left.shape() == right.shape() &&
         is_video(left.coding()) == is_video(right.coding()) &&
         (left.coding() == Coding::Raw) == (right.coding() == Coding::Raw) && left.depth_scale() == right.depth_scale();
}

/// Whether one is the other's packets, copied. The first pictures are compared too, since they show whether the two
/// streams' parameters mean the same.
bool have_same_packets(const Clip& left, const Clip& right) {
  if (!left.video() || !is_cleanly_cut(left) || !is_cleanly_cut(right)) return false;
  const auto packet = [](const Clip& clip, int64_t i) {
    return clip.video()->read_packet(clip.video()->packet_of(clip.source_frame(i)));
  };
  for (int64_t i = 0; i < left.size(); ++i) {
    if (!packet(left, i)->Equals(*packet(right, i))) return false;
  }
  return FrameReader().read(left, 0)->Equals(*FrameReader().read(right, 0));
}

}  // namespace

double CameraLikeness::psnr() const { return psnr_of(squared_error, values); }

void CameraLikeness::merge(const CameraLikeness& other) {
  squared_error += other.squared_error;
  values += other.values;
  if (other.worst_psnr < worst_psnr) worst_step = other.worst_step;
  worst_psnr = std::min(worst_psnr, other.worst_psnr);
  if (other.worst_block.share > worst_block.share) {
    worst_block = other.worst_block;
    worst_block_step = other.worst_block_step;
  }
  if (!lossless_change) lossless_change = other.lossless_change;
}

CameraLikeness compare_clips(const Clip& left, const Clip& right) {
  CameraLikeness likeness;
  if (left.size() == 0) return likeness;
  const bool is_comparable = are_alike_but_for_bytes(left, right);
  const bool is_copy = is_comparable && have_same_packets(left, right);
  FrameReader left_reader;
  FrameReader right_reader;
  for (int64_t step = 0; step < left.size(); ++step) {
    check_interrupt();
    const PictureShape shape = shape_of_frame(left, step);
    CameraLikeness one{
        .values = int64_t{shape.height} * shape.width * shape.channels, .worst_step = step, .worst_block_step = step};
    if (shape != shape_of_frame(right, step)) {
      one.worst_psnr = -std::numeric_limits<double>::infinity();
    } else if (!is_copy && !(is_comparable && !left.video() && left.still(step)->Equals(*right.still(step)))) {
      const Bytes ours = left_reader.read(left, step);
      const Bytes theirs = right_reader.read(right, step);
      if (shape.dtype == DType::UInt8 && shape.channels <= kMostChannels) {
        measure_errors(ours->data(), theirs->data(), shape, one);
        if (!one.is_identical() && is_lossless(left, step) && is_lossless(right, step)) one.lossless_change = step;
      } else if (!ours->Equals(*theirs)) {
        one.worst_psnr = -std::numeric_limits<double>::infinity();
      }
    }
    likeness.merge(one);
  }
  return likeness;
}

}  // namespace robospool
