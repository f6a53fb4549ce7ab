/* The file channels. Each runs as a job, and answers its records in order. See docs/agent-protocol.md. */
#pragma once
#include "job.h"

void serve_scan(Job *job);
void serve_stat(Job *job);
void serve_read(Job *job);
void serve_apply(Job *job);
void serve_flush(Job *job);
void serve_watch(Job *job);
