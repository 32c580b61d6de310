/*
 * The watch source. Clock samples, decoded to data addresses, find the suspects and measure their cost;
 * windows of hardware watchpoints then establish who reads and writes which bytes. Nothing runs inside the
 * program.
 */
#pragma once

#include "capture/journal.h"

typedef struct {
    uint32_t rate; /* samples for each second that a thread runs */
    uint32_t line_size;
} HmWatchOptions;

typedef struct HmWatch HmWatch;

/* Fails, with the reason and the remedy, where this source cannot work. */
bool hm_watch_check_available(GError **error);

/* Begins the recording. */
HmWatch *hm_watch_new(HmJournal *journal, const HmWatchOptions *options, const char *command, GError **error);
void hm_watch_free(HmWatch *watch);

/* Follows a child from its next exec on. */
bool hm_watch_launch(HmWatch *watch, uint32_t pid, GError **error);

/* Follows running processes (uint32_t) and their descendants. */
bool hm_watch_attach(HmWatch *watch, const GArray *pids, GError **error);

/* Appends the descriptors (struct pollfd) whose readiness calls for a step. */
void hm_watch_add_poll_fds(const HmWatch *watch, GArray *fds);

/* Does what is due, and returns the time, by hm_now, of the next step. */
uint64_t hm_watch_step(HmWatch *watch);

/* While one is, the caller must do nothing that can block. */
bool hm_watch_window_is_open(const HmWatch *watch);

/* Takes every watchpoint off the program. This process may then stop for as long as it likes. */
void hm_watch_stand_down(HmWatch *watch);

bool hm_watch_has_tasks(HmWatch *watch);
uint64_t hm_watch_sample_count(const HmWatch *watch);

/* Lets go of the program, and records what is still in hand. */
void hm_watch_finish(HmWatch *watch);
