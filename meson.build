project(
  'hitmap',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0.0',
  default_options: ['c_std=gnu11', 'cpp_std=c++17', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  cc.get_supported_arguments('-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2', '-Wvla'),
  language: 'c',
)

glib = dependency('glib-2.0', version: '>= 2.68', include_type: 'system')
json_c = dependency('json-c', include_type: 'system')
libelf = dependency('libelf')
libdw = dependency('libdw', required: get_option('libdw'))
threads = dependency('threads')
zstd = dependency('libzstd')
libm = cc.find_library('m')
# Debian ships no .pc file for these two.
libiberty = cc.find_library('iberty', has_headers: 'libiberty/demangle.h')
zydis = cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h')

subdir('libanalyze')
subdir('tool')
subdir('testprogs')
subdir('tool/tests')
