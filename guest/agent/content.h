/* The content of a write: chunks of new bytes, and ranges of a file that is here already. */
#pragma once
#include "job.h"
#include "workspace.h"

/* The file that ranges are taken from. `stamp` is NULL if there is none. */
typedef struct {
  Parent *parent;
  const char *path, *stamp;
} Basis;

/* Always takes the whole content off the job's stream. After a problem, it only drops it. Any trouble with the basis
   is "failed", since another problem would be taken for the target's. */
Problem copy_content(Job *job, Basis from, uint64_t expected, int fd, Problem problem);
