// Preloaded into a process, it counts how often each mutex is taken and waited for. At the end it writes the totals to
// $LOCK_PROBE_FILE as JSON.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// Mutexes that share a slot count as one, which can only overstate the busiest.
enum { kSlots = 65521 };

static atomic_long taken[kSlots];
static atomic_long waits;
static atomic_long waited_ns;

static long now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000L + now.tv_nsec;
}

int pthread_mutex_lock(pthread_mutex_t* mutex) {
  static int (*_Atomic next_lock)(pthread_mutex_t*);
  ++taken[(uintptr_t)mutex % kSlots];
  if (pthread_mutex_trylock(mutex) == 0) return 0;
  if (next_lock == NULL) next_lock = dlsym(RTLD_NEXT, "pthread_mutex_lock");
  const long start = now_ns();
  const int result = next_lock(mutex);
  ++waits;
  waited_ns += now_ns() - start;
  return result;
}

__attribute__((destructor)) static void write_totals(void) {
  const char* name = getenv("LOCK_PROBE_FILE");
  FILE* file = name != NULL ? fopen(name, "w") : NULL;
  if (file == NULL) return;
  long busiest = 0;
  for (int slot = 0; slot < kSlots; ++slot) busiest = taken[slot] > busiest ? taken[slot] : busiest;
  fprintf(file, "{\"busiest\": %ld, \"waits\": %ld, \"waited\": %f}\n", busiest, (long)waits, waited_ns / 1e9);
  fclose(file);
}
