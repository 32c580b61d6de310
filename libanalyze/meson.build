install_headers('include/hitmap/analyze.h', 'include/hitmap/layout.h', subdir: 'hitmap')

pkgconfig = import('pkgconfig')
pkgconfig.generate(name: 'hitmap-layout', description: 'Layout tables for hitmap: a header, and nothing to link')

# Each folder adds its sources, and the names of its tests in tests/.
libanalyze_sources = []
unit_tests = []
subdir('base')
subdir('coherence')
subdir('contention')
subdir('diff')
subdir('dwarf')
subdir('elf')
subdir('fix')
subdir('isa')
subdir('layout')
subdir('perf')
subdir('program')
subdir('recording')
subdir('relayout')
subdir('rules')
subdir('stats')
subdir('unwind')
subdir('whatif')

libanalyze_dependencies = [glib, json_c, libdw, libelf, libiberty, libm, public_headers, zlib, zstd, zydis]

libanalyze = declare_dependency(
  link_with: static_library(
    'analyze',
    libanalyze_sources,
    dependencies: libanalyze_dependencies,
    gnu_symbol_visibility: 'hidden',
  ),
  include_directories: '.',
  dependencies: libanalyze_dependencies,
)

subdir('api')
