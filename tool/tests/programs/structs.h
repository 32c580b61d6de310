/* Types on which compilers and targets differ. It needs no system header. */
#include <hitmap/layout.h>

typedef void Callback(int);

enum mood {
    CALM
};

struct scalars {
    char c;
    long long wide;
    short s;
    double d;
    char after;
    long double longest;
    void *pointer;
    Callback *callback;
    enum mood mood;
    _Bool flag;
    long word;
    float _Complex pair;
};
HITMAP_LAYOUT(struct scalars, c, wide, s, d, after, longest, pointer, callback, mood, flag, word, pair);

struct bits {
    char first;
    unsigned a : 3, b : 9;
    unsigned long long c : 40;
    short last;
};
HITMAP_LAYOUT(struct bits, first, HITMAP_BITS(a), HITMAP_BITS(b), HITMAP_BITS(c), last);

struct __attribute__((packed)) tight {
    char c;
    int i;
    long long wide;
};
HITMAP_LAYOUT(struct tight, c, i, wide);

union either {
    double d;
    char bytes[13];
};
HITMAP_LAYOUT(union either, d, HITMAP_ARRAY(bytes, char));

struct nest {
    char c;
    struct scalars inner;
    short grid[3][5];
    union either either;
    struct tight tights[3];
    volatile int counter;
    _Alignas(64) int apart;
};
HITMAP_LAYOUT(struct nest, c, HITMAP_NESTED(inner, struct scalars), HITMAP_ARRAY(grid, short), either,
              HITMAP_ARRAY(tights, struct tight), counter, apart);

struct open_ended {
    char length;
    long long items[];
};
HITMAP_LAYOUT(struct open_ended, length, HITMAP_FLEX(items, long long));

struct nest nest;
struct bits bits;
struct open_ended *open_ended;
