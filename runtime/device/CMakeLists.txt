# Cuda.cpp needs only CUDA's headers and libcudart. PyTorch's wheel brings them in NVIDIA's packages,
# less crt/, which is in Triton's. Otherwise they come from a toolkit.
set(cuda_places
  HINTS ${LibTorch_SITE}/nvidia/cu${LibTorch_CUDA} ${LibTorch_SITE}/nvidia/cuda_runtime
        ${LibTorch_SITE}/triton/backends/nvidia ${LibTorch_INCLUDE_DIR}/../targets/x86_64-linux
  PATHS ENV CUDA_HOME /usr/local/cuda
  PATH_SUFFIXES include lib lib64 targets/x86_64-linux/include targets/x86_64-linux/lib)
find_headers(cuda cuda_runtime_api.h ${cuda_places})
find_headers(cuda_crt crt/host_defines.h ${cuda_places})
if(LibTorch_CUDA)
  find_library(cudart_LIBRARY libcudart.so.${LibTorch_CUDA} ${cuda_places})
endif()

if(LibTorch_CUDA AND cudart_LIBRARY AND TARGET Loop::cuda AND TARGET Loop::cuda_crt)
  target_sources(LoopRuntime PRIVATE Cuda.cpp)
  target_link_libraries(LoopRuntime PRIVATE Loop::cuda Loop::cuda_crt ${cudart_LIBRARY}
    ${LibTorch_LIBRARY_DIR}/libtorch_cuda.so ${LibTorch_LIBRARY_DIR}/libc10_cuda.so)
  cmake_path(GET cudart_LIBRARY PARENT_PATH cudart_folder)
  set(CMAKE_INSTALL_RPATH ${CMAKE_INSTALL_RPATH} ${cudart_folder} PARENT_SCOPE)
  return()
endif()

target_sources(LoopRuntime PRIVATE NoCuda.cpp)
if(LibTorch_CUDA)
  message(WARNING "GPUs are left out: CUDA ${LibTorch_CUDA}'s headers or libcudart are missing")
elseif(LOOP_TESTS)
  # Nothing can link it, but the compiler and the linter still check it against the real headers.
  add_library(LoopCudaCheck OBJECT Cuda.cpp)
  target_link_libraries(LoopCudaCheck PRIVATE LibTorch::LibTorch Loop::cuda Loop::fmt)
  target_compile_definitions(LoopCudaCheck PRIVATE C10_CUDA_NO_CMAKE_CONFIGURE_FILE)
endif()
