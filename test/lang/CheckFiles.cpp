// The front end alone, for the fuzzer: checks each file that standard input names, and prints
// `accepted` or `refused` for it. It aborts if a promise of Frontend.h or Program.h is broken.
#include "lang/Frontend.h"
#include "lang/Print.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <sstream>

using namespace loop::lang;

namespace {

void expect(bool holds, const char *promise) {
  if (holds)
    return;
  std::cerr << "broken: " << promise << '\n';
  std::abort();
}

void verify(const Routine &routine) {
  for (NodeId id = 0; id < std::ssize(routine.nodes); ++id) {
    const Node &node = routine.nodes[id];
    expect(std::ranges::all_of(node.shape, [](int64_t size) { return size > 0; }),
           "no tensor is empty");
    for (NodeId operand : node.operands) {
      expect(operand < id, "operands come earlier");
      expect(node.place != Place::AfterLoop || routine.nodes[operand].place != Place::InLoop,
             "nothing after the loop reads from inside it");
    }
  }
  for (const State &state : routine.states) {
    const Node &initial = routine.nodes[state.initial], &next = routine.nodes[state.next];
    expect(initial.place == Place::BeforeLoop, "a state starts before the loop");
    expect(next.place != Place::AfterLoop, "a state does not change after the loop");
    expect(initial.shape == next.shape, "a state keeps its shape");
  }
}

} // namespace

int main() {
  for (std::string path; std::getline(std::cin, path);) {
    std::ostringstream messages, listing;
    std::optional<Program> program = check({path, "", {}}, messages);
    expect(program || messages.view().find("error: ") != std::string_view::npos,
           "a refusal gives a reason");
    if (program) {
      for (const Routine *routine :
           {&program->initialize, &program->settings, &program->solve, &program->trace})
        verify(*routine);
      if (program->train)
        verify(*program->train);
      print(*program, listing);
    }
    std::cout << (program ? "accepted" : "refused") << '\n' << std::flush;
  }
}
