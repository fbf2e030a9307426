# The compilers and libraries that build pipec, from conda-forge. See docs/installing.md.
name: pipec
channels:
  - conda-forge
dependencies:
  - cmake>=3.25
  - gxx_linux-64=14
  - ninja
  - pkg-config
  # The runtime.
  - fast_float
  - fmt
  - isa-l
  - libcurl
  - libhwy
  - libjpeg-turbo
  - libutf8proc
  - libwebp-base
  - nlohmann_json
  - pugixml
  - simdjson
  - tbb-devel
  - xxhash
  - zlib
  - zstd
  # The compiler.
  - cli11
  - lld=22
  - llvmdev=22
  - mlir=22
