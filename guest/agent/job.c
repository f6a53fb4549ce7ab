#include "job.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support.h"

#define READ_SIZE 65536
#define SEND_SIZE 32768

static atomic_int running;

static void release(Job *job) {
  if (atomic_fetch_sub(&job->owners, 1) == 1) free(job);
}

static bool refill(Reader *requests) {
  Job *job = (Job *)requests;
  /* The host may be waiting for these answers before it asks for more. */
  if (!job_send(job)) return false;
  /* The wait may be long, and a folder can be moved or replaced meanwhile. */
  job->parent.stale = true;
  ssize_t size = read(job->request_pipe, buffer_reserve(&requests->bytes, READ_SIZE), READ_SIZE);
  if (size > 0) requests->bytes.end += size;
  return size > 0;
}

static void *run(void *argument) {
  Job *job = argument;
  job->serve(job);
  job_send(job);
  forget_parent(&job->parent);
  buffer_free(&job->requests.bytes);
  buffer_free(&job->answers);
  close(job->request_pipe);
  close(job->answer_pipe);
  release(job);
  running--;
  return NULL;
}

Job *job_start(void (*serve)(Job *), int *request_pipe, int *answer_pipe) {
  int requests[2] = {-1, -1}, answers[2] = {-1, -1};
  if (pipe2(requests, O_CLOEXEC) == 0 && pipe2(answers, O_CLOEXEC) == 0) {
    Job *job = allocate(sizeof *job);
    job->requests.refill = refill;
    job->request_pipe = requests[0];
    job->answer_pipe = answers[1];
    job->serve = serve;
    job->owners = 2;
    pthread_t thread;
    errno = pthread_create(&thread, NULL, run, job);
    if (errno == 0) {
      running++;
      pthread_detach(thread);
      *request_pipe = requests[1];
      *answer_pipe = answers[0];
      return job;
    }
    free(job);
  }
  for (int end = 0; end < 2; end++) {
    close_once(&requests[end]);
    close_once(&answers[end]);
  }
  return NULL;
}

int job_count(void) {
  return running;
}

const char *job_failure(const Job *job) {
  return job->failure;
}

void job_cancel(Job *job) {
  job->cancelled = true;
  release(job);
}

bool job_has_request(Job *job) {
  return job_send_if_full(job) && reader_has(&job->requests, 1);
}

bool job_send(Job *job) {
  size_t size = buffer_size(&job->answers);
  if (!write_all(job->answer_pipe, buffer_front(&job->answers), size)) job->cancelled = true;
  buffer_drop(&job->answers, size);
  return !job->cancelled;
}

bool job_send_if_full(Job *job) {
  return buffer_size(&job->answers) < SEND_SIZE ? !job->cancelled : job_send(job);
}

void job_fail(Job *job, const char *what) {
  snprintf(job->failure, sizeof job->failure, "%s (%m).", what);
}
