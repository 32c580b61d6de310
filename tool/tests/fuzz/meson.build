fuzzing = declare_dependency(
  compile_args: '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  dependencies: libtool,
)

foreach name, more : {'corpus': 'targets.c', 'cuts': []}
  program = executable('test_' + name, 'test_' + name + '.c', more, dependencies: fuzzing, build_by_default: false)
  test(name, program, protocol: 'tap', suite: 'unit', timeout: 300)
endforeach

# It needs clang, so only ./dev fuzz builds it.
executable(
  'fuzzer',
  'fuzzer.c',
  'mutation.c',
  'targets.c',
  dependencies: fuzzing,
  link_args: '-fsanitize=fuzzer',
  build_by_default: false,
)
