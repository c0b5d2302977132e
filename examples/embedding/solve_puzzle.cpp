// Solves one Sudoku with a trained solver:
//
//   solve_puzzle sudoku.so RUN PUZZLE
//
// PUZZLE is 81 characters, row by row, with 0 or . for a blank.
#include <loop/Solver.h>

#include <ATen/ops/tensor.h>
#include <c10/core/GradMode.h>

#include <iostream>

int main(int argc, char **argv) {
  if (argc != 4) {
    std::cerr << "usage: solve_puzzle LIB WEIGHTS PUZZLE\n";
    return 1;
  }
  try {
    loop::Solver solver(argv[1]);
    solver.loadWeights(argv[2]);

    // A blank is token 1, and digit n is token n + 1.
    std::vector<int64_t> tokens;
    for (char cell : std::string_view(argv[3]))
      tokens.push_back(cell == '.' ? 1 : cell - '0' + 1);

    const c10::NoGradGuard noGradients;
    const loop::Result result = solver.solve({{"tokens", at::tensor(tokens).unsqueeze(0)}});
    const at::Tensor digits = result.readouts.at("logits")[0].argmax(-1).sub(1).clamp_min(0);
    for (int64_t cell = 0; cell < digits.size(0); ++cell)
      std::cout << digits[cell].item<int64_t>();
    std::cout << '\n'
              << solver.statuses()[result.status[0].item<int64_t>()] << " after "
              << result.iterations[0].item<int64_t>() << " iterations\n";
  } catch (const std::exception &error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
