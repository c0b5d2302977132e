# Everything that builds, tests and benchmarks loop. `./dev` creates it on first use.
name: loop
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Build
  - cxx-compiler=2.0.0
  - cmake=4.4
  - ninja
  - ccache
  # Compiler
  - mlir=21.1.8
  - llvmdev=21.1.8
  - lld=21.1.8
  - antlr=4.13.1
  - antlr-cpp-runtime=4.13.1
  - zlib
  - libxml2-devel
  # ptxas, with which the tests assemble the generated PTX
  - cuda-version=13.0
  - cuda-nvcc-tools
  # The headers that the CUDA executor is compiled against
  - cuda-cudart-dev_linux-64
  - cuda-crt-dev_linux-64
  # Runtime
  - pytorch=2.13.0=cpu_mkl*
  - cli11=2.7
  - nlohmann_json=3.12
  - fmt
  - libiconv
  - miniz=3.1
  - pyyaml
  - jinja2
  - matplotlib-base
  - pybind11
  # Tests, benchmarks and lint
  - python=3.12
  - numpy
  - safetensors
  - pytest
  - pytest-xdist
  - gtest
  - lit=22.1.1
  - llvm-tools=21.1.8
  - ruff=0.16
  - mypy=1.20
