heap_library = shared_library(
  'hitmap-heap',
  frame_rule_source,
  'preload/callers.c',
  'preload/log.c',
  'preload/malloc.c',
  'preload/next.c',
  'preload/operators.c',
  'preload/threads.c',
  include_directories: ['..', '../../libanalyze'],
  # It goes into programs that have no sanitizer. Without -fno-builtin, a call in it could become one of itself.
  c_args: ['-fno-sanitize=all', '-fno-builtin-malloc', '-fno-builtin-calloc', '-fasynchronous-unwind-tables'],
  link_args: ['-fno-sanitize=all', '-Wl,-z,now', '-Wl,-z,nodelete'],
  dependencies: [threads, dependency('dl')],
  gnu_symbol_visibility: 'hidden',
  override_options: ['optimization=2', 'b_lto=false', 'b_coverage=false'],
  install: true,
  install_dir: library_folder,
)

heap_sources = files(
  'follower.c',
  'ledger.c',
  'obstacles.c',
  'origins.c',
  'pool_reader.c',
)
