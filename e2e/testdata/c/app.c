#include <arpa/inet.h>
#include <assert.h>
#include <fcntl.h>
#include <pty.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

int main(void) {
    assert(crc32(0, (const Bytef *)"123456789", 9) == 0xcbf43926);

    struct sockaddr_in at = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof at;
    int server = socket(AF_INET, SOCK_STREAM, 0);
    assert(!bind(server, (void *)&at, size) && !listen(server, 1) && !getsockname(server, (void *)&at, &size));
    assert(!connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&at, size));

    char name[32];
    snprintf(name, sizeof name, "/app-%d", getpid());
    assert(shm_open(name, O_CREAT | O_RDWR, 0600) >= 0 && !shm_unlink(name));

    int ours, theirs;
    assert(!openpty(&ours, &theirs, NULL, NULL, NULL));
    puts("4 passed");
}
