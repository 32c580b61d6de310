tool_sources += files(
  'messages.c',
  'numbers.c',
  'output.c',
  'page.c',
  'printable.c',
)
