/* Two atomic members of a C++ object, each used by one std::thread. */
#include <atomic>
#include <thread>

#include "harness.h"

namespace shop
{

struct alignas(LINE) Till {
    std::atomic<long> sales{0};
    std::atomic<long> refunds APART{0};

    __attribute__((noinline)) void ring_up(std::atomic<long> Till::*tally)
    {
        while (running())
            (this->*tally).fetch_add(1, std::memory_order_relaxed);
    }
};

Till till;

} // namespace shop

void scenario()
{
    EXPECT_FALSE_SHARING(&shop::till);
    start_timer();
    std::thread seller(&shop::Till::ring_up, &shop::till, &shop::Till::sales);
    std::thread refunder(&shop::Till::ring_up, &shop::till, &shop::Till::refunds);
    seller.join();
    refunder.join();
}
