/* Preloaded into a process, this counts its allocations, its checks of open files, and the bytes
 * that libc copies and fills for it. At exit it writes them, as JSON, to the file that WORK_COUNTS
 * names. */

#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

struct stat;

static atomic_long allocations, copiedBytes, filledBytes, fileChecks;

/* Defines a function that adds to a counter, and then calls the one that it hides. */
#define COUNTED(Result, name, parameters, arguments, counter, amount)                              \
  Result name parameters {                                                                         \
    static __typeof__(name) *_Atomic real;                                                         \
    if (!real)                                                                                     \
      real = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);                                          \
    (counter) += (amount);                                                                         \
    return real arguments;                                                                         \
  }

// clang-format off
COUNTED(void *, malloc, (size_t size), (size), allocations, 1)
COUNTED(void *, calloc, (size_t count, size_t size), (count, size), allocations, 1)
COUNTED(void *, realloc, (void *old, size_t size), (old, size), allocations, 1)
COUNTED(void *, aligned_alloc, (size_t align, size_t size), (align, size), allocations, 1)
COUNTED(int, posix_memalign, (void **at, size_t align, size_t size), (at, align, size), allocations, 1)
COUNTED(void *, mmap, (void *at, size_t size, int access, int flags, int file, off_t offset),
        (at, size, access, flags, file, offset), allocations, 1)

COUNTED(void *, memcpy, (void *to, const void *from, size_t size), (to, from, size), copiedBytes, size)
COUNTED(void *, memmove, (void *to, const void *from, size_t size), (to, from, size), copiedBytes, size)
COUNTED(void *, memset, (void *to, int byte, size_t size), (to, byte, size), filledBytes, size)

COUNTED(int, fstat, (int file, struct stat *status), (file, status), fileChecks, 1)
// clang-format on

__attribute__((destructor)) static void writeCounts(void) {
  const char *path = getenv("WORK_COUNTS");
  FILE *file = path ? fopen(path, "w") : NULL;
  if (!file)
    return;
  fprintf(file,
          "{\"allocations\": %ld, \"copied_bytes\": %ld, \"filled_bytes\": %ld, \"file_checks\": "
          "%ld}\n",
          (long)allocations, (long)copiedBytes, (long)filledBytes, (long)fileChecks);
  fclose(file);
}
