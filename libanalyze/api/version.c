#include <hitmap/analyze.h>

const char *hitmap_version(void)
{
    return HM_VERSION;
}
