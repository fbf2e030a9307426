// Carries flat arguments and results between a callback and its adapter.

#include "Externs.h"

#include "Arrays.h"

#include <bit>

namespace pipec::python {
namespace {

thread_local const void *currentOwner = nullptr;

struct Definition {
  Reference weakAdapter;
  const void *owner;
};

struct Instance {
  const Definition &definition;
  int64_t number;
};

template <typename Number>
nb::object readNumber(const void *data) {
  return nb::cast(*static_cast<const Number *>(data));
}

/// An argument lasts only for the call, and Python might keep it, so it is copied.
nb::object toObject(const PipecTensor &argument) {
  Tensor value(static_cast<ScalarType>(argument.type),
               {argument.shape, static_cast<size_t>(argument.rank)}, argument.data);
  if (value.type() == ScalarType::String)
    return copyStrings(value);
  if (value.rank() > 0 || value.type() == ScalarType::BF16)
    return copyToArray(value);
  switch (value.type()) {
  case ScalarType::I64:
    return readNumber<int64_t>(value.data());
  case ScalarType::I32:
    return readNumber<int32_t>(value.data());
  case ScalarType::F32:
    return readNumber<float>(value.data());
  default:
    return copyToArray(value).attr("item")();
  }
}

PipecBytes viewBytes(PyObject *bytes) {
  return {PyBytes_AS_STRING(bytes), PyBytes_GET_SIZE(bytes)};
}

/// The adapter has converted `value` to the scalar type. The runtime checks the shape.
void addResult(PipecExternCall *call, PipecType type, nb::handle value) {
  if (PyBytes_Check(value.ptr())) {
    PipecBytes bytes = viewBytes(value.ptr());
    pipecAddScalar(call, type, &bytes);
  } else if (PyLong_Check(value.ptr())) {
    static_assert(std::endian::native == std::endian::little);
    auto integer = nb::cast<int64_t>(value);
    pipecAddScalar(call, type, &integer);
  } else if (PyFloat_Check(value.ptr())) {
    auto real = nb::cast<double>(value);
    auto single = static_cast<float>(real);
    pipecAddScalar(call, type, type == PIPEC_F32 ? static_cast<void *>(&single) : &real);
  } else {
    ArrayView array(value);
    PipecTensor tensor{type, static_cast<int32_t>(array.shape.size()), array.shape.data(),
                       array.data};
    std::vector<PipecBytes> strings;
    if (type == PIPEC_STRING) {
      size_t count = Tensor(ScalarType::String, array.shape, nullptr).size();
      for (PyObject *item : std::span(static_cast<PyObject **>(array.data), count))
        strings.push_back(viewBytes(item));
      tensor.data = strings.data();
    }
    call->addResult(call, &tensor);
  }
}

void addResults(PipecExternCall *call, nb::handle results) {
  for (int64_t index = 0; index < call->resultCount; ++index)
    addResult(call, static_cast<PipecType>(call->resultTypes[index].type), results[index]);
}

nb::object callMethod(nb::handle adapter, const char *method,
                      const std::vector<nb::object> &values) {
  std::vector<PyObject *> arguments;
  arguments.reserve(values.size());
  for (const nb::object &value : values)
    arguments.push_back(value.ptr());
  return call(adapter.attr(method), arguments);
}

std::vector<nb::object> argumentsOf(const PipecExternCall *call) {
  std::vector<nb::object> values;
  for (const PipecTensor &argument : std::span(call->arguments, call->argumentCount))
    values.push_back(toObject(argument));
  return values;
}

/// Runs `body` with the GIL and the adapter, unless the interpreter or the loader has gone.
template <typename Body>
PipecStatus withAdapter(const Definition &definition, Body body) {
  Inside inside;
  if (!inside)
    return PIPEC_FAILED;
  releaseDropped();
  struct Calling {
    const void *outer;
    ~Calling() { currentOwner = outer; }
  } calling{std::exchange(currentOwner, definition.owner)};
  nb::object adapter = call(definition.weakAdapter.get(), {});
  if (adapter.is_none())
    return PIPEC_FAILED;
  try {
    return body(adapter);
  } catch (const nb::python_error &error) {
    nb::object ticket = callMethod(adapter, "keep", {nb::borrow(error.value())});
    std::string message = toString(ticket.attr("message"));
    throw ExternFailure(message, share(std::move(ticket)));
  }
}

PipecStatus callFunction(void *user, PipecExternCall *call) {
  return withAdapter(*static_cast<Definition *>(user), [&](nb::handle adapter) {
    addResults(call, callMethod(adapter, "call", argumentsOf(call)));
    return PIPEC_OK;
  });
}

PipecStatus openSource(void *user, PipecExternCall *call, void **instance) {
  const auto &definition = *static_cast<Definition *>(user);
  return withAdapter(definition, [&](nb::handle adapter) {
    auto number = nb::cast<int64_t>(callMethod(adapter, "open", argumentsOf(call)));
    *instance = new Instance{definition, number};
    return PIPEC_OK;
  });
}

PipecStatus readNext(void *opened, PipecExternCall *call) {
  const auto &instance = *static_cast<Instance *>(opened);
  return withAdapter(instance.definition, [&](nb::handle adapter) {
    nb::object results = callMethod(adapter, "next", {nb::int_(instance.number)});
    if (results.is_none())
      return PIPEC_END;
    addResults(call, results);
    return PIPEC_OK;
  });
}

PipecStatus readLength(void *opened, PipecExternCall *, int64_t *length) {
  const auto &instance = *static_cast<Instance *>(opened);
  return withAdapter(instance.definition, [&](nb::handle adapter) {
    *length = nb::cast<int64_t>(callMethod(adapter, "length", {nb::int_(instance.number)}));
    return PIPEC_OK;
  });
}

PipecStatus readAt(void *opened, PipecExternCall *call, int64_t index) {
  const auto &instance = *static_cast<Instance *>(opened);
  return withAdapter(instance.definition, [&](nb::handle adapter) {
    addResults(call, callMethod(adapter, "get", {nb::int_(instance.number), nb::int_(index)}));
    return PIPEC_OK;
  });
}

void closeSource(void *opened) {
  std::unique_ptr<Instance> instance(static_cast<Instance *>(opened));
  withAdapter(instance->definition, [&](nb::handle adapter) {
    callMethod(adapter, "close", {nb::int_(instance->number)});
    return PIPEC_OK;
  });
}

} // namespace

void define(Externs &externs, nb::handle adapter, const void *owner) {
  nb::str name(adapter.attr("name")), kindObject(adapter.attr("kind"));
  std::string_view kind = kindObject.c_str();
  PipecExtern definition = {.name = name.c_str(), .flags = PIPEC_SHARED_LOCK};
  if (kind == "function") {
    definition.function = callFunction;
  } else {
    definition.open = openSource;
    definition.close = closeSource;
  }
  if (kind == "stream")
    definition.next = readNext;
  if (kind.ends_with("table")) {
    definition.length = readLength;
    definition.get = readAt;
    definition.flags |= kind == "table" ? 0 : PIPEC_CONCURRENT_GET;
  }
  definition.user = new Definition{share(nb::weakref(adapter)), owner};
  definition.release = [](void *user) { delete static_cast<Definition *>(user); };
  externs.add(definition);
}

const void *callingOwner() { return currentOwner; }

} // namespace pipec::python
