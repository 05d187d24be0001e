#include "cli/command.h"

#include <optional>

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "base/text.h"
#include "base/version.h"

namespace robospool::cli {

void Command::positional(const std::string& name, std::string& value, const std::string& help) {
  app_->add_option(name, value, help)->required()->type_name("");
}

void Command::positional(const std::string& name, std::vector<std::string>& values, const std::string& help) {
  app_->add_option(name, values, help)->required()->option_text(" ");
}

template <typename T>
void Command::option(const std::string& flags, const std::string& placeholder, T& value, const std::string& help) {
  app_->add_option(flags, value, help)->option_text(placeholder)->group(section_)->allow_extra_args(false);
}

template void Command::option(const std::string&, const std::string&, std::string&, const std::string&);
template void Command::option(const std::string&, const std::string&, std::vector<std::string>&, const std::string&);
template void Command::option(const std::string&, const std::string&, int&, const std::string&);
template void Command::option(const std::string&, const std::string&, int64_t&, const std::string&);
template void Command::option(const std::string&, const std::string&, double&, const std::string&);
template void Command::option(const std::string&, const std::string&, std::optional<int>&, const std::string&);
template void Command::option(const std::string&, const std::string&, std::optional<int64_t>&, const std::string&);
template void Command::option(const std::string&, const std::string&, std::optional<double>&, const std::string&);

void Command::required_option(const std::string& flags, const std::string& placeholder, std::string& value,
                              const std::string& help) {
  app_->add_option(flags, value, help)->option_text(placeholder)->group(section_)->required();
}

void Command::flag(const std::string& flags, bool& value, const std::string& help) {
  app_->add_flag(flags, value, help)->group(section_);
}

void Command::options(const OptionTable& table) {
  const auto add_text = [&](const Option& row, const std::function<void(const std::string&)>& read) {
    app_->add_option_function<std::string>(row.flag, read, row.help)->option_text(row.placeholder)->group(section_);
  };
  for (const Option& row : table) {
    const auto add = [&]<typename Variable>(const Variable& variable) {
      if constexpr (std::is_same_v<Variable, bool*>) {
        flag(row.flag, *variable, row.help);
      } else if constexpr (std::is_same_v<Variable, std::string*> || std::is_same_v<Variable, Option::Parsed>) {
        add_text(row, [row](const std::string& text) { row.assign(text); });
      } else if constexpr (std::is_same_v<Variable, Option::Structured>) {
        add_text(row,
                 [row](const std::string& text) { row.assign(Json::accept(text) ? parse_json(text) : Json(text)); });
      } else {
        option(row.flag, row.placeholder, *variable, row.help);
      }
    };
    std::visit(add, row.variable);
    if (!row.traits.refuses_empty) continue;
    app_->get_option(row.flag)->check([](const std::string& text) { return text.empty() ? "it cannot be empty" : ""; });
  }
}

Json Command::given(const OptionTable& table) const {
  Json values = Json::object();
  for (const Option& row : table) {
    if (app_->count(row.flag) > 0) values[row.keyword()] = row.value();
  }
  return values;
}

void Command::on_run(std::function<Status()> run) {
  app_->callback([status = status_, run = std::move(run)] { *status = run(); });
}

namespace {

/// For bash, and for zsh through its emulation of bash's. Anything but a command or a flag completes as a path.
std::string completion_script(const CLI::App& program) {
  std::string commands;
  std::string cases;
  for (const CLI::App* command : program.get_subcommands({})) {
    commands += command->get_name() + " ";
    cases += fmt::format("    {}) words='", command->get_name());
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& name : option->get_lnames()) cases += fmt::format("--{} ", name);
    }
    cases += "' ;;\n";
  }
  return fmt::format(R"sh([[ -z ${{ZSH_VERSION-}} ]] || {{ autoload -U bashcompinit && bashcompinit; }}
_robospool() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  if ((COMP_CWORD == 1)); then
    words='{}--help --version'
  elif [[ $word == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _robospool robospool
)sh",
                     commands, cases);
}

}  // namespace

Program::Program(const std::string& description) : app_(std::make_unique<CLI::App>(description, "robospool")) {
  app_->require_subcommand(0, 1);
  app_->set_version_flag("--version", "robospool " + std::string(version()));
  app_->get_formatter()->column_width(28);
  app_->failure_message([](const CLI::App*, const CLI::Error& error) {
    return "error: " + printable(error.what()) + "\n  --help lists the options, with examples.\n";
  });
}

Program::~Program() = default;

Command Program::add(const std::string& name, const std::string& summary, const std::vector<std::string>& examples) {
  std::string footer = "Examples:";
  for (const std::string& example : examples) footer += "\n  " + example;
  return {app_->add_subcommand(name, summary)->group("Commands")->footer(footer), &status_};
}

Status Program::run(int argc, char** argv) {
  add("completion", "Print the script that completes commands and flags in bash and zsh",
      {"source <(robospool completion)"})
      .on_run([&] {
        fputs(completion_script(*app_).c_str(), stdout);
        return Status::Done;
      });
  try {
    app_->parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app_->exit(error) == 0 ? Status::Done : Status::WrongUsage;
  }
  if (!app_->get_subcommands().empty()) return status_;
  fputs(app_->help().c_str(), stderr);
  return Status::WrongUsage;
}

}  // namespace robospool::cli
