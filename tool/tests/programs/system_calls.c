/* What the model's runtime carries out in the kernel's place. Each case prints what it found. */
#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "cases.h"

static int ends[2];
static volatile long count;

static pthread_t start_and_let_settle(void *run(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, NULL) != 0)
        abort();
    usleep(200000);
    return thread;
}

static void *read_byte(void *unused)
{
    char byte;
    printf("read %zd\n", read(ends[0], &byte, 1));
    return unused;
}

/* glibc's own handler decides by this whether to cancel a thread. */
static void say_where(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    const void *code = (const void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    puts(memcmp(code, "\x0f\x05", 2) == 0 ? "at the call" : "past the call");
    if (write(ends[1], "", 1) != 1)
        abort();
}

static void restarted_read(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = say_where, .sa_flags = SA_SIGINFO | SA_RESTART},
              NULL);
    pthread_t reader = start_and_let_settle(read_byte);
    pthread_kill(reader, SIGUSR1);
    pthread_join(reader, NULL);
}

static void *await_condition(void *unused)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&lock);
    while (!count)
        pthread_cond_wait(&never, &lock);
    return unused;
}

static void *count_up(void *unused)
{
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); // NOLINT(cert-pos47-c)
    while (++count)
        continue;
    return unused;
}

static void cancelled_threads(void)
{
    void *(*const runs[])(void *) = {read_byte, await_condition, count_up};
    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
        pthread_t thread = start_and_let_settle(runs[i]);
        void *result;
        pthread_cancel(thread);
        pthread_join(thread, &result);
        puts(result == PTHREAD_CANCELED ? "cancelled" : "returned");
    }
}

static sigset_t block(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return set;
}

static void *read_signal(void *unused)
{
    sigset_t set = block(SIGUSR1);
    struct signalfd_siginfo info;
    if (read(signalfd(-1, &set, 0), &info, sizeof info) > 0)
        printf("signal %u\n", info.ssi_signo);
    return unused;
}

static void own_signal_descriptor(void)
{
    block(SIGUSR1);
    pthread_t reader = start_and_let_settle(read_signal);
    pthread_kill(reader, SIGUSR1);
    pthread_join(reader, NULL);
}

/* A third of the buffer, where poll calls it writable only up to a quarter. */
static void unread_socket(void)
{
    static const char block[4096];
    int room = 0;
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    getsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &room, &(socklen_t){sizeof room});
    for (ssize_t sent = 0; sent < room / 3;)
        sent += write(ends[0], block, sizeof block);
    puts("sent");
}

static int print_mask(void *unused)
{
    (void)unused;
    sigset_t set;
    sigprocmask(SIG_BLOCK, NULL, &set);
    return dprintf(STDOUT_FILENO, "blocked %d %d\n", sigismember(&set, SIGTERM), sigismember(&set, SIGUSR1));
}

static void cloned_child(void)
{
    static _Alignas(16) char stack[1 << 16];
    block(SIGUSR1);
    waitpid(clone(print_mask, stack + sizeof stack, SIGCHLD, NULL), NULL, 0);
}

static void loader_error(void)
{
    if (!dlopen("/no/such/library.so", RTLD_NOW) && sysconf(_SC_PAGESIZE) && time(NULL))
        puts(dlerror() ? "kept" : "lost");
}

static void alarm_over_exec(void)
{
    ualarm(100000, 0);
    execlp("sleep", "sleep", "20", NULL);
}

int main(int argc, char **argv)
{
    static const Case cases[] = {
        CASE(restarted_read), CASE(cancelled_threads), CASE(own_signal_descriptor), CASE(unread_socket),
        CASE(cloned_child),   CASE(loader_error),      CASE(alarm_over_exec),       {0}};
    if (pipe(ends) < 0)
        err(1, "pipe");
    return run_case(cases, argc, argv);
}
