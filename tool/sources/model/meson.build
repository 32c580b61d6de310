tool_sources += files(
  'assembly.c',
  'compiler.c',
  'deadlock.c',
  'programs.c',
  'ring.c',
  'source.c',
  'unseen.c',
)
