# A CUDA LibTorch and all else but g++ that builds and runs loop's runtime, without loopc.
# docs/gpu.md has the commands.
name: loop-cuda
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Build. The compiler is the system's, since PyTorch's wheel loads the system's libstdc++.
  - cmake
  - ninja
  # Runtime
  - cli11=2.7
  - nlohmann_json=3.12
  - libiconv
  - miniz=3.1
  - pyyaml
  - jinja2
  - matplotlib-base
  # Parity and benchmarks
  - python=3.12
  - numpy
  - safetensors
  # PyTorch's own wheel, which is built for CUDA 13.0 and holds LibTorch, fmt and pybind11
  - pip
  - pip:
      - torch==2.11.0
