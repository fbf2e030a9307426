# Looks for the CUDA Toolkit. The product never needs it: only some tests and one example do.

set(cuda_roots ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda)
find_path(PIPEC_CUDA_INCLUDE_DIR cuda.h HINTS ${cuda_roots} PATH_SUFFIXES include)
find_program(PIPEC_NVCC nvcc HINTS ${cuda_roots} PATH_SUFFIXES bin)
find_library(PIPEC_CUDART cudart_static HINTS ${cuda_roots} PATH_SUFFIXES lib64 lib)
