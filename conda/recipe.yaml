# rattler-build build --recipe conda --channel conda-forge
package:
  name: looplang
  version: 0.2.0

source:
  path: ..

build:
  script:
    - >-
      cmake -S . -B build-conda -G Ninja $CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release
      -DCMAKE_CXX_FLAGS_RELEASE=-O2 -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_PREFIX_PATH="$PREFIX"
      -DPython_EXECUTABLE="$PYTHON" -DLOOP_TESTS=OFF
    - cmake --build build-conda --parallel "$CPU_COUNT"
    - cmake --install build-conda --strip

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - antlr 4.13.1.*
    - cmake
    - ninja
  host:
    # Compiler
    - antlr-cpp-runtime 4.13.1.*
    - libxml2-devel
    - lld 21.1.*
    - llvmdev 21.1.*
    - mlir 21.1.*
    - zlib
    - zstd
    # Runtime
    - cli11
    - fmt
    - libiconv
    - llvm-openmp # PyTorch's, which stands in for libgomp
    - miniz
    - nlohmann_json
    - pybind11
    - python
    - pytorch ${{ pytorch }}.* cpu*
  run:
    - ${{ pin_compatible('antlr-cpp-runtime', upper_bound='x.x.x') }}
    - ${{ pin_compatible('libllvm21', upper_bound='x.x') }}
    - ${{ pin_compatible('libmlir21', upper_bound='x.x') }}
    - ${{ pin_compatible('pytorch', upper_bound='x.x.x') }}
    - python
    - jinja2
    - matplotlib-base
    - pyyaml

tests:
  - python:
      imports: [looplang]
      pip_check: false
  - script:
      - loopc "$PREFIX/share/loop/examples/sudoku.loop"
      - loop info sudoku.so

about:
  summary: A language, compiler and PyTorch runtime for looped latent solvers
