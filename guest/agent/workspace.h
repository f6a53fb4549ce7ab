/* Reaching paths in the workspace without passing through a link. */
#pragma once
#include <dirent.h>
#include <stdbool.h>
#include <sys/types.h>

/* The same as in extension/sandbox/paths.ts. */
#define TEMPORARY_PREFIX ".sandpiper-tmp-"

typedef enum {
  NO_PROBLEM,
  PROBLEM_ABSENT,
  PROBLEM_EXISTS,
  PROBLEM_CHANGED,
  PROBLEM_NOT_FOLDER,
  PROBLEM_NOT_FILE,
  PROBLEM_NOT_EMPTY,
  PROBLEM_DENIED,
  PROBLEM_FULL,
  PROBLEM_BAD_NAME,
  PROBLEM_FAILED,
  PROBLEM_BUSY,
} Problem;

Problem problem_from_errno(void);

/* The folder that the last path was in. Paths come sorted, so keeping it open saves most look-ups. */
typedef struct {
  /* NULL when none is open. */
  char *path;
  int fd;
  /* It stays open for whoever uses it now, but the next path looks it up again. */
  bool stale;
} Parent;

/* Pins the workspace, so that no later mount or removal changes what it means. `disk` is the folder above it. */
bool workspace_pin(const char *path, int disk);
/* Takes the workspace to be whatever folder is at this path, each time. `staging_path` may be NULL. */
void workspace_follow(const char *path, const char *staging_path);
const char *workspace_path(void);
/* Makes the root again, as `mkdir` would. */
int workspace_make(mode_t mode);
/* The permissions that the user's umask leaves a new file. */
mode_t usual_file_mode(void);

/* Where files are made before they are renamed to `folder`. That is `folder` itself if it is on another mount. */
int staging_for(int folder);

/* These return a descriptor, or -1 with errno set. */
int open_folder(const char *path);
/* This one alone follows links, as long as they stay inside the workspace. It needs a pinned one. */
int open_folder_through_links(const char *path);
/* The descriptor belongs to `parent`. `name` is the path's last part, or "." for the root. */
int open_parent(Parent *parent, const char *path, const char **name);
void forget_parent(Parent *parent);

/* Passes over "." and "..". At the end it returns NULL, with errno 0 unless the listing failed. */
const char *next_name(DIR *folder);
