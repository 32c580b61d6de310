test_formats = executable(
  'test_formats',
  'test_formats.c',
  c_args: '-DFORMATS="@0@"'.format(meson.current_source_dir()),
  dependencies: libanalyze,
  build_by_default: false,
)
test('formats', test_formats, protocol: 'tap', suite: 'unit')
