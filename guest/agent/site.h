/* What depends on where the agent runs. guest/init/main.c defines it for a virtual machine, and main.c for the rest. */
#pragma once
#include "link.h"

/* As the first process of Sandpiper's own machine, the agent is root, knows its kernel and its disk, and shares them
   with nobody. Anywhere else it is an ordinary program of an ordinary user. */
extern const bool OWNS_MACHINE;

/* Ends with NULL. */
extern const char *const SITE_SHELL[];

typedef struct {
  uint64_t time_ms;
  const uint8_t *seed;
  size_t seed_size;
  const char *hostname;
} Hello;

/* Returns NULL, or a sentence on why the sandbox cannot be used. */
const char *site_greet(const Hello *hello);

/* Opens the folder in which a program starts. Returns -1 if there is none. */
int site_open_working_folder(const char *path);

/* Sets the variables that a program starts with. It is called in the child. */
void site_set_environment(void);
