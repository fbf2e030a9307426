// The elementary functions, written out in exactly rounded arithmetic. So they fold, vectorise and
// give the same bits on every machine. Those bits are released behaviour.

#ifndef PIPEC_FRONTEND_SEMANTICS_ELEMENTARY_H
#define PIPEC_FRONTEND_SEMANTICS_ELEMENTARY_H

#include "Semantics/Emitter.h"

namespace pipec::frontend {

// Each takes and gives scalars of one type, f32 or f64.
Term buildExp(Emitter &e, Term x);
Term buildTanh(Emitter &e, Term x);
Term buildLog(Emitter &e, Term x);
Term buildLog1p(Emitter &e, Term x);
Term buildPower(Emitter &e, Term base, Term exponent);
Term buildSin(Emitter &e, Term x);
Term buildCos(Emitter &e, Term x);
/// cos(2 pi `turns`), for `turns` from 0 to 1.
Term buildCosOfTurns(Emitter &e, Term turns);

/// The type in which a function of this float type is computed.
inline Type getWorkingType(Emitter &e, Type type) {
  return type.isF64() ? type : e.builder.getF32Type();
}

} // namespace pipec::frontend

#endif // PIPEC_FRONTEND_SEMANTICS_ELEMENTARY_H
