version_script = meson.current_source_dir() / 'libhitmap.map'

# Its version is that of the interface, not of the release: the minor number counts the script's later nodes.
libhitmap = shared_library(
  'hitmap',
  'check.c',
  'error.c',
  'options.c',
  'profile.c',
  'version.c',
  version: '1.0.0',
  c_args: version_flag,
  dependencies: libanalyze,
  gnu_symbol_visibility: 'hidden',
  # GLib keeps pointers into it, so dlclose must leave it mapped.
  link_args: ['-Xlinker', '--version-script=' + version_script, '-Wl,-z,nodelete'],
  link_depends: version_script,
  install: true,
)

pkgconfig.generate(libhitmap, name: 'hitmap', description: 'Reads hitmap recordings and checks layouts')
install_data('example.c', install_dir: doc_folder / 'examples')
