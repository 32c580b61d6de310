public_headers = declare_dependency(include_directories: 'include')

install_headers('include/hitmap/layout.h', subdir: 'hitmap')

subdir('coherence')
subdir('diff')
subdir('dwarf')
subdir('layout')
subdir('rules')
subdir('perf')
subdir('relayout')
subdir('stats')
subdir('unwind')
subdir('whatif')

libanalyze_sources = dwarf_sources + rules_sources + layout_sources + perf_sources + files(
  'base/cpu_list.c',
  'base/error.c',
  'base/intervals.c',
  'base/map.c',
  'base/text.c',
  'contention/advice.c',
  'contention/allocations.c',
  'contention/analyze.c',
  'contention/callers.c',
  'contention/evidence.c',
  'contention/filter.c',
  'contention/findings.c',
  'contention/handoffs.c',
  'contention/lines.c',
  'contention/matrix.c',
  'contention/memory.c',
  'contention/pmu.c',
  'contention/probes.c',
  'contention/profile.c',
  'contention/range.c',
  'contention/sampled.c',
  'contention/scan.c',
  'contention/segments.c',
  'contention/timeline.c',
  'contention/totals.c',
  'contention/usage.c',
  'contention/verdict.c',
  'contention/watch.c',
  'isa/isa.c',
  'isa/x86_64.c',
  'isa/x86_64_wrappers.c',
  'elf/elf_file.c',
  'elf/go_table.c',
  'elf/image.c',
  'elf/symbols.c',
  'program/catalog.c',
  'program/claims.c',
  'program/heap.c',
  'program/images.c',
  'program/library_code.c',
  'program/names.c',
  'program/placement.c',
  'program/program.c',
  'program/regions.c',
  'program/scope.c',
  'recording/codec.c',
  'recording/reader.c',
  'recording/sink.c',
  'recording/spool.c',
  'recording/writer.c',
)
libanalyze_sources += files(libdw.found() ? 'elf/source_lines.c' : 'elf/source_lines_none.c')
libanalyze_sources += coherence_sources + relayout_sources + whatif_sources
libanalyze_sources += diff_sources + stats_sources + unwind_sources
libanalyze_dependencies = [glib, json_c, libdw, libelf, libiberty, libm, public_headers, zstd, zydis]

libanalyze = declare_dependency(
  link_with: static_library('analyze', libanalyze_sources, dependencies: libanalyze_dependencies),
  include_directories: '.',
  dependencies: libanalyze_dependencies,
)

subdir('tests')
