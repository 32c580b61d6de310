/*
 * What the watch source's mechanisms cost a thread, in nanoseconds. They differ tenfold between bare metal
 * and guests, where each is an exit to the hypervisor, so the recorder times them on itself.
 */
#pragma once

typedef struct {
    double sample;       /* a clock interrupt */
    double trap;         /* of a watchpoint */
    double clock_switch; /* a context switch, out and in, of a thread whose clock is running */
    double watch_switch; /* likewise, of one that has watchpoints */
    double idle_switch;  /* likewise, of one that is only followed */
} HmPrices;

/* Takes about two milliseconds. */
HmPrices hm_prices_measure(void);
