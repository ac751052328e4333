// A reply that reuses a stack slot which held a password. Stop in send_reply and type `layout reply`.
#include <stdint.h>
#include <string.h>
#include <unistd.h>

struct Peer {
  uint16_t port;
  uint32_t addr;
};

struct Reply {
  uint8_t kind;
  uint32_t id;
  struct Peer peer;
  uint8_t flags : 3;
  double score;
  char name[12];
};

static void log_in(void) {
volatile char password[48] = "\0hunter2\0hunter2\0hunter2\0hunter2\0hunter2\0hunter2";
  (void)password;
}

static int send_reply(int fd) {
  struct Reply reply;
  reply.kind = 2;
  reply.id = 42;
  reply.peer.port = 8080;
  reply.peer.addr = 0x7f000001;
  reply.flags = 5;
  reply.score = 1.5;
  strcpy(reply.name, "bob");
  return write(fd, &reply, sizeof reply) != sizeof reply;
}

int main(void) {
  int ends[2];
  if (pipe(ends) != 0) return 1;
  log_in();
  return send_reply(ends[1]);
}
