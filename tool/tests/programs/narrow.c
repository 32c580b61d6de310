/* A 32-bit program that needs no library. Two processes spin for a while. */
enum {
    EXIT = 1,
    FORK = 2,
    WAITPID = 7
};

static long call_kernel(long number, long argument)
{
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(argument), "c"(0), "d"(0) : "memory");
    return number;
}

void begin(void);

void begin(void)
{
    long child = call_kernel(FORK, 0);
    for (long i = 0; i < 600000000; i++)
        __asm__ volatile("");
    if (child)
        call_kernel(WAITPID, child);
    call_kernel(EXIT, 0);
}
