libanalyze_sources += files(
  'elf_file.c',
  'go_table.c',
  'image.c',
  'language.c',
  'lookup.c',
  'symbols.c',
  'vetting.c',
)
libanalyze_sources += files(libdw.found() ? 'source_lines.c' : 'source_lines_none.c')
