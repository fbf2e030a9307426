// The C++ interface of libpipec_rt. docs/runtime.md describes it.
//
//   pipec::Loader loader(pipec::Artifact::load("train.so"), {.params = {{"root", "photos"}}});
//   for (int epoch = 0; epoch < 90; ++epoch)
//     for (const pipec::Batch &batch : loader)
//       step(batch["image"].values<float>(), batch["label"].values<int64_t>());

#ifndef PIPEC_RUNTIME_H
#define PIPEC_RUNTIME_H

#include "pipec/Runtime/Artifact.h"
#include "pipec/Runtime/Batch.h"
#include "pipec/Runtime/Error.h"
#include "pipec/Runtime/Externs.h"
#include "pipec/Runtime/Loader.h"
#include "pipec/Runtime/Profile.h"
#include "pipec/Runtime/Tensor.h"
#include "pipec/Runtime/Value.h"

#endif // PIPEC_RUNTIME_H
