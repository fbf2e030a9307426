/* Runs a GPU kernel's grid on the host. retargeting.py appends `findEntry`. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void (*Entry)(const int64_t *parameters);

static Entry findEntry(const char *name);

static _Thread_local int32_t block, thread;

int32_t pipec_test_ctaid(void) { return block; }
int32_t pipec_test_tid(void) { return thread; }

void pipec_test_check_alignment(uint64_t address, uint64_t bytes) {
  if (address % bytes == 0)
    return;
  fprintf(stderr, "misaligned access: %lu bytes at %#lx\n", bytes, address);
  abort();
}

/* Rounds to nearest even. LLVM calls it after arithmetic on bf16, and an old libgcc lacks it. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
__bf16 __truncsfbf2(float number) {
  uint32_t bits;
  memcpy(&bits, &number, sizeof bits);
  uint16_t rounded = (number != number ? bits | 1 << 22 : bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  __bf16 result;
  memcpy(&result, &rounded, sizeof result);
  return result;
}

/* Goes backward, so that a kernel that counts on the order of its loop is found out. */
int pipec_test_launch(const char *name, int64_t blocks, int64_t threadsPerBlock,
                      const int64_t *parameters) {
  Entry entry = findEntry(name);
  if (!entry)
    return 1;
  for (block = blocks - 1; block >= 0; --block)
    for (thread = threadsPerBlock - 1; thread >= 0; --thread)
      entry(parameters);
  return 0;
}
