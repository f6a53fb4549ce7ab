#include "machine.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/random.h>
#include <net/if.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "support.h"
#include "workspace.h"

#define SYSTEM_DEVICE "/dev/sda"
#define DISK_DEVICE "/dev/sdb"
#define HOST_PORT "/dev/vport*p1"

#define MODULES "/modules/*.ko"
#define SYSTEM "/system"
#define DISK "/disk"
#define NEW_ROOT "/new-root"

/* From <linux/fs.h>, which clashes with <sys/mount.h>. */
#define FIFREEZE _IOWR('X', 119, int)

#define MAX_HOSTNAME 64
#define DISK_TIMEOUT_SECONDS "2000000"
#define DEVICE_WAIT_MS 60000
#define DEVICE_POLL_MS 10

/* Held open, because a program in the sandbox may remove the device. */
static int random_device = -1;

static void mount_or_die(const char *type, const char *source, const char *target, unsigned long flags,
                         const char *options) {
  mkdir(target, 0755);
  if (mount(source, target, type, flags, options) < 0) die("cannot mount %s on %s: %m", source, target);
}

/* Only Debian's own kernel comes with any. Their names sort in the order in which they need each other. */
static void load_modules(void) {
  glob_t found;
  if (glob(MODULES, 0, NULL, &found) != 0) return;
  for (size_t i = 0; i < found.gl_pathc; i++) {
    const char *path = found.gl_pathv[i];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || syscall(SYS_finit_module, fd, "", 0) < 0) die("cannot load %s: %m", path);
    close(fd);
    unlink(path);
  }
  globfree(&found);
}

/* Drivers find their devices in the background. */
static char *wait_for_device(const char *pattern) {
  for (int waited = 0; waited < DEVICE_WAIT_MS; waited += DEVICE_POLL_MS) {
    glob_t found;
    if (glob(pattern, 0, NULL, &found) == 0) {
      char *path = copy_string(found.gl_pathv[0]);
      globfree(&found);
      return path;
    }
    usleep(DEVICE_POLL_MS * 1000);
  }
  die("the machine has no %s", pattern);
}

static void set_kernel_option(const char *path, const char *value) {
  int fd = open(path, O_WRONLY | O_CLOEXEC);
  if (fd < 0 || !write_all(fd, value, strlen(value))) die("cannot set %s: %m", path);
  close(fd);
}

static void raise_loopback(void) {
  struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP};
  int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request) < 0) die("cannot bring up the loopback interface: %m");
  close(fd);
}

/* Runs a program of the read-only system, with its complaints going to the boot log. */
static void run_in_system(char *const argv[]) {
  pid_t pid = fork();
  if (pid == 0) {
    char *const env[] = {"PATH=/usr/sbin:/usr/bin", "LANG=C.UTF-8", NULL};
    if (chroot(SYSTEM) == 0 && chdir("/") == 0) execve(argv[0], argv, env);
    _exit(127);
  }
  if (pid > 0) waitpid(pid, NULL, 0);
}

int machine_prepare(void) {
  load_modules();
  mount_or_die("devtmpfs", "dev", "/dev", MS_NOSUID, NULL);
  mount_or_die("devpts", "devpts", "/dev/pts", MS_NOSUID | MS_NOEXEC, "gid=5,mode=620,ptmxmode=666");
  mount_or_die("tmpfs", "shm", "/dev/shm", MS_NOSUID | MS_NODEV, NULL);
  mount_or_die("proc", "proc", "/proc", 0, NULL);
  mount_or_die("sysfs", "sys", "/sys", 0, NULL);
  const char *const links[][2] = {
      {"/proc/self/fd", "/dev/fd"},
      {"fd/0", "/dev/stdin"},
      {"fd/1", "/dev/stdout"},
      {"fd/2", "/dev/stderr"},
  };
  for (size_t i = 0; i < COUNT(links); i++) {
    if (symlink(links[i][0], links[i][1]) < 0) die("cannot make %s: %m", links[i][1]);
  }

  /* The defaults follow the size of memory, and would be too few for a real project's folders. */
  set_kernel_option("/proc/sys/fs/inotify/max_user_watches", "200000");
  /* A closed tab pulls the plug, so what programs write must reach the disk within seconds. */
  set_kernel_option("/proc/sys/vm/dirty_expire_centisecs", "100");
  set_kernel_option("/proc/sys/vm/dirty_writeback_centisecs", "100");
  raise_loopback();
  random_device = open("/dev/urandom", O_WRONLY | O_CLOEXEC);

  free(wait_for_device(SYSTEM_DEVICE));
  free(wait_for_device(DISK_DEVICE));
  /* A disk stalls for as long as its host sleeps, and resetting it would race with the late answer. */
  set_kernel_option("/sys/block/sda/device/timeout", DISK_TIMEOUT_SECONDS);
  set_kernel_option("/sys/block/sdb/device/timeout", DISK_TIMEOUT_SECONDS);
  mount_or_die("squashfs", SYSTEM_DEVICE, SYSTEM, MS_RDONLY, NULL);
  mount_or_die(NULL, "/dev", SYSTEM "/dev", MS_BIND, NULL);

  /* What these read stays cached in the snapshot, which shortens every later start. */
  char rehearsal[] = "exec >/dev/null 2>&1; sleep 0; echo ls | HOME=/root TERM=xterm-256color bash -li";
  run_in_system((char *[]){"/bin/sh", "-c", rehearsal, NULL});

  char *path = wait_for_device(HOST_PORT);
  int port = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
  if (port < 0) die("cannot open %s: %m", path);
  free(path);
  /* The port reports a hang-up until the driver has heard that the host's end is open. */
  while (poll(&(struct pollfd){.fd = port}, 1, 0) > 0) usleep(DEVICE_POLL_MS * 1000);
  return port;
}

void machine_announce(void) {
  dprintf(STDERR_FILENO, "sandpiper-agent: waiting\n");
}

void machine_refresh(uint64_t time_ms, const void *seed, size_t seed_size, const char *hostname) {
  sethostname(hostname, MIN(strlen(hostname), MAX_HOSTNAME));
  struct timespec now = {.tv_sec = time_ms / 1000, .tv_nsec = time_ms % 1000 * 1000000};
  if (clock_settime(CLOCK_REALTIME, &now) < 0) die("cannot set the clock: %m");

  struct rand_pool_info *entropy = allocate(sizeof *entropy + seed_size);
  entropy->entropy_count = seed_size * 8;
  entropy->buf_size = seed_size;
  memcpy(entropy->buf, seed, seed_size);
  if (ioctl(random_device, RNDADDENTROPY, entropy) < 0 || ioctl(random_device, RNDRESEEDCRNG) < 0) {
    die("cannot reseed the random generator: %m");
  }
  free(entropy);
}

/* The kernel may remember blocks of the disk that was attached when the snapshot was taken. */
static bool forget_cached_blocks(void) {
  int fd = open(DISK_DEVICE, O_RDONLY | O_CLOEXEC);
  bool done = fd >= 0 && ioctl(fd, BLKFLSBUF, 0) == 0;
  close(fd);
  return done;
}

static bool mount_on_new_root(const char *type, const char *source, const char *target, unsigned long flags,
                              const char *options) {
  char path[64];
  snprintf(path, sizeof path, NEW_ROOT "%s", target);
  mkdir(path, 0755);
  return mount(source, path, type, flags, options) == 0;
}

/* Changes to the system go to an overlay's upper layer. The workspace is a plain folder beside it. */
static bool switch_root(void) {
  mkdir(DISK "/upper", 0755);
  mkdir(DISK "/work", 0755);
  mkdir(DISK WORKSPACE, 0755);
  /* dpkg renames folders, which an overlay refuses without redirects. */
  const char *layers = "lowerdir=" SYSTEM ",upperdir=" DISK "/upper,workdir=" DISK "/work,redirect_dir=on";
  return mount_on_new_root("overlay", "overlay", "", MS_NOATIME, layers) &&
         mount_on_new_root(NULL, DISK WORKSPACE, WORKSPACE, MS_BIND, NULL) &&
         mount_on_new_root("tmpfs", "run", "/run", MS_NOSUID | MS_NODEV, "mode=755") &&
         mkdir(NEW_ROOT "/run/lock", 0755) == 0 && mount_on_new_root(NULL, "/dev", "/dev", MS_MOVE, NULL) &&
         mount_on_new_root(NULL, "/proc", "/proc", MS_MOVE, NULL) &&
         mount_on_new_root(NULL, "/sys", "/sys", MS_MOVE, NULL) && chdir(NEW_ROOT) == 0 &&
         mount(".", "/", NULL, MS_MOVE, NULL) == 0 && chroot(".") == 0 && chdir("/") == 0;
}

static const char *failure(const char *what) {
  static char sentence[160];
  snprintf(sentence, sizeof sentence, "%s (%m).", what);
  return sentence;
}

const char *machine_start(void) {
  if (!forget_cached_blocks()) return failure("The sandbox's disk cannot be opened");
  mkdir(DISK, 0755);
  /* With delayed allocation, a rename can reach the journal before its file's data, and a kill leaves zeros. */
  const char *options = "commit=2,nodelalloc,errors=remount-ro,noinit_itable";
  if (mount(DISK_DEVICE, DISK, "ext4", MS_NOATIME, options) < 0) {
    return failure("The sandbox's disk is damaged, and has been left as it is");
  }
  int disk = open(DISK, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  bool ready = switch_root() && workspace_pin(WORKSPACE, disk);
  close_once(&disk);
  return ready ? NULL : failure("The system on the sandbox's disk cannot be put together");
}

bool machine_stop(void) {
  kill(-1, SIGKILL);
  while (wait(NULL) > 0) {}
  /* Freezing empties the journal as unmounting would, but works while the disk is the root. */
  int fd = open_folder("");
  bool clean = fd >= 0 && syncfs(fd) == 0 && ioctl(fd, FIFREEZE, 0) == 0;
  close_once(&fd);
  return clean;
}
