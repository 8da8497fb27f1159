#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

namespace foveal::python {

namespace nb = nanobind;

/// Lets other Python threads run during its life.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { take_gil(); }

  /// Raises what a signal handler raises, as on Ctrl-C, or else does the work with the GIL. For the same thread only.
  template <class Work>
  void visit_python(const Work& work) {
    take_gil();
    const WithGilUntilEnd visit{*this};
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    work();
  }

  void check_signals() {
    visit_python([] {});
  }

 private:
  struct WithGilUntilEnd {
    ~WithGilUntilEnd() { outer.state_ = PyEval_SaveThread(); }
    WithoutGil& outer;
  };

  /// At exit, Python ends a daemon thread here by unwinding it, which a destructor would turn into an abort.
  void take_gil() noexcept {
    try {
      PyEval_RestoreThread(state_);
    } catch (abi::__forced_unwind&) {
      while (true) pause();
    }
  }

  PyThreadState* state_ = PyEval_SaveThread();
};

}  // namespace foveal::python
