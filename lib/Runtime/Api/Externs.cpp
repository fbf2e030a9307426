// Keeps definitions by name, and loads them from plugins.

#include "pipec/Runtime/Externs.h"

#include "Core/Messages.h"

#include <dlfcn.h>

#include <map>

namespace pipec {

using namespace runtime;

namespace {

/// Owns its strings and its user's data.
class Definition : public PipecExtern {
public:
  explicit Definition(const PipecExtern &given)
      : PipecExtern(given), ownName(name ? name : ""), ownParameters(parameters ? parameters : "") {
    name = ownName.c_str();
    if (parameters)
      parameters = ownParameters.c_str();
  }
  Definition(const Definition &) = delete;
  ~Definition() {
    if (release)
      release(user);
  }

  void check() const {
    if (ownName.empty())
      throw usageError("the definition of an extern has no name");
    bool isFunction = function && !open && !next && !length && !get;
    bool isSource = !function && open && (next ? !length && !get : length && get);
    if (!isFunction && !isSource)
      throw usageError("the definition of '{}' must set either 'function', or 'open' and 'next', "
                       "or 'open', 'length' and 'get'",
                       name);
    if (flags & ~int64_t{PIPEC_CONCURRENT_GET | PIPEC_SHARED_LOCK})
      throw usageError("the definition of '{}' has the unknown flags {:#x}", name, flags);
  }

private:
  std::string ownName, ownParameters;
};

const PipecPlugin &openPlugin(const std::string &path) {
  // With no slash, dlopen would search the system's folders.
  std::string file = path.find('/') == std::string::npos ? "./" + path : path;
  // It is never unloaded, since an exception that it threw may outlive every loader.
  void *library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    std::string_view reason = dlerror(); // NOLINT(concurrency-mt-unsafe): per thread in glibc.
    if (reason.starts_with(file + ": "))
      reason.remove_prefix(file.size() + 2);
    throw usageError("{}", reason);
  }
  auto *entry = reinterpret_cast<decltype(&pipec_plugin)>(dlsym(library, PIPEC_PLUGIN_SYMBOL));
  if (!entry)
    throw usageError("it does not export '{}'; define that with PIPEC_DEFINE_PLUGIN",
                     PIPEC_PLUGIN_SYMBOL);
  const PipecPlugin *plugin = entry();
  if (!plugin)
    throw usageError("its '{}' gave null", PIPEC_PLUGIN_SYMBOL);
  if (plugin->version != PIPEC_CALLBACKS_VERSION)
    throw usageError("it was built for version {} of pipec/Callbacks.h, and this runtime has "
                     "version {}; build it again",
                     plugin->version, PIPEC_CALLBACKS_VERSION);
  return *plugin;
}

} // namespace

struct Externs::Table {
  std::map<std::string, std::shared_ptr<const Definition>> definitions;

  static std::shared_ptr<const Table> extend(const Table *old, std::span<const PipecExtern> more) {
    std::vector<std::shared_ptr<const Definition>> owned;
    for (const PipecExtern &definition : more)
      owned.push_back(std::make_shared<Definition>(definition));
    auto table = std::make_shared<Table>(old ? *old : Table());
    for (const auto &definition : owned) {
      definition->check();
      if (!table->definitions.emplace(definition->name, definition).second)
        throw usageError("the extern '{}' is defined twice", definition->name);
    }
    return table;
  }
};

Externs &Externs::add(const PipecExtern &definition) {
  table = Table::extend(table.get(), {&definition, 1});
  return *this;
}

Externs &Externs::loadPlugin(const std::string &path) {
  try {
    const PipecPlugin &plugin = openPlugin(path);
    size_t count = plugin.externs ? std::max<int64_t>(plugin.externCount, 0) : 0;
    table = Table::extend(table.get(), {plugin.externs, count});
  } catch (...) {
    throw usageError("cannot load the plugin '{}': {}", path, currentError().message());
  }
  return *this;
}

std::vector<std::string> Externs::names() const {
  std::vector<std::string> all;
  if (table)
    for (const auto &[name, definition] : table->definitions)
      all.push_back(name);
  return all;
}

std::shared_ptr<const PipecExtern> Externs::find(const std::string &name) const {
  return table && table->definitions.contains(name) ? table->definitions.at(name) : nullptr;
}

} // namespace pipec
