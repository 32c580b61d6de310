public_headers = declare_dependency(include_directories: 'include')

subdir('layout')

libanalyze_sources = layout_sources + files(
  'base/error.c',
  'memory/elf_file.c',
)
libanalyze_dependencies = [glib, json_c, libelf, public_headers]

libanalyze = declare_dependency(
  link_with: static_library('analyze', libanalyze_sources, dependencies: libanalyze_dependencies),
  include_directories: '.',
  dependencies: libanalyze_dependencies,
)

subdir('tests')
