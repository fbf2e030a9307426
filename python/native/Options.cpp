// Checks the types of options. The runtime checks their values.

#include "Options.h"

#include "Arrays.h"
#include "pipec/Runtime/Error.h"

#include <limits>

namespace pipec::python {
namespace {

template <typename Number>
std::string describe() {
  using Limits = std::numeric_limits<Number>;
  if constexpr (std::is_same_v<Number, bool>)
    return "True or False";
  else if constexpr (std::is_floating_point_v<Number>)
    return "a number";
  else
    return "an integer from 0 to " + std::to_string(Limits::max());
}

template <typename Number, typename Target>
void read(const nb::dict &given, const char *name, Target &target) {
  nb::object value = given.get(name, nb::none());
  if (value.is_none())
    return;
  Number number = {};
  if (!nb::try_cast(value, number))
    throw Error(ErrorKind::Usage, std::string(name) + " must be " + describe<Number>() +
                                      ", but is " + nb::repr(value).c_str());
  target = number;
}

ScalarType findScalar(std::string_view name) {
  auto type = ScalarType::Bool;
  while (type != ScalarType::String && scalarName(type) != name)
    type = static_cast<ScalarType>(static_cast<int>(type) + 1);
  return type;
}

/// `to_parameter` in pipec/_values.py gives the forms.
Value toValue(nb::handle value) {
  if (nb::isinstance<nb::bool_>(value))
    return nb::cast<bool>(value);
  if (nb::isinstance<nb::int_>(value))
    return nb::cast<int64_t>(value);
  if (nb::isinstance<nb::float_>(value))
    return nb::cast<double>(value);
  if (nb::isinstance<nb::bytes>(value))
    return toString(value);
  if (nb::isinstance<nb::tuple>(value)) {
    nb::object scalar = value[0], array = value[1];
    ArrayView view(array);
    return Value::Borrowed{findScalar(nb::str(scalar).c_str()), view.shape, view.data,
                           share(array)};
  }
  Value::List items;
  for (nb::handle item : value)
    items.push_back(toValue(item));
  return items;
}

} // namespace

LoaderOptions readOptions(const nb::dict &params, const nb::dict &given) {
  LoaderOptions options;
  for (auto [name, value] : params)
    options.params.emplace(nb::str(name).c_str(), toValue(value));
  read<uint64_t>(given, "seed", options.seed);
  read<int>(given, "threads", options.threads);
  read<int64_t>(given, "memory", options.memory);
  read<int64_t>(given, "cache_memory", options.cacheMemory);
  read<int64_t>(given, "epochs", options.epochs);
  read<int>(given, "rank", options.rank);
  read<int>(given, "world", options.world);
  read<int>(given, "part", options.part);
  read<int>(given, "parts", options.parts);
  read<int>(given, "device", options.device);
  read<bool>(given, "require_device", options.requireDevice);
  read<int64_t>(given, "max_pixels", options.maxPixels);
  read<int64_t>(given, "max_record", options.maxRecordBytes);
  read<int64_t>(given, "max_line", options.maxLineBytes);
  read<int64_t>(given, "max_nesting", options.maxNesting);
  read<double>(given, "remote_timeout", options.remoteTimeout);
  read<double>(given, "stall_warning", options.stallWarning);
  read<double>(given, "stall_timeout", options.stallTimeout);
  read<double>(given, "close_timeout", options.closeTimeout);
  read<bool>(given, "profile", options.profile);
  uintptr_t stream = 0;
  read<uintptr_t>(given, "stream", stream);
  options.stream = reinterpret_cast<void *>(stream); // NOLINT(performance-no-int-to-ptr)
  return options;
}

} // namespace pipec::python
