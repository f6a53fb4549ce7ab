/* Small helpers that every part uses. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Ends the agent, and a machine with it, leaving the reason on stderr, which is a machine's boot log. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* These never return NULL. Memory from `allocate` is zeroed. */
void *allocate(size_t size);
void *reallocate(void *memory, size_t size);
char *copy_string(const char *text);

/* Writes everything, however long that takes, or returns false with errno set. */
bool write_all(int fd, const void *bytes, size_t size);

/* As `dup`, but no program inherits it. */
int duplicate(int fd);

int64_t monotonic_ms(void);

/* Closes a descriptor unless it is -1, and makes it so. Leaves errno as it is. */
void close_once(int *fd);
