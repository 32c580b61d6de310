# Debian ships no .pc file for it.
libpfm = cc.find_library('pfm', has_headers: 'perfmon/pfmlib_perf_event.h')

tool_sources += files(
  'pfm.c',
  'pmu.c',
  'pmu_events.c',
  'sysfs.c',
)
