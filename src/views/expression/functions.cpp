#include "views/expression/functions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include <fmt/ranges.h>

#include "base/limits.h"
#include "base/text.h"
#include "model/rotation.h"

namespace robospool::expression {
namespace {

constexpr double kPi = std::numbers::pi;

bool has_gaps(std::span<const Number> values) {
  return std::ranges::any_of(values, [](Number value) { return std::isnan(value); });
}

/// Of at least one number.
Number summarise(std::string_view name, const Numbers& all) {
  if (name == "first") return all.front();
  if (name == "last") return all.back();
  if (name == "min") return std::accumulate(all.begin(), all.end(), all[0], fminl);
  if (name == "max") return std::accumulate(all.begin(), all.end(), all[0], fmaxl);
  const Number sum = std::reduce(all.begin(), all.end());
  return name == "sum" ? sum : sum / static_cast<Number>(all.size());
}

Term numbers_of(const Node& call, Binder& binder) {
  Term all = binder.bind(call.operands[0]);
  if (all.texts) throw binder.mistake_at(call, "this takes numbers, not text");
  return all;
}

/// The first or the last row of a term that has one for each step.
Term end_row(const Term& all, bool is_first) {
  const auto numbers = [numbers = all.numbers, width = all.width(), is_first](Subject& subject) {
    const Numbers values = numbers(subject);
    if (values.empty()) return Numbers(width, kMissing);
    const auto row = is_first ? values.begin() : values.end() - width;
    return Numbers(row, row + width);
  };
  return {.numbers = numbers, .shape = all.shape, .dtype = all.dtype};
}

Term summary(const Node& call, Binder& binder) {
  const Term all = numbers_of(call, binder);
  if ((call.text == "first" || call.text == "last") && all.has_steps && all.shape && all.width() > 1)
    return end_row(all, call.text == "first");
  // A sum of floats and any mean are rounded as the numbers that they are compared with were.
  const bool is_rounded = !all.dtype || is_float(*all.dtype) || call.text == "mean";
  const auto numbers = [numbers = all.numbers, name = call.text, is_rounded](Subject& subject) {
    const Numbers values = numbers(subject);
    const Number value = values.empty() ? kMissing : summarise(name, values);
    return Numbers{is_rounded && std::abs(value) < 0x1p53 ? static_cast<double>(value) : value};
  };
  return {.numbers = numbers, .dtype = all.dtype};
}

Term any_or_all(const Node& call, Binder& binder) {
  return {.numbers = [numbers = numbers_of(call, binder).numbers, decisive = call.text == "any"](Subject& subject) {
    return Numbers{settled_by(decisive, numbers(subject))};
  }};
}

Term absolute(const Node& call, Binder& binder) {
  return by_elements(binder.bind_alike(call.operands), [](auto one) { return std::abs(one[0]); });
}

Term clipped(const Node& call, Binder& binder) {
  const std::vector<Term> operands = binder.bind_alike(call.operands);
  Term result = by_elements(operands, [](auto three) {
    return has_gaps(three) ? kMissing : std::min(std::max(three[0], three[1]), three[2]);
  });
  if (operands[0].width() != result.width()) return result;
  result.origins = [own = Term{.origins = operands[0].origins}](int64_t element) {
    ElementOrigin origin = own.origin(element);
    origin.is_scaled = true;
    return origin;
  };
  return result;
}

Term wrapped(const Node& call, Binder& binder) {
  return by_elements(binder.bind_alike(call.operands),
                     [](auto angle) -> Number { return std::remainder(static_cast<double>(angle[0]), 2 * kPi); });
}

Term norm(const Node& call, Binder& binder) {
  return by_rows({binder.bind_rows(call.operands[0])}, {}, [](auto rows, auto result) {
    const Number squares = std::inner_product(rows[0].begin(), rows[0].end(), rows[0].begin(), Number{0});
    result[0] = std::sqrt(static_cast<double>(squares));
  });
}

/// Changes the course of each element through the episode by itself. `change` is given at least one step.
Term along_steps(const Node& call, Binder& binder, std::function<void(Numbers&)> change) {
  const Term whole = binder.bind_rows(call.operands[0]);
  if (!whole.has_steps) throw binder.mistake_at(call, "this takes a value that each step has");
  const auto numbers = [numbers = whole.numbers, width = whole.width(), change = std::move(change)](Subject& subject) {
    Numbers values = numbers(subject);
    if (values.empty()) return values;
    Numbers course(values.size() / width);
    for (int64_t element = 0; element < width; ++element) {
      for (size_t step = 0; step < course.size(); ++step) course[step] = values[step * width + element];
      change(course);
      for (size_t step = 0; step < course.size(); ++step) values[step * width + element] = course[step];
    }
    return values;
  };
  return {.numbers = numbers, .shape = whole.shape, .has_steps = true, .dtype = whole.dtype};
}

Term neighbour(const Node& call, Binder& binder) {
  int64_t distance = 1;
  if (call.operands.size() > 1) {
    const Node& given = call.operands[1];
    if (given.kind != Node::Kind::Number || given.number != std::floor(given.number) || given.number < 0 ||
        given.number > limits::kEpisodeSteps) {
      throw binder.mistake_at(given, "expected a number of steps");
    }
    distance = static_cast<int64_t>(given.number);
  }
  return along_steps(call, binder, [shift = call.text == "next" ? distance : -distance](Numbers& course) {
    const Numbers before = course;
    const int64_t last = std::ssize(course) - 1;
    for (int64_t step = 0; step <= last; ++step) course[step] = before[std::clamp<int64_t>(step + shift, 0, last)];
  });
}

// The two scans of a gripper compare in float32, as the trainers do: a stored 0.1 exceeds 0.1 once it is widened.

Term held(const Node& call, Binder& binder) {
  return along_steps(call, binder, [](Numbers& course) {
    const auto is_command = [](Number value) { return std::abs(static_cast<float>(value)) > 0.1F; };
    const auto first = std::ranges::find_if(course, is_command);
    bool is_open = first == course.end() || *first > 0;
    for (Number& value : course) {
      if (is_command(value)) is_open = value < 0;
      value = is_open ? 1 : 0;
    }
  });
}

Term snapped(const Node& call, Binder& binder) {
  return along_steps(call, binder, [](Numbers& course) {
    Number reached = course.back();
    for (size_t step = course.size(); step-- > 0;) {
      if (static_cast<float>(course[step]) > 0.95F) reached = 1;
      if (static_cast<float>(course[step]) < 0.05F) reached = 0;
      course[step] = reached;
    }
  });
}

Rotation form_named(const Node& name, const Binder& binder) {
  try {
    const Rotation form = name.kind == Node::Kind::Text ? parse_role("delta:" + name.text).rotation : Rotation::None;
    if (form != Rotation::None) return form;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Usage) throw;
  }
  throw binder.mistake_at(
      name, "expected 'axis-angle', 'rpy', 'ypr', 'quaternion-xyzw', 'quaternion-wxyz', '6d' or 'matrix'");
}

Term rotation_in(const Node& node, Rotation form, Binder& binder) {
  Term term = binder.bind_rows(node);
  if (term.width() == width_of(form)) return term;
  throw binder.mistake_at(
      node, fmt::format("this has {}, and such a rotation has {}", counted(term.width(), "element"), width_of(form)));
}

/// The last operand's rotation in the form `to`. With two operands, the turn that leads from the first to the second.
Term rotated(std::vector<Term> operands, Rotation from, Rotation to) {
  return by_rows(std::move(operands), {width_of(to)}, [from, to](auto rows, auto result) {
    if (std::ranges::any_of(rows, has_gaps)) return void(std::ranges::fill(result, kMissing));
    std::array<double, 9> values{};
    const auto read = [&](std::span<const Number> row) {
      std::ranges::transform(row, values.begin(), [](Number value) { return static_cast<double>(value); });
      return read_rotation(from, values.data());
    };
    const Quaternion last = read(rows.back());
    write_rotation(to, rows.size() == 1 ? last : last * read(rows[0]).inverse(), values.data());
    std::copy_n(values.begin(), result.size(), result.begin());
  });
}

Term converted(const Node& call, Binder& binder) {
  const Rotation from = form_named(call.operands[1], binder);
  return rotated({rotation_in(call.operands[0], from, binder)}, from, form_named(call.operands[2], binder));
}

Term turn(const Node& call, Binder& binder) {
  const Rotation form = form_named(call.operands[2], binder);
  return rotated({rotation_in(call.operands[0], form, binder), rotation_in(call.operands[1], form, binder)}, form,
                 form);
}

/// As the Open X trainers compute it: the quaternion is not normalised, and the gimbal locks within 1e-6.
Term euler(const Node& call, Binder& binder) {
  return by_rows({rotation_in(call.operands[0], Rotation::QuaternionXyzw, binder)}, {3}, [](auto rows, auto angles) {
    const auto part = [&](size_t i) { return static_cast<double>(rows[0][i]); };
    const auto [x, y, z, w] = std::array{part(0), part(1), part(2), part(3)};
    const double m = std::clamp(2 * (x * z - w * y), -1.0, 1.0);
    const double sign = std::copysign(1.0, m);
    const bool is_locked = 1 - std::abs(m) < 1e-6;
    angles[0] = is_locked ? std::atan2(-sign * (x * y - w * z), -sign * (x * z + w * y))
                          : std::atan2(2 * (y * z + w * x), 1 - 2 * (x * x + y * y));
    angles[1] = is_locked ? -sign * kPi / 2 : -std::asin(m);
    angles[2] = is_locked ? 0 : std::atan2(2 * (x * y + w * z), 1 - 2 * (y * y + z * z));
  });
}

/// The UTF-8 of the code points before the first zero.
std::string spelled(std::span<const Number> points) {
  std::string text;
  for (const Number point : points) {
    if (point == 0) break;
    if (!(point > 0 && point <= 0x10FFFF) || point != std::floor(point) || (point >= 0xD800 && point < 0xE000)) {
      throw Error(ErrorKind::Unsupported, "text() takes Unicode code points, and {} is none",
                  static_cast<double>(point));
    }
    const auto code = static_cast<uint32_t>(point);
    const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    text += static_cast<char>((more == 0 ? 0 : 0xFF80U >> more) | code >> (6 * more));
    for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
  }
  return text;
}

Term text_of_points(const Node& call, Binder& binder) {
  const Term points = binder.bind_rows(call.operands[0]);
  const auto texts = [numbers = points.numbers, width = points.width(),
                      has_steps = points.has_steps](Subject& subject) {
    const Numbers all = numbers(subject);
    Texts rows(has_steps ? subject.length() : 1);
    for (size_t row = 0; row < rows.size(); ++row) rows[row] = spelled(std::span(all).subspan(row * width, width));
    return rows;
  };
  return {.texts = texts, .has_steps = points.has_steps};
}

struct Function {
  std::string_view name;
  /// As a mistake shows them.
  std::string_view parameters;
  size_t fewest;
  size_t most;
  Term (*bind)(const Node& call, Binder& binder);
};

constexpr auto kFunctions = std::to_array<Function>({
    {"first", "x", 1, 1, summary},
    {"last", "x", 1, 1, summary},
    {"min", "x", 1, 1, summary},
    {"max", "x", 1, 1, summary},
    {"sum", "x", 1, 1, summary},
    {"mean", "x", 1, 1, summary},
    {"any", "x", 1, 1, any_or_all},
    {"all", "x", 1, 1, any_or_all},
    {"abs", "x", 1, 1, absolute},
    {"clip", "x, low, high", 3, 3, clipped},
    {"wrap", "angle", 1, 1, wrapped},
    {"norm", "x", 1, 1, norm},
    {"next", "x, steps", 1, 2, neighbour},
    {"previous", "x, steps", 1, 2, neighbour},
    {"hold", "commands", 1, 1, held},
    {"snap", "openness", 1, 1, snapped},
    {"rotation", "x, 'from', 'to'", 3, 3, converted},
    {"turn", "start, end, 'form'", 3, 3, turn},
    {"euler", "quaternion", 1, 1, euler},
    {"text", "code_points", 1, 1, text_of_points},
});

}  // namespace

Term bind_call(const Node& call, Binder& binder) {
  const auto* function = std::ranges::find(kFunctions, call.text, &Function::name);
  if (function == kFunctions.end()) {
    std::vector<std::string_view> names;
    std::ranges::transform(kFunctions, std::back_inserter(names), &Function::name);
    throw binder.mistake_at(call, fmt::format("the functions are {}", fmt::join(names, ", ")));
  }
  if (call.operands.size() < function->fewest || call.operands.size() > function->most) {
    throw binder.mistake_at(call, fmt::format("this is called as {}({})", function->name, function->parameters));
  }
  return function->bind(call, binder);
}

}  // namespace robospool::expression
