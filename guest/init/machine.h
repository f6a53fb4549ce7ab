/* The duties of the machine's first process: mounts, the clock and randomness. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WORKSPACE "/workspace"

/* Does all that is the same for every sandbox, and returns the open port to the host. */
int machine_prepare(void);

/* Tells the host, on the serial console, that this is the moment for a snapshot. */
void machine_announce(void);

/* A restored snapshot has an old clock, and the same random state as every other copy of it. */
void machine_refresh(uint64_t time_ms, const void *seed, size_t seed_size, const char *hostname);

/* Ends every process, and leaves the disk clean and closed to writes. Returns false with errno set. */
bool machine_stop(void);

/* Mounts the sandbox's own disk and makes it the root. Returns NULL, or a sentence on what failed. */
const char *machine_start(void);
