/* Joins the model when the program starts under hitmap. Otherwise the runtime stays out of the way. */
#include <asm/hwcap2.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "inject/heap/pool.h"
#include "inject/model/calls.h"
#include "inject/model/emit.h"
#include "inject/model/run_token.h"
#include "inject/model/scheduler.h"
#include "inject/model/signals.h"
#include "inject/model/tasks.h"

HmRuntime hm_runtime;
_Thread_local HmSlot *hm_self;
bool hm_can_write_fs_base;

static void *map(size_t size, int flags, int fd)
{
    long address = HM_SYSCALL(mmap, NULL, size, PROT_READ | PROT_WRITE, flags | MAP_NORESERVE, fd, 0);
    return hm_failed(address) ? NULL : (void *)address;
}

static HmArena *open_arena(void)
{
    const char *path = secure_getenv(HM_ARENA_VARIABLE);
    long fd = path ? HM_SYSCALL(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        return NULL;
    /*
     * The environment variable can outlive its recorder, and its path may then lead to some other process's
     * file. The seals show whether this is an arena.
     */
    bool is_arena = HM_SYSCALL(fcntl, fd, F_GET_SEALS) == HM_ARENA_SEALS;
    HmArena *arena = is_arena ? map(sizeof *arena, MAP_SHARED, fd) : NULL;
    HM_SYSCALL(close, fd);
    return arena;
}

/* Returns an errno, or 0. */
static int prepare(HmArena *arena)
{
    if (arena->version != HM_ARENA_VERSION)
        return EPROTO;
    if (HM_SYSCALL(prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF) < 0)
        return ENOSYS;
    struct stat namespace;
    if (HM_SYSCALL(newfstatat, AT_FDCWD, HM_PID_NAMESPACE, &namespace, 0) < 0 ||
        namespace.st_ino != arena->pid_namespace)
        return ESRCH;
    hm_runtime.arena = arena;
    hm_runtime.locals = map(HM_SLOTS * sizeof(HmLocal), MAP_PRIVATE | MAP_ANONYMOUS, -1);
    hm_runtime.parking_stacks =
        map(HM_SLOTS * (size_t)HM_PARKING_STACK_SIZE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    hm_can_write_fs_base = getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE;
    return hm_runtime.locals && hm_runtime.parking_stacks ? 0 : ENOMEM;
}

/* After an exec, frees the slots of the program that this process ran before, and keeps its alarm. */
static void bury_predecessor(HmSlot *self)
{
    HM_EACH_SLOT(slot)
    if (hm_is_live(slot) && slot->process != self->process &&
        hm_process(slot)->pid == hm_process(self)->pid) {
        hm_process(self)->alarm = hm_process(slot)->alarm;
        hm_process(self)->alarm_interval = hm_process(slot)->alarm_interval;
        if (hm_process(slot)->alarm != HM_NEVER)
            hm_recall_alarm();
        hm_bury(hm_process(slot));
    }
}

static void introduce(HmSlot *self)
{
    enum {
        IMAGE_SHIFT = 56
    };
    HmArena *arena = hm_runtime.arena;
    bool others_run = arena->queue_head != arena->queue_tail;
    bury_predecessor(self);
    self->number = arena->thread_count++;
    hm_runtime.image = (uint64_t)++arena->image_count << IMAGE_SHIFT;
    if (arena->image_count > 1)
        hm_forget_sites();
    hm_ask(self, HM_MESSAGE_JOIN);
    if (others_run)
        hm_remark(self, HM_REMARK_ARRIVED);
    if (!hm_runtime.owns_clocks)
        hm_remark(self, HM_REMARK_REAL_CLOCKS);
}

__attribute__((constructor)) static void join_model(void)
{
    HmArena *arena = open_arena();
    if (!arena)
        return;
    int refusal = prepare(arena);
    if (!refusal && arena->unheard)
        return;
    HmProcessSlot *process = refusal ? NULL : hm_claim_process(HM_SYSCALL(getpid), HM_SYSCALL(getppid));
    HmSlot *self = process ? hm_claim_slot(process) : NULL;
    if (!self) {
        arena->refusal = refusal ?: EAGAIN;
        return;
    }
    self->tid = HM_SYSCALL(gettid);
    self->thread_pointer = hm_thread_pointer();
    HM_SYSCALL(prctl, PR_GET_TID_ADDRESS, &hm_local(self)->exit_word);
    hm_clocks_start();
    hm_signals_start(self, hm_on_trap);
    hm_self = self;
    hm_arrive(self);
    introduce(self);
    hm_trap_syscalls();
    hm_yield(self);
    self->in_runtime = false;
}
