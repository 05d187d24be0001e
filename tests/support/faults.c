// Preloaded into the command, this makes the Nth change to the file system go wrong.
// FAULT_AT gives N. FAULT is "kill" or "interrupt" (a signal just before it), or "full" (from then on no space is
// left). Without FAULT_AT it only counts, and prints the count on exit.
// With NO_LOCKS set, locks fail as on Lustre without the option flock.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static atomic_long changes;

static int fails(int needs_space) {
  const long number = ++changes;
  const char* at = getenv("FAULT_AT");
  if (at == NULL || number < atol(at)) return 0;
  if (strcmp(getenv("FAULT"), "full") == 0) return needs_space && (errno = ENOSPC);
  if (number == atol(at)) kill(getpid(), strcmp(getenv("FAULT"), "kill") == 0 ? SIGKILL : SIGINT);
  return 0;
}

#define REAL(name) ((__typeof__(name)*)dlsym(RTLD_NEXT, #name))

ssize_t write(int file, const void* bytes, size_t size) {
  return file > 2 && fails(1) ? -1 : REAL(write)(file, bytes, size);
}
int mkdir(const char* path, mode_t mode) { return fails(access(path, F_OK) != 0) ? -1 : REAL(mkdir)(path, mode); }
int rename(const char* from, const char* to) { return fails(0) ? -1 : REAL(rename)(from, to); }
int remove(const char* path) { return fails(0) ? -1 : REAL(remove)(path); }
int unlinkat(int folder, const char* path, int flags) { return fails(0) ? -1 : REAL(unlinkat)(folder, path, flags); }

int fcntl(int file, int command, ...) {
  va_list rest;
  va_start(rest, command);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  const int is_lock = command == F_OFD_GETLK || command == F_OFD_SETLK || command == F_OFD_SETLKW;
  if (!is_lock || getenv("NO_LOCKS") == NULL) return REAL(fcntl)(file, command, argument);
  errno = ENOSYS;
  return -1;
}

__attribute__((destructor)) static void print_count(void) {
  if (getenv("FAULT_AT") == NULL) fprintf(stderr, "changes: %ld\n", (long)changes);
}
