/* UDP on the sandbox's loopback, which is how its programs ask for the address of a name. */
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "socket.h"
#include "support.h"

#define MAX_DATAGRAM 1500

static void pass_out(Job *job, int fd) {
  uint8_t bytes[MAX_DATAGRAM];
  struct sockaddr_in sender;
  ssize_t size = recvfrom(fd, bytes, sizeof bytes, 0, (struct sockaddr *)&sender, &(socklen_t){sizeof sender});
  if (size < 0) return;
  put_bytes(&job->answers, &sender.sin_addr, sizeof sender.sin_addr);
  put_u32(&job->answers, ntohs(sender.sin_port));
  put_u32(&job->answers, size);
  put_bytes(&job->answers, bytes, size);
}

static void pass_in(Reader *requests, int fd) {
  struct sockaddr_in receiver = {.sin_family = AF_INET, .sin_addr = take_address(requests)};
  receiver.sin_port = htons(take_u32(requests));
  uint32_t size = take_u32(requests);
  const uint8_t *bytes = take_bytes(requests, size);
  if (bytes) sendto(fd, bytes, size, 0, (struct sockaddr *)&receiver, sizeof receiver);
}

void serve_datagrams(Job *job) {
  struct sockaddr_in address = loopback(take_u16(&job->requests));
  int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  /* The last link's job may not have let go of the port yet. */
  if (fd < 0 || !turn_on(fd, SOL_SOCKET, SO_REUSEADDR) || bind(fd, (struct sockaddr *)&address, sizeof address) < 0) {
    job_fail(job, "The port cannot be used");
    close_once(&fd);
    return;
  }

  const uint8_t bound = 1;
  put_u8(&job->answers, bound);
  while (job_send(job)) {
    struct pollfd polled[] = {{.fd = job->request_pipe, .events = POLLIN}, {.fd = fd, .events = POLLIN}};
    bool has_request = buffer_size(&job->requests.bytes) > 0;
    if (!has_request) poll(polled, COUNT(polled), -1);
    if (polled[1].revents) pass_out(job, fd);
    if (has_request || polled[0].revents) {
      if (!job_has_request(job)) break;
      pass_in(&job->requests, fd);
    }
  }
  close(fd);
}
