/* TCP and UDP on the sandbox's loopback. */
#pragma once
#include "channel.h"

/* These answer an opening frame. They return the new channel, or NULL if it has been closed again. */
Channel *socket_dial(Frame *frame, Link *link);
Channel *socket_listen(Frame *frame, Link *link);
Channel *socket_accept(Frame *frame, Link *link, const Channel *channels);

/* Goes on with a dial or an accept whose wait is over. Returns false once it has sent its CLOSE. */
bool socket_establish(Channel *channel, Link *link);

void serve_datagrams(Job *job);

struct in_addr take_address(Reader *reader);
struct sockaddr_in loopback(uint16_t port);
bool turn_on(int fd, int level, int option);
