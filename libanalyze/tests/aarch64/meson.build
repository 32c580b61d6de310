aarch64_binutils = static_library('binutils', 'binutils.c', dependencies: libanalyze, build_by_default: false)

foreach name : ['objdump', 'sites']
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    link_with: aarch64_binutils,
    dependencies: libanalyze,
    build_by_default: false,
  )
  test('aarch64_' + name, program, protocol: 'tap', suite: 'unit', timeout: 300)
endforeach

aarch64_cc = find_program('aarch64-linux-gnu-gcc', native: true, required: false)
is_on_arm = build_machine.cpu_family() == 'aarch64'
aarch64_runner = find_program(is_on_arm ? 'env' : 'qemu-aarch64', native: true, required: false)
if aarch64_cc.found() and aarch64_runner.found()
  program = custom_target(
    input: ['test_execution.c', aarch64_sources],
    output: 'test_execution',
    command: [
      aarch64_cc, '-static', '-O1', '-Wall', '-Wextra', '-Werror', '-D_GNU_SOURCE',
      '-I', meson.project_source_root() / 'libanalyze', '@INPUT@', '-o', '@OUTPUT@',
    ],
    depend_files: aarch64_headers,
  )
  test(
    'aarch64_execution',
    aarch64_runner,
    args: program,
    env: {'QEMU_CPU': 'neoverse-n1'},
    protocol: 'tap',
    suite: 'unit',
    timeout: 300,
  )
else
  test(
    'aarch64_execution',
    find_program('sh'),
    args: ['-c', 'echo gcc-aarch64-linux-gnu or qemu-user is missing; exit 77'],
    suite: 'unit',
  )
endif
