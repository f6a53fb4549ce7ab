/* The file channels. Each runs as a job, and answers its records in order. See docs/agent-protocol.md. */
#pragma once
#include "entry.h"
#include "job.h"

void serve_scan(Job *job);
void serve_stat(Job *job);
void serve_read(Job *job);
void serve_apply(Job *job);
void serve_flush(Job *job);
void serve_watch(Job *job);

/* Opens a regular file for reading. The caller closes `fd`, also after a problem. */
Problem open_file(Parent *parent, const char *path, int *fd, Entry *entry);

/* Tells the next flush of a path that has changed, or with NULL of a change that one path does not cover. */
void note_unflushed(const char *path);
