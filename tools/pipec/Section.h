// Typed options on top of CLI11.

#ifndef PIPEC_TOOLS_SECTION_H
#define PIPEC_TOOLS_SECTION_H

#include "pipec/Cli/Units.h"
#include "pipec/Cli/WrongCall.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <limits>

namespace pipec::cli {

constexpr uint64_t kMaxCount = std::numeric_limits<int64_t>::max();

/// Adds options to one section of a command's help. A section with no heading is hidden.
class Section {
public:
  Section(CLI::App &command, std::string heading) : command(command), heading(std::move(heading)) {}

  void flag(const std::string &name, bool &target, const std::string &help) {
    command.add_flag(name, target, help)->group(heading);
  }

  /// `store` gets each occurrence, in order, so a later one overrides an earlier one.
  CLI::Option *text(const std::string &name, const std::string &placeholder,
                    const std::string &help,
                    const std::function<void(const std::string &)> &store) {
    CLI::callback_t storeAll = [store](const CLI::results_t &values) {
      std::ranges::for_each(values, store);
      return true;
    };
    return command.add_option(name, storeAll, help)
        ->take_all()
        ->option_text(placeholder)
        ->group(heading);
  }

  /// The same, where the values are known, so that a shell can complete them.
  template <typename Spellings>
  CLI::Option *oneOf(const std::string &name, const std::string &placeholder,
                     const Spellings &spellings, const std::string &help,
                     const std::function<void(const std::string &)> &store) {
    auto checkAndStore = [=](const std::string &value) {
      if (std::ranges::find(spellings, value) == std::end(spellings))
        wrongCall("{} needs one of {}, but got '{}'", name, fmt::join(spellings, ", "), value);
      store(value);
    };
    return text(name, placeholder, help, checkAndStore)
        ->type_name(fmt::format("{{{}}}", fmt::join(spellings, ",")));
  }

  template <typename Target>
  void count(const std::string &name, Target &target, uint64_t minimum, uint64_t maximum,
             const std::string &help) {
    text(name, "N", help, [=, &target](const std::string &value) {
      target = parseCount(name, value, minimum, maximum);
    });
  }

  template <typename Target>
  void size(const std::string &name, Target &target, const std::string &help) {
    text(name, "SIZE", help,
         [=, &target](const std::string &value) { target = parseSize(name, value); });
  }

  void seconds(const std::string &name, double &target, const std::string &help) {
    text(name, "TIME", help, [=, &target](const std::string &value) {
      target = std::chrono::duration<double>(parseDuration(name, value)).count();
    });
  }

  template <typename Target, typename Choice>
  CLI::Option *choice(const std::string &name, const std::string &placeholder, Target &target,
                      const std::vector<std::pair<std::string, Choice>> &choices,
                      const std::string &help) {
    std::vector<std::string> spellings;
    spellings.reserve(choices.size());
    for (const auto &[spelling, meaning] : choices)
      spellings.push_back(spelling);
    return oneOf(name, placeholder, spellings, help, [=, &target](const std::string &value) {
      target = choices[std::ranges::find(spellings, value) - spellings.begin()].second;
    });
  }

private:
  CLI::App &command;
  std::string heading;
};

} // namespace pipec::cli

#endif // PIPEC_TOOLS_SECTION_H
