/* What other programs do with the workspace's files: write them, lock them, read them, or watch them. */
#pragma once
#include <sys/stat.h>

#include "wire.h"

#define PROGRAM_SIZE 32

/* What /proc said a moment ago. All zeros is one that has not been taken yet. */
typedef struct {
  /* Arrays of `OpenFile` and of `ino_t`. */
  Buffer files, watched;
  int64_t expires_ms;
} Survey;

void survey_free(Survey *survey);
/* Whether another process has an inotify watch on this inode. */
bool is_watched(Survey *survey, ino_t inode);
/* Whether a regular file is open for writing, mapped so, or locked. `program` is left empty if it is not known. */
bool is_being_written(Survey *survey, int folder, const char *name, char program[PROGRAM_SIZE]);
/* Whether `fd` is the only descriptor or mapping of its file. */
bool is_only_user(int fd);
