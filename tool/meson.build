subdir('runtime')
subdir('model')
subdir('capture')
subdir('commands')
subdir('compare')
subdir('heap')
subdir('render')
subdir('render/html')

tool_sources = capture_sources + commands_sources + compare_sources + heap_sources + model_sources
tool_sources += render_sources + html_sources

# A library, so that unit tests can link to all of the tool but main.
libtool = declare_dependency(
  link_with: static_library('tool', tool_sources, dependencies: [libanalyze, libpfm]),
  include_directories: '.',
  dependencies: libanalyze,
)

hitmap = executable(
  'hitmap',
  'main.c',
  c_args: '-DHM_VERSION="@0@"'.format(meson.project_version()),
  dependencies: libtool,
  install: true,
)
