# A CUDA LibTorch and all else but g++ that builds and runs loop's runtime, without loopc.
# docs/gpu.md has the commands.
#
# PyTorch's wheel loads the system's libstdc++, which may be too old for anything that conda's
# compiler built. So the compiler is the system's, and Python's packages are wheels too.
name: loop-cuda
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cmake
  - ninja
  - cli11=2.7
  - nlohmann_json=3.12
  - libiconv
  - miniz=3.1
  - python=3.12
  - pip
  - pip:
      # Built for CUDA 13.0, and holds LibTorch, fmt and pybind11
      - torch==2.11.0
      - jinja2
      - matplotlib
      - numpy
      - pyyaml
      - safetensors
