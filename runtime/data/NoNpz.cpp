// Takes the place of Npz.cpp where miniz is not installed.
#include "runtime/data/Npy.h"
#include "runtime/support/Error.h"

namespace loop::data {

NamedArrays indexNpz(const SharedBytes &, const std::string &name) {
  runtime::fail("{}: this runtime was built without miniz, which reads .npz files; unzip the file "
                "and name its folder, or install miniz and then loop again",
                name);
}

} // namespace loop::data
