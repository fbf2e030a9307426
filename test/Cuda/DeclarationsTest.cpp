// Compares the runtime's own declarations of the driver's API with cuda.h.

#include "Cuda/Driver.h"

#include <cuda.h>
#include <gtest/gtest.h>

#include <type_traits>

namespace pipec::runtime::cuda {
namespace {

/// The runtime's type for each of cuda.h. All the pairs are passed alike.
template <typename T>
struct Own : std::conditional<std::is_enum_v<T>, int, T> {};
template <typename T>
struct Own<T *> : std::add_pointer<typename Own<T>::type> {};
template <>
struct Own<CUdeviceptr> : std::type_identity<void *> {};
/// CUdeviceptr has no constant form.
template <>
struct Own<const void *> : std::type_identity<void *> {};
template <>
struct Own<CUctx_st> : std::type_identity<OpaqueContext> {};
template <>
struct Own<CUstream_st> : std::type_identity<OpaqueStream> {};
template <>
struct Own<CUevent_st> : std::type_identity<OpaqueEvent> {};
template <>
struct Own<CUmod_st> : std::type_identity<OpaqueModule> {};
template <>
struct Own<CUfunc_st> : std::type_identity<OpaqueFunction> {};
template <typename... Args>
struct Own<CUresult(Args...)> : std::type_identity<Call<typename Own<Args>::type...>> {};
template <typename... Args>
struct Own<Call<Args...>> : Own<CUresult(Args...)> {};

/// The symbol that a program which includes cuda.h would link to.
#define SYMBOL_OF(name) #name

TEST(Declarations, FunctionsHaveTheSymbolsAndParametersOfTheToolkit) {
#define COMPARE(name, cudaName, suffix, ...)                                                       \
  EXPECT_STREQ(#cudaName suffix, SYMBOL_OF(cudaName));                                             \
  EXPECT_TRUE((std::is_same_v<Own<decltype(Driver::name)>::type, Own<decltype(cudaName)>::type>))  \
      << #cudaName;
  PIPEC_CUDA_FUNCTIONS(COMPARE)
#undef COMPARE
}

TEST(Declarations, ConstantsHaveTheValuesOfTheToolkit) {
#define COMPARE(name, cudaName, value) EXPECT_EQ(name, (intptr_t)(cudaName)) << #cudaName;
  PIPEC_CUDA_CONSTANTS(COMPARE)
#undef COMPARE
}

} // namespace
} // namespace pipec::runtime::cuda
