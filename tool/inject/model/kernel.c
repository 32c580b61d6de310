#include "inject/model/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/wait.h>

enum {
    PATH_SIZE = 64
};

uint64_t hm_nanoseconds(const struct timespec *time)
{
    return time->tv_sec < 0 ? 0 : hm_least(time->tv_sec, 1ULL << 33) * HM_SECOND + time->tv_nsec;
}

struct timespec hm_timespec(uint64_t nanoseconds)
{
    return (struct timespec){nanoseconds / HM_SECOND, nanoseconds % HM_SECOND};
}

uint64_t hm_real_time(clockid_t clock)
{
    struct timespec now = {0};
    HM_SYSCALL(clock_gettime, clock, &now);
    return hm_nanoseconds(&now);
}

bool hm_futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t nanoseconds)
{
    struct timespec timeout = hm_timespec(nanoseconds);
    return HM_SYSCALL(futex, word, FUTEX_WAIT, expected, &timeout) == -ETIMEDOUT;
}

void hm_futex_wake(_Atomic uint32_t *word)
{
    HM_SYSCALL(futex, word, FUTEX_WAKE, INT_MAX);
}

static char *put_text(char *out, const char *text)
{
    while ((*out = *text++))
        out++;
    return out;
}

static char *put_number(char *out, unsigned number)
{
    if (number >= 10)
        out = put_number(out, number / 10);
    return put_text(out, (char[]){'0' + number % 10, '\0'});
}

static void spell_task_file(char *path, int pid, int tid, const char *file)
{
    put_text(put_number(put_text(put_number(put_text(path, "/proc/"), pid), "/task/"), tid), file);
}

bool hm_thread_is_dead(int pid, int tid)
{
    char path[PATH_SIZE], target;
    spell_task_file(path, pid, tid, "/exe");
    long result = HM_SYSCALL(readlinkat, AT_FDCWD, path, &target, 1);
    if (result >= 0)
        return false;
    /* A missing entry proves death only if /proc itself is there, which it may not be after a chroot. */
    return HM_SYSCALL(tgkill, pid, tid, 0) == -ESRCH ||
           (result == -ENOENT && HM_SYSCALL(faccessat, AT_FDCWD, "/proc/self", F_OK) == 0) ||
           (result == -EACCES && hm_thread_state(pid, tid) == 'Z');
}

char hm_thread_state(int pid, int tid)
{
    char path[PATH_SIZE], text[PATH_SIZE] = "";
    spell_task_file(path, pid, tid, "/stat");
    long fd = HM_SYSCALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    long size = HM_SYSCALL(read, fd, text, sizeof text);
    HM_SYSCALL(close, fd);
    for (long i = size - 3; i >= 0; i--)
        if (text[i] == ')')
            return text[i + 2];
    return 0;
}

void hm_await_death(int pid)
{
    long fd = HM_SYSCALL(pidfd_open, pid, 0);
    if (fd < 0)
        return;
    struct pollfd death = {.fd = fd, .events = POLLIN};
    while (HM_SYSCALL(ppoll, &death, 1, NULL) == -EINTR)
        continue;
    HM_SYSCALL(close, fd);
    /* The kernel sends SIGCHLD just afterwards, under a lock that this call takes. */
    siginfo_t unused;
    HM_SYSCALL(waitid, P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT);
}

void hm_descriptor_path(int fd, char *path, size_t size)
{
    char link[PATH_SIZE];
    put_number(put_text(link, "/proc/thread-self/fd/"), fd);
    long length = HM_SYSCALL(readlinkat, AT_FDCWD, link, path, size - 1);
    path[length > 0 ? length : 0] = '\0';
}
