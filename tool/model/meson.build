model_sources = files(
  'compiler.c',
  'deadlock.c',
  'programs.c',
  'ring.c',
  'source.c',
  'unseen.c',
)
