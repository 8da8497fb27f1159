#include "bindings/bindings.h"

namespace foveal::python {
namespace {

void raise_as(const char* kind, const Error& error) {
  PyErr_SetObject(nb::module_::import_("foveal.errors").attr(kind).ptr(), readable(with_keywords(error.what())).ptr());
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const ContextError& error) {
    raise_as("ContextError", error);
  } catch (const InputError& error) {
    raise_as("InputError", error);
  } catch (const Error& error) {
    raise_as("Error", error);
  }
}

}  // namespace
}  // namespace foveal::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param): nanobind's signature.
  using namespace foveal::python;
  // A model that a daemon thread still holds at exit is no fault.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(translate_error);
  module.attr("version") = FOVEAL_VERSION;
  bind_engine(module);
  bind_network(module);
  bind_sampling(module);
}
