#include "cli/command.h"

#include <algorithm>
#include <optional>

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

#include "base/error.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/suggestions.h"

namespace robospool::cli {
namespace {

/// Whether the option's values add up when it is given again, as lists of episodes and conditions do.
bool adds_up(const Option& row) {
  return std::holds_alternative<std::string*>(row.variable) && (row.placeholder == "LIST" || row.placeholder == "EXPR");
}

std::string added_up(const Option& row, std::vector<std::string> texts) {
  if (row.placeholder == "EXPR") return texts.size() == 1 ? texts[0] : fmt::format("({})", fmt::join(texts, ") and ("));
  std::erase_if(texts, [](const std::string& text) { return text.empty() || text == "[]"; });
  return fmt::to_string(fmt::join(texts, ","));
}

}  // namespace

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
    if (adds_up(row)) {
      const auto read = [row](const std::vector<std::string>& texts) { row.assign(added_up(row, texts)); };
      app_->add_option_function<std::vector<std::string>>(row.flag, read, row.help + " (may repeat)")
          ->option_text(row.placeholder)
          ->group(section_)
          ->allow_extra_args(false);
    } else {
      std::visit(add, row.variable);
    }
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

std::vector<std::string> flags_of(const CLI::App& command) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  return flags;
}

/// For bash, and for zsh through its emulation of bash's. Anything but a command or a flag completes as a path.
std::string completion_script(const CLI::App& program) {
  std::string commands;
  std::string cases;
  for (const CLI::App* command : program.get_subcommands({})) {
    commands += command->get_name() + " ";
    cases += fmt::format("    {}) words='", command->get_name());
    for (const std::string& flag : flags_of(*command)) cases += flag + " ";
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

/// The arguments, where a list such as [3, 7] that the shell has split at its spaces is one again.
std::vector<std::string> with_lists_joined(int argc, char** argv) {
  std::vector<std::string> words;
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    const size_t open = words.empty() ? std::string::npos : words.back().rfind('[');
    const bool is_open = open != std::string::npos && words.back().ends_with(',') &&
                         words.back().find_first_not_of("0123456789-:,", open + 1) == std::string::npos;
    if (is_open && word.find_first_not_of("0123456789-:,]") == std::string::npos) {
      words.back() += word;
    } else {
      words.push_back(word);
    }
  }
  return words;
}

/// Throws Usage for the first command or flag that does not exist. CLI11 would first miss what it was meant to give.
void refuse_unknown_words(const CLI::App& program, const std::vector<std::string>& words) {
  const std::vector<const CLI::App*> commands = program.get_subcommands({});
  std::vector<std::string> names(commands.size());
  std::ranges::transform(commands, names.begin(), &CLI::App::get_name);
  if (words.empty() || words.front().starts_with('-')) return;
  const auto named = std::ranges::find(names, words.front());
  if (named == names.end()) {
    const std::string suggestion = suggest_command(words.front(), names);
    throw Error(ErrorKind::Usage, "there is no command '{}'", words.front())
        .advise(suggestion.empty() ? fmt::format("The commands are: {}", fmt::join(names, ", ")) : suggestion);
  }
  const CLI::App& command = *commands[named - names.begin()];
  for (size_t i = 1; i < words.size() && words[i] != "--"; ++i) {
    const std::string flag = words[i].substr(0, words[i].find('='));
    if (!flag.starts_with('-') || flag.find_first_not_of("-0123456789:,.") == std::string::npos) continue;
    if (const CLI::Option* option = command.get_option_no_throw(flag.starts_with("--") ? flag : flag.substr(0, 2))) {
      if (option->get_items_expected_min() > 0 && flag == words[i] && (flag.starts_with("--") || flag.size() == 2)) ++i;
      continue;
    }
    std::vector<std::string> owners;
    for (const CLI::App* other : commands) {
      if (other->get_option_no_throw(flag) != nullptr) owners.push_back(other->get_name());
    }
    const std::string suggestion = owners.empty() ? suggest_flag(flag, flags_of(command))
                                                  : fmt::format("It belongs to {}.", fmt::join(owners, ", "));
    throw Error(ErrorKind::Usage, "{} has no option {}", *named, flag)
        .advise(suggestion + (suggestion.empty() ? "" : " ") + "--help lists the options, with examples.");
  }
}

}  // namespace

Program::Program(const std::string& description, const std::string& footer)
    : app_(std::make_unique<CLI::App>(description, "robospool")) {
  app_->footer(footer);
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
  const std::vector<std::string> words = with_lists_joined(argc, argv);
  try {
    app_->parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) refuse_unknown_words(*app_, words);
    return app_->exit(error) == 0 ? Status::Done : Status::WrongUsage;
  }
  if (!app_->get_subcommands().empty()) return status_;
  fputs(app_->help().c_str(), stderr);
  return Status::WrongUsage;
}

}  // namespace robospool::cli
