/* Where new puts things, and what it does when it cannot. Also built as a plugin for a C program. */
#include <cstdint>
#include <cstdio>
#include <new>

struct alignas(128) Wide {
    char bytes[130];
};

static void *volatile sink;

int main()
{
    for (int i = 0; i < 3; i++) {
        auto *wide = new Wide;
        auto *none = new char[0];
        std::printf("%zu %zu\n", reinterpret_cast<size_t>(wide) % 4096,
                    reinterpret_cast<size_t>(none) % 4096);
        delete wide;
        delete[] none;
    }
    static volatile size_t too_much = PTRDIFF_MAX / 2;
    sink = new (std::nothrow) char[too_much];
    std::puts(sink ? "memory" : "null");
    std::set_new_handler([] {
        std::puts("handler");
        std::set_new_handler(nullptr);
    });
    try {
        sink = new char[too_much];
    } catch (const std::bad_alloc &) {
        std::puts("caught");
    }
    return 0;
}
