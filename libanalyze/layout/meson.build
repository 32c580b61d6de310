layout_sources = files()
