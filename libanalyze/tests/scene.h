/* Writes the recording that the watch source would make of threads that loop over given accesses. */
#pragma once

#include "events/writer.h"
#include "profile/profile.h"

enum {
    SCENE_LINE = 0x10000,
    SCENE_CODE = 1, /* of every step, unless the scene says otherwise */
    SCENE_MAX_STEPS = 32
};

typedef struct {
    uint32_t offset, size, flags; /* from SCENE_LINE; size 0 ends a list */
} Step;

typedef struct {
    uint32_t tid, cpu; /* tid 0 ends a list */
    Step steps[SCENE_MAX_STEPS];
} Actor;

#define CAST(...) ((const Actor[]){__VA_ARGS__, {0}})

typedef struct {
    int fd;
    HmWriter *writer;
    uint64_t time;
    uint32_t windows;
    uint32_t code;       /* of the steps from now on */
    uint32_t masked_off; /* so many of a masked step's last bytes fire no watch, as on AMD's CPUs */
} Scene;

Scene scene_begin(void);
void scene_add(Scene *scene, uint32_t tid, HmEvent event);

/* Clock samples, the actors' by turns, that land on each one's first step. */
void scene_sample(Scene *scene, const Actor *actors, int rounds);

/* A window on each actor's first word and three others, in which they run side by side. */
void scene_window(Scene *scene, const Actor *actors);

/* Samples, then windows enough to cover the line. */
void scene_play(Scene *scene, const Actor *actors);

/* Both end the scene. */
HmReader *scene_end(Scene *scene);
HmProfile *scene_analyze(Scene *scene, uint32_t line_size);
