// An option's values follow from its type name, which is a list of choices as in {a,b} or of
// patterns as in *.pipe,*.so, or else from its placeholder in the help, such as FILE or OUT.svg.

#include "Completion.h"

#include "pipec/Frontend/Outline.h"

#include <filesystem>
#include <fstream>

namespace pipec::cli {
namespace {

using CLI::detail::split;

bool isOption(const std::string &word) { return word.size() > 1 && word.front() == '-'; }

bool takesValue(const CLI::Option &option) { return option.get_items_expected_max() > 0; }

std::vector<std::string> getChoices(const CLI::Option &option) {
  std::string type = option.get_type_name();
  return type.starts_with('{') ? split(type.substr(1, type.size() - 2), ',')
                               : std::vector<std::string>();
}

/// The first line of the answer.
std::string describePaths(const CLI::Option &option) {
  std::string hint = option.get_type_name().starts_with('*') ? option.get_type_name()
                     : option.get_positional()               ? option.get_name()
                                                             : option.get_option_text();
  if (hint == "DIR" || hint == "DIRECTORY" || hint == "FOLDER")
    return "folders";
  if (hint.find('.') == std::string::npos)
    return hint == "FILE" || hint == "PATH" ? "files" : "none";
  std::string paths = "files";
  for (const std::string &pattern : split(hint, ','))
    paths += " " + pattern.substr(pattern.rfind('.') + 1);
  return paths;
}

class Completer {
public:
  explicit Completer(const CLI::App &app) : command(&app) {}

  /// Takes in a word before the one to complete.
  void read(const std::string &word) {
    if (const CLI::Option *option = std::exchange(awaitsValue, nullptr)) {
      if (option->check_lname("pipeline"))
        pipeline = word;
    } else if (size_t equals = word.find('='); isOption(word)) {
      const CLI::Option *named = command->get_option_no_throw(word.substr(0, equals));
      awaitsValue = named && takesValue(*named) ? named : nullptr;
      if (awaitsValue && equals != std::string::npos)
        read(word.substr(equals + 1));
    } else if (auto inner = command->get_subcommands(
                   [&](const CLI::App *other) { return other->check_name(word); });
               !inner.empty()) {
      command = inner.front();
    } else {
      positionals.push_back(word);
    }
  }

  std::string complete(const std::string &word) {
    prefix = word;
    if (size_t equals = word.find('='); !awaitsValue && isOption(word) && equals != word.npos) {
      read(word.substr(0, equals));
      prefix = word.substr(equals + 1);
    }
    if (awaitsValue)
      offerValues(*awaitsValue);
    else if (prefix.starts_with('-') || !offerPositionals())
      offerOptions();
    return paths + "\n" + word.substr(0, word.size() - prefix.size()) + "\n" + choices;
  }

private:
  void offer(const std::string &choice, const std::string &description = {}) {
    if (choice.starts_with(prefix))
      choices += choice + (description.empty() ? "" : "\t") + description + "\n";
  }

  void offerOptions() {
    for (const CLI::Option *option : command->get_options()) {
      if (option->get_group().empty())
        continue;
      for (const std::string &name : option->get_lnames())
        offer("--" + name, option->get_description());
      for (const std::string &letter : option->get_snames()) {
        // As in -O2.
        std::vector<std::string> values = getChoices(*option);
        for (const std::string &value : values.empty() ? std::vector<std::string>(1) : values)
          offer(("-" + letter).append(value), option->get_description());
      }
    }
  }

  /// Returns whether the command takes any more.
  bool offerPositionals() {
    std::vector<const CLI::App *> inner = command->get_subcommands(
        [&](const CLI::App *other) { return positionals.empty() && !other->get_group().empty(); });
    for (const CLI::App *other : inner)
      offer(other->get_name(), other->get_description());
    size_t given = positionals.size();
    for (const CLI::Option *option : command->get_options(&CLI::Option::get_positional)) {
      if (auto most = static_cast<size_t>(option->get_items_expected_max()); given >= most) {
        given -= most;
        continue;
      }
      offerValues(*option);
      return true;
    }
    return !inner.empty();
  }

  void offerValues(const CLI::Option &option) {
    paths = describePaths(option);
    for (const std::string &choice : getChoices(option))
      offer(choice);
    if (option.check_lname("pipeline"))
      for (const PipelineOutline &outline : readPipelines())
        offer(outline.name);
    if (option.check_lname("param"))
      offerParameters();
  }

  void offerParameters() {
    if (size_t equals = prefix.find('='); equals != std::string::npos) {
      prefix.erase(0, equals + 1);
      paths = "files";
      return;
    }
    std::set<std::string> names;
    for (const PipelineOutline &outline : readPipelines())
      if (pipeline.empty() || outline.name == pipeline)
        names.insert(outline.parameters.begin(), outline.parameters.end());
    for (const std::string &name : names)
      offer(name + "=");
  }

  std::vector<PipelineOutline> readPipelines() const {
    std::string path = positionals.empty() ? "" : positionals.front();
    if (const char *home = std::getenv("HOME"); home && path.starts_with("~/"))
      path.replace(0, 1, home);
    if (std::error_code ignored;
        !path.ends_with(".pipe") || !std::filesystem::is_regular_file(path, ignored))
      return {};
    std::ifstream file(path, std::ios::binary);
    return outlinePipelines({std::istreambuf_iterator<char>(file), {}});
  }

  const CLI::App *command;
  const CLI::Option *awaitsValue = nullptr;
  std::vector<std::string> positionals;
  std::string pipeline;
  std::string prefix;
  std::string paths = "none";
  std::string choices;
};

} // namespace

std::string listCompletions(const CLI::App &app, std::vector<std::string> words) {
  if (words.empty())
    words.emplace_back();
  if (words.size() == 2 && words.front() == "help")
    words.erase(words.begin());
  Completer completer(app);
  for (size_t index = 0; index + 1 < words.size(); ++index)
    completer.read(words[index]);
  return completer.complete(words.back());
}

} // namespace pipec::cli
