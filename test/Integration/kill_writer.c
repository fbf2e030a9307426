/* Preloaded into a process, this kills it as it is about to put an artifact in place. */

#include <fcntl.h>
#include <signal.h>
#include <string.h>

int renameat(int fromFolder, const char *from, int toFolder, const char *to);

int rename(const char *from, const char *to) {
  if (strstr(to, ".pipe-"))
    raise(SIGKILL);
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
