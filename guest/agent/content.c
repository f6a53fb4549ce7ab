#include "content.h"

#include <stdlib.h>
#include <unistd.h>

#include "entry.h"
#include "files.h"
#include "support.h"

/* In place of a chunk's length. */
#define RANGE UINT32_MAX
#define COPY_SIZE (1 << 17)

typedef struct {
  uint64_t offset, length;
  bool has_sums;
  /* Of the words, and of those sums. */
  uint32_t sums[2];
} Range;

static Range take_range(Reader *requests) {
  Range range = {0};
  range.offset = take_u64(requests);
  range.length = take_u64(requests);
  range.has_sums = take_u8(requests);
  for (size_t i = 0; range.has_sums && i < COUNT(range.sums); i++) range.sums[i] = take_u32(requests);
  return range;
}

static Problem copy_range(const Job *job, int fd, int basis, Range range) {
  uint32_t *words = allocate(MIN(range.length + 1, COPY_SIZE)), first = 0, second = 0;
  Problem problem = NO_PROBLEM;
  for (uint64_t done = 0; !problem && done < range.length; done += COPY_SIZE) {
    ssize_t size = MIN(range.length - done, COPY_SIZE);
    if (job->cancelled || pread(basis, words, size, range.offset + done) != size) problem = PROBLEM_FAILED;
    else if (!write_all(fd, words, size)) problem = problem_from_errno();
    for (ssize_t i = 0; range.has_sums && i < size / 4; i++) second += first += words[i];
  }
  free(words);
  return !problem && range.has_sums && (first != range.sums[0] || second != range.sums[1]) ? PROBLEM_FAILED : problem;
}

Problem copy_content(Job *job, Basis from, uint64_t expected, int fd, Problem problem) {
  Reader *requests = &job->requests;
  int basis = -1;
  Entry entry;
  if (!problem && from.stamp &&
      (open_file(from.parent, from.path, &basis, &entry) || !entry_has_stamp(&entry, from.stamp))) {
    problem = PROBLEM_FAILED;
  }
  uint64_t total = 0;
  for (uint64_t size; (size = take_u32(requests)) > 0; total += size) {
    if (size == RANGE) {
      Range range = take_range(requests);
      size = range.length;
      if (!problem) problem = copy_range(job, fd, basis, range);
    } else {
      const uint8_t *chunk = take_bytes(requests, size);
      if (chunk && !problem && !write_all(fd, chunk, size)) problem = problem_from_errno();
    }
  }
  if (!problem && basis >= 0 && !(entry_examine(&entry, basis, "") && entry_has_stamp(&entry, from.stamp))) {
    problem = PROBLEM_FAILED;
  }
  close_once(&basis);
  Problem senders_problem = take_u8(requests);
  if (problem || senders_problem) return problem ? problem : senders_problem;
  return requests->broken || job->cancelled || total != expected ? PROBLEM_FAILED : NO_PROBLEM;
}
