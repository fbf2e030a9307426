// The definitions of a program's externs.

#ifndef PIPEC_RUNTIME_EXTERNS_H
#define PIPEC_RUNTIME_EXTERNS_H

#include <memory>

namespace pipec {

class Externs {
public:
  struct Table;

private:
  std::shared_ptr<Table> table;
};

} // namespace pipec

#endif // PIPEC_RUNTIME_EXTERNS_H
