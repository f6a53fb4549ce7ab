/* The file channels. Each runs as a job, and answers its records in order. See docs/agent-protocol.md. */
#pragma once
#include "job.h"

void serve_scan(Job *job);
void serve_stat(Job *job);
void serve_read(Job *job);
void serve_apply(Job *job);
void serve_flush(Job *job);
void serve_watch(Job *job);

/* Tells the next flush of a path that has changed, or with NULL of a change that one path does not cover. */
void note_unflushed(const char *path);
