/*
 * Prints its pid, then the number of each signal that it gets and each line that it reads, until the input
 * ends. With an argument, it first leaves its process group for a session of its own.
 */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void print_number(int number)
{
    const char line[] = {'0' + number / 10, '0' + number % 10, '\n'};
    if (write(STDOUT_FILENO, line, sizeof line) < 0)
        _exit(1);
}

int main(int count, char **arguments)
{
    (void)arguments;
    if (count > 1 && setsid() < 0)
        return 1;
    const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        signal(numbers[i], print_number);
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("pid %d\n", getpid());
    for (char line[80]; fgets(line, sizeof line, stdin);)
        printf("read %s", line);
    return 0;
}
