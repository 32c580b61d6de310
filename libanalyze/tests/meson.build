unit_tests = layout_unit_tests + [
]

foreach name : unit_tests
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: libanalyze, build_by_default: false)
  test(name, program, protocol: 'tap', suite: 'unit')
endforeach

subdir('layout')
