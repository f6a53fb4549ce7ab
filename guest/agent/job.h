/* A job serves one channel of records on a thread of its own, so that a slow disk never stalls a terminal. It
   reads its requests from one pipe and writes its answers to another, just as a command would. */
#pragma once
#include <stdatomic.h>

#include "wire.h"
#include "workspace.h"

typedef struct Job {
  /* First, so that refilling can get from the reader to its job. */
  Reader requests;
  Buffer answers;
  int request_pipe, answer_pipe;
  Parent parent;
  void (*serve)(struct Job *);
  char failure[160];
  atomic_bool cancelled;
  /* The thread and the channel. The last to let go frees it. */
  atomic_int owners;
} Job;

/* For the main thread. Returns NULL with errno set, or the job and our ends of its two pipes. */
Job *job_start(void (*serve)(Job *), int *request_pipe, int *answer_pipe);
/* How many threads are still at work. */
int job_count(void);
/* Empty if all went well. Valid once the answer pipe has ended. */
const char *job_failure(const Job *job);
/* Stops the job at its next record, if it still runs, and lets go of it. */
void job_cancel(Job *job);

/* For the job's thread. Waits for another request record, and returns whether there is one. */
bool job_has_request(Job *job);
/* These return false once nobody listens. */
bool job_send(Job *job);
bool job_send_if_full(Job *job);
/* Adds errno's text to the message. */
void job_fail(Job *job, const char *what);
