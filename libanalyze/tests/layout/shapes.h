/* One of every shape that the macros describe, for one file of a program to include. It compiles as C and as
 * C++, for any target, without system headers. */
#include <hitmap/layout.h>

#ifdef __cplusplus
typedef bool Boolean;
#else
typedef _Bool Boolean;
#endif

typedef struct {
    short tranche;
    volatile int state;
} Lock;
HITMAP_LAYOUT(Lock, tranche, state);

struct slot {
    int xid, xmin;
    char flags;
    int unlisted;
};
HITMAP_LAYOUT(struct slot, xid, xmin);
HITMAP_LAYOUT(struct slot, xmin, flags);

typedef struct {
    int x, y;
} Cell;
HITMAP_LAYOUT(Cell, x, y);

union word {
    long long whole;
    int halves[2];
    char low;
};
HITMAP_LAYOUT(union word, whole, HITMAP_ARRAY(halves, int), low);

typedef union {
    Lock lock;
    char pad[128];
} PaddedLock;
HITMAP_LAYOUT(PaddedLock, HITMAP_NESTED(lock, Lock), pad);

enum colour {
    RED,
    GREEN,
    BLUE
};

typedef struct {
    int before;
    unsigned a : 3;
    signed int b : 7;
    Boolean c : 1;
    enum colour d : 4;
    unsigned : 0;
    unsigned count : 20;
} Flags;
HITMAP_LAYOUT(Flags, before, HITMAP_BITS(a), HITMAP_BITS(b), HITMAP_BITS(c), HITMAP_BITS(d),
              HITMAP_BITS(count));

typedef struct {
    Cell grid[3][4];
    Cell raw[2][2];
    struct {
        int head, tail;
    } ends;
    __extension__ union {
        int as_int;
        short as_short;
    };
    Flags flags;
    union word word;
} Board;
HITMAP_LAYOUT(Board, HITMAP_ARRAY(grid, Cell), raw, ends.head, ends.tail, as_int, as_short,
              HITMAP_NESTED(flags, Flags), HITMAP_NESTED(word, union word));

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic" /* C++ has flexible arrays only as an extension */
typedef struct {
    int length;
    unsigned closed : 1;
    Cell items[];
} Queue;
#pragma GCC diagnostic pop
HITMAP_LAYOUT(Queue, length, HITMAP_BITS(closed), HITMAP_FLEX(items, Cell));

typedef struct {
    struct slot *slots;
    int count;
    Lock lock;
    Cell corners[4];
} SlotTable;
HITMAP_LAYOUT(SlotTable, slots, count, HITMAP_NESTED(lock, Lock), corners);

typedef struct __attribute__((aligned(64))) {
    char bytes[3];
} Opaque;
HITMAP_LAYOUT(Opaque);

enum {
    LOCK_COUNT = 8
};

static struct slot slots[32];
static Cell grid[3][4];
static Board board;
static PaddedLock locks[LOCK_COUNT];
static long long counters[4];
static SlotTable *table;
static Queue *queue;
static void *untyped;
extern int cell_count;
int cell_count;

HITMAP_GLOBAL(slots, struct slot);
HITMAP_GLOBAL(grid, Cell);
HITMAP_GLOBAL(board, Board);
HITMAP_GLOBAL(locks, PaddedLock);
HITMAP_GLOBAL(counters, long long);
HITMAP_GLOBAL(cell_count, int);
HITMAP_POINTER(table, SlotTable, 1);
HITMAP_POINTER(table->slots, struct slot, table->count);
HITMAP_POINTER(table->corners, Cell, sizeof(table->corners) / sizeof(Cell));
HITMAP_POINTER(queue, Queue, 1);
HITMAP_POINTER(queue->items, Cell, queue->length);
HITMAP_POINTER(untyped, Cell, cell_count);
HITMAP_NAME(locks, 4, "ProcArrayLock");
HITMAP_NAME_RANGE(locks, LOCK_COUNT - 3, 3, "Partition");
