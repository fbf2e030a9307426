// The extension pipec._native. Its types are in pipec/_native.pyi.

#include "Arrays.h"
#include "Dlpack.h"
#include "Externs.h"
#include "Session.h"
#include "pipec/Runtime/Error.h"
#include "pipec/Runtime/Inspect.h"

#include <nanobind/stl/optional.h>

namespace pipec::python {
namespace {

const char *className(ErrorKind kind) {
  switch (kind) {
  case ErrorKind::Usage:
    return "UsageError";
  case ErrorKind::Cancelled:
    return "CancelledError";
  case ErrorKind::Memory:
    return "OutOfMemoryError";
  case ErrorKind::Device:
    return "DeviceError";
  case ErrorKind::Transport:
    return "TransportError";
  default:
    return "DataError";
  }
}

/// What a Python extern raised, or None.
nb::object findCause(const Error &error) {
  try {
    if (error.cause())
      std::rethrow_exception(error.cause());
  } catch (const ExternFailure &failure) {
    return nb::handle(failure.ticket.get()).attr("cause")();
  } catch (...) {
    return nb::none();
  }
  return nb::none();
}

void raise(const Error &error) {
  nb::object cause = findCause(error);
  nb::object type = nb::module_::import_("pipec._errors")
                        .attr(cause.is_none() ? className(error.kind()) : "ExternError");
  nb::object raised = type(decode(error.location().empty() ? error.message() : error.what()));
  raised.attr("location") = decode(error.location());
  if (!cause.is_none())
    raised.attr("__cause__") = cause;
  PyErr_SetObject(type.ptr(), raised.ptr());
}

void translate(const std::exception_ptr &thrown, void *) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error &error) {
    try {
      raise(error);
    } catch (nb::python_error &interruption) {
      interruption.restore();
    }
  }
}

nb::str toName(const std::string &name) { return decode(name, "surrogateescape"); }

template <typename Items, typename Convert>
nb::list toList(const Items &items, Convert convert) {
  nb::list list;
  for (const auto &item : items)
    list.append(convert(item));
  return list;
}

void bindArtifact(nb::module_ &module) {
  nb::class_<Artifact>(module, "Artifact")
      .def("__init__",
           [](Artifact *self, const nb::bytes &path) {
             new (self) Artifact(Artifact::load(toString(path)));
           })
      .def_prop_ro(
          "plan",
          [](const Artifact &self) { return nb::bytes(self.plan().data(), self.plan().size()); })
      .def_prop_ro("pipelines", [](const Artifact &self) {
        return toList(self.pipelines(),
                      [](const PipelineInfo &pipeline) { return toName(pipeline.name); });
      });
}

void bindStates(nb::module_ &module) {
  nb::class_<StatePosition>(module, "StatePosition")
      .def_ro("epoch", &StatePosition::epoch)
      .def_ro("dealt_before", &StatePosition::dealtBefore)
      .def_ro("outputs", &StatePosition::outputs)
      .def_ro("serves_any_rank", &StatePosition::servesAnyRank);
  module.def("inspect_state", [](const nb::bytes &state) { return inspectState(toString(state)); });
}

/// Python externs go on while a profile is drawn.
template <typename Read>
auto withoutGil(Read read) {
  Outside outside;
  return read();
}

void bindProfiler(nb::module_ &module) {
  nb::class_<Profiler>(module, "Profiler")
      .def("profile",
           [](const Profiler &self) {
             Profile profile = withoutGil([&] { return self.profile(); });
             return nb::make_tuple(decode(profile.json()), decode(profile.text()));
           })
      .def("timeline",
           [](const Profiler &self) { return decode(withoutGil([&] { return self.timeline(); })); })
      .def("trace",
           [](const Profiler &self) { return decode(withoutGil([&] { return self.trace(); })); });
}

void bindSession(nb::module_ &module) {
  nb::enum_<Form>(module, "Form")
      .value("ARRAY", Form::Array)
      .value("READ_ONLY_ARRAY", Form::ReadOnlyArray)
      .value("CAPSULE", Form::Capsule)
      .value("TENSOR", Form::Tensor)
      .value("READ_ONLY_TENSOR", Form::ReadOnlyTensor)
      .value("STRINGS", Form::Strings);

  nb::class_<Session>(module, "Session")
      .def(nb::init<const Artifact &, const nb::str &, const nb::dict &, const nb::dict &,
                    const nb::list &, const nb::list &>())
      .def("deliver_as", &Session::deliverAs)
      .def("start_pass", &Session::startPass)
      .def("advance", &Session::advance)
      .def("take_message", &Session::takeMessage)
      .def("set_epoch", &Session::setEpoch)
      .def("save_state", &Session::saveState)
      .def("load_state", &Session::loadState)
      .def("length", &Session::length)
      .def("stats", &Session::stats)
      .def("close", &Session::close, nb::arg("wait"))
      .def_ro("closed", &Session::isClosed)
      .def_ro("threads", &Session::threads)
      .def_ro("rank", &Session::rank)
      .def_ro("world", &Session::world)
      .def_ro("device", &Session::device)
      .def_prop_ro(
          "profiler", [](const Session &self) { return self.profiler; }, nb::rv_policy::move)
      .def_prop_ro("epoch", &Session::epoch)
      .def_prop_ro("pipeline", [](const Session &self) { return toName(self.info.name); })
      .def_prop_ro("classes", [](const Session &self) { return toList(self.classes, toName); })
      .def_prop_ro("exclusive",
                   [](const Session &self) {
                     return toList(self.info.fields,
                                   [](const FieldInfo &field) { return field.isExclusive; });
                   })
      .def_prop_ro("fields", [](const Session &self) {
        return toList(self.info.fields, [](const FieldInfo &field) {
          return nb::make_tuple(toName(field.name), toName(field.type));
        });
      });
}

} // namespace
} // namespace pipec::python

NB_MODULE(_native, module) {
  using namespace pipec::python;
  // Python does not promise to destroy what is alive when it exits.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("__version__") = PIPEC_VERSION;
  module.def("leave_interpreter", leaveInterpreter);
  bindArrays(module);
  bindTensor(module);
  bindArtifact(module);
  bindStates(module);
  bindProfiler(module);
  bindSession(module);
}
