#pragma once

#include "base/budget.h"
#include "jobs/check.h"
#include "jobs/diff.h"
#include "jobs/read_options.h"
#include "jobs/repair.h"
#include "jobs/stats.h"
#include "jobs/write/write_options.h"
#include "loader/options.h"
#include "loader/statistics/export.h"
#include "views/view_options.h"

namespace robospool::python {

/// Which options each Python function takes. The bindings read a call's keywords with these tables, and
/// tools/write_keywords.cpp declares the same keywords to Python, so the two cannot differ.
struct Keywords {
  OptionTable of_reading() { return options_of(reading); }
  OptionTable of_open() { return of_reading() + options_of(view); }
  OptionTable of_inspect() { return of_reading() + source_recipe_option(reading); }
  OptionTable of_check() { return options_of(check) + of_inspect(); }
  OptionTable of_repair() {
    return repair_options(repair, reading) + output_options(writing) + options_of(writing.coding) + of_inspect();
  }
  OptionTable of_convert() { return options_of(writing) + of_open(); }
  OptionTable of_diff() { return options_of(diff) + of_reading(); }
  OptionTable of_stats() { return options_of(stats) + of_open(); }
  OptionTable of_export() { return options_of(exported) + of_stats(); }
  OptionTable of_loader() { return options_of(loading); }

  using Table = OptionTable (Keywords::*)();

  ReadOptions reading;
  ViewOptions view;
  WriteOptions writing;
  CheckOptions check;
  RepairOptions repair;
  DiffOptions diff;
  StatsOptions stats;
  ExportOptions exported;
  LoaderOptions loading;
  /// The call's `memory`, in the process's budget while it runs.
  Budget::Entry grant;
};

}  // namespace robospool::python
