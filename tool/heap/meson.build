heap_library = shared_library(
  'hitmap-heap',
  frame_rule_source,
  'preload/callers.c',
  'preload/log.c',
  'preload/malloc.c',
  'preload/next.c',
  'preload/operators.c',
  'preload/threads.c',
  # It goes into programs that have no sanitizer. Without -fno-builtin, a call in it could become one of itself.
  c_args: ['-fno-sanitize=all', '-fno-builtin-malloc', '-fno-builtin-calloc', '-fasynchronous-unwind-tables'],
  kwargs: injected_library,
)

heap_sources = files(
  'follower.c',
  'ledger.c',
  'obstacles.c',
  'origins.c',
  'pool_reader.c',
)
