model_sources = files(
  '../commands/cc.c',
  'compiler.c',
)
model_arguments = [
  '-DHM_RUNTIME_FOLDER="@0@"'.format(model_folder),
  '-DHM_INSTALLED_RUNTIME_FOLDER="@0@"'.format(get_option('prefix') / model_folder),
]
